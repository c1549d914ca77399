"""`rerunner draft`: propose tests from the handbook itself."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rerunner.authoring.drafting.entries import EntryProposals
from rerunner.authoring.drafting.handbook import changed_sections, handbook_sections, unlisted
from rerunner.authoring.drafting.records import DraftedEntry, DraftedTask, HandbookSection
from rerunner.authoring.drafting.rules import plain_rules
from rerunner.authoring.mining.proposals import PROPOSALS_FILE, Proposals
from rerunner.checks.pipeline import agents_in
from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, emit_json
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.text import plural, printable
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides, head_alone
from rerunner.suite.records import SUITE_FILE

EXAMPLES = ("rerunner draft", "rerunner draft --all", "rerunner draft --base main")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_repo(parser)
    add("--all", action="store_true", help="every section (default: those that the change leaves uncovered)")
    options.add_sides(parser)
    options.add_agents(parser)
    add("--out", type=Path, metavar="FILE", help=f"for the proposals (default: {PROPOSALS_FILE})")
    options.add_suite(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.all and args.base:
        raise RerunnerError("--all does not go with --base: it reads every section. Leave one out.")
    with Repository.open(args.repo) as repository:
        root = Path(os.path.relpath(repository.root))
        proposals = Proposals(args.out or root / PROPOSALS_FILE, args.suite or root / SUITE_FILE)
        suite = proposals.accepted.suite()
        sides = (
            head_alone(repository, args.head) if args.all else find_sides(repository, args.base, args.head)
        )
        tree = sides.head.tree
        agents = [suite.loads_like(name) for name in args.agents or suite.agents or agents_in(tree)]
        sections = handbook = handbook_sections(tree, agents)
        if not args.all:
            sections = list(unlisted(changed_sections(handbook, sides, agents), suite, tree))
        entries = _save_entries(plain_rules(handbook, tree), sections, proposals)
        tasks: list[DraftedTask] = []
    if args.json:
        emit_json(_document(sections, entries, tasks))
    else:
        lines = [*_proposed(entries, tasks), _summary(args, handbook, sections, entries, tasks)]
        emit("\n".join(printable(mask(line)) for line in [*lines, *_next_step(proposals)]))
    return PASSED


def _save_entries(
    rules: Iterable[DraftedEntry], sections: Sequence[HandbookSection], proposals: Proposals
) -> list[DraftedEntry]:
    """Saves the entries of these sections that are new, and returns them."""
    file, names = EntryProposals(proposals), {section.name for section in sections}
    known = {*proposals.accepted.suite().entries, *file.waiting()}
    saved = []
    for rule in rules:
        if rule.section in names and rule.entry not in known and not file.is_declined(rule.entry):
            file.add(rule)
            known.add(rule.entry)
            saved.append(rule)
    return saved


def _document(
    sections: Sequence[HandbookSection], entries: Sequence[DraftedEntry], tasks: Sequence[DraftedTask]
) -> dict[str, object]:
    return {
        "sections": [mask(section.name) for section in sections],
        "entries": [
            {"name": each.entry.name, "section": mask(each.section), "at": each.at, "quote": mask(each.quote)}
            for each in entries
        ],
        "tasks": [
            {"id": each.task["id"], "section": mask(each.section), "quote": mask(each.quote)}
            for each in tasks
        ],
    }


def _proposed(entries: Sequence[DraftedEntry], tasks: Sequence[DraftedTask]) -> Iterable[str]:
    for entry in entries:
        yield from (entry.entry.name, f"  {entry.at}: {entry.quote}")
    for task in tasks:
        yield from (f"task {task.task['id']}", f"  {task.section}: {' '.join(task.quote.split())}")
    if entries or tasks:
        yield ""


def _summary(
    args: argparse.Namespace,
    handbook: Sequence[HandbookSection],
    sections: Sequence[HandbookSection],
    entries: Sequence[DraftedEntry],
    tasks: Sequence[DraftedTask],
) -> str:
    if not handbook:
        return "Nothing to draft from: no instruction file or rule loads here. See `rerunner context`."
    if not sections:
        return "The change leaves no section uncovered. For the whole handbook: rerunner draft --all"
    read = plural(len(sections), "section" if args.all else "changed section")
    if not entries and not tasks:
        return f"Read {read}, and found no new rule that plainly orders or forbids a command or a path."
    counts = ((len(entries), "expectation"), (len(tasks), "task"))
    return f"Read {read}, and proposed {' and '.join(plural(*each) for each in counts if each[0])}."


def _next_step(proposals: Proposals) -> Iterable[str]:
    if waiting := len(proposals.tasks()) + len(EntryProposals(proposals).waiting()):
        yield f"{proposals.waiting.file} holds {plural(waiting, 'proposal')}. Next: rerunner mine --review"
