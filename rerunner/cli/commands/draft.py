"""`rerunner draft`: propose tests from the handbook itself."""

from __future__ import annotations

import argparse
import os
import signal
from collections.abc import Iterable, Sequence
from pathlib import Path

from rerunner.authoring.drafting.entries import EntryProposals
from rerunner.authoring.drafting.handbook import changed_sections, handbook_sections, unlisted
from rerunner.authoring.drafting.records import DraftedEntry, DraftedTask, HandbookSection
from rerunner.authoring.drafting.rules import plain_rules
from rerunner.authoring.drafting.tasks import ASSUMED_PRICE, Drafts, find_drafter
from rerunner.authoring.mining.proposals import Proposals
from rerunner.checks.pipeline import agents_in
from rerunner.cli import options
from rerunner.cli.output import CANNOT_START, INTERRUPTED, PASSED, emit, emit_json, say
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.text import listed, plural, printable
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides, head_alone
from rerunner.report.wording import dollars
from rerunner.suite.records import PROPOSALS_FILE, SUITE_FILE

EXAMPLES = ("rerunner draft", "rerunner draft --all", "rerunner draft --base main")

_BUDGET_USD = 1.0


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_repo(parser)
    add("--all", action="store_true", help="every section (default: those that the change leaves uncovered)")
    options.add_sides(parser)
    options.add_agents(parser)
    add("--out", type=Path, metavar="FILE", help=f"for the proposals (default: {PROPOSALS_FILE})")
    options.add_suite(parser)
    add("--model", metavar="NAME", help="writes the tasks (default: the suite's `judge_model`, or the key's)")
    add("--no-model", action="store_true", help="ask no model, even if a key is set")
    add(
        "--max-usd",
        type=options.amount,
        default=_BUDGET_USD,
        metavar="USD",
        help="to spend at most (default: 1)",
    )
    add("--script", type=Path, metavar="FILE", help="play the model from this rule file")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.all and args.base:
        raise RerunnerError("--all does not go with --base: it reads every section. Leave one out.")
    if args.no_model and (args.model or args.script):
        raise RerunnerError("--no-model does not go with --model or --script. Leave one out.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code = PASSED
    with Repository.open(args.repo) as repository:
        root = Path(os.path.relpath(repository.root))
        proposals = Proposals(args.out or root / PROPOSALS_FILE, args.suite or root / SUITE_FILE)
        suite = proposals.accepted.suite()
        drafter = None if args.no_model else find_drafter(args.model, args.script, proposals, os.environ)
        sides = (
            head_alone(repository, args.head) if args.all else find_sides(repository, args.base, args.head)
        )
        tree = sides.head.tree
        agents = [suite.loads_like(name) for name in args.agents or suite.agents or agents_in(tree)]
        sections = handbook = handbook_sections(tree, agents)
        if not args.all:
            sections = list(unlisted(changed_sections(handbook, sides, agents), suite, tree))
        names = {section.name for section in sections}
        # The whole handbook is read, since another section may contradict one of these.
        rules = (rule for rule in plain_rules(handbook, tree) if rule.section in names)
        entries = EntryProposals(proposals).add(rules)
        try:
            if drafter:
                drafter.draft(sections, tree, args.max_usd, say)
        except KeyboardInterrupt:
            say("interrupted: the proposals made so far are kept")
            code = INTERRUPTED
    drafts = drafter.drafts if drafter else None
    tasks = drafts.tasks if drafts else []
    if args.json:
        emit_json({**_document(sections, entries, tasks), "model": drafts and _model_document(drafts)})
    else:
        lines = [*_proposed(entries, tasks), _summary(args, handbook, sections, entries, tasks)]
        if drafts:
            lines += _model_lines(drafts, args)
        elif sections and not args.no_model:
            lines.append("With a provider's API key set, a model also drafts a task for each section.")
        emit("\n".join(printable(mask(line)) for line in [*lines, *_next_step(proposals)]))
    if drafts and drafts.failure:
        say(
            printable(f"{drafts.model} did not answer ({drafts.failure}). Run this again, or add --no-model.")
        )
        return CANNOT_START
    return code


def _document(
    sections: Sequence[HandbookSection], entries: Sequence[DraftedEntry], tasks: Sequence[DraftedTask]
) -> dict[str, object]:
    return {
        "sections": [mask(section.name) for section in sections],
        "entries": [
            {
                "name": each.entry.name,
                "section": mask(each.section),
                "at": mask(each.at),
                "quote": mask(each.quote),
            }
            for each in entries
        ],
        "tasks": [
            {"id": each.task["id"], "section": mask(each.section), "quote": mask(each.quote)}
            for each in tasks
        ],
    }


def _model_document(drafts: Drafts) -> dict[str, object]:
    return {
        "name": drafts.model,
        "cost_usd": round(drafts.cost_usd, 6) if drafts.is_priced else None,
        "dropped": [{"section": mask(name), "reason": reason} for name, reason in drafts.dropped.items()],
        "without_rule": [mask(name) for name in drafts.without_rule],
        "not_asked": [mask(name) for name in drafts.not_asked],
        "failure": drafts.failure,
    }


def _model_lines(drafts: Drafts, args: argparse.Namespace) -> Iterable[str]:
    for section, reason in drafts.dropped.items():
        yield f"Dropped the task for {section}: {reason}."
    if drafts.without_rule:
        yield f"The model saw no rule to test in {listed(drafts.without_rule, 3)}."
    if answers := len(drafts.tasks) + len(drafts.dropped) + len(drafts.without_rule):
        cost = f"{plural(answers, 'answer')} of {drafts.model}: {dollars(drafts.cost_usd)}"
        rates = f"${ASSUMED_PRICE.input} in and ${ASSUMED_PRICE.output} out for a million tokens"
        assumed = "" if drafts.is_priced else f", if it costs {rates}. Put its price in the suite's [prices]"
        yield f"{cost}{assumed}.{' The model was scripted, so nothing was spent.' if args.script else ''}"
    if drafts.not_asked:
        left = f"{plural(len(drafts.not_asked), 'section')} got no answer"
        if drafts.is_over_budget:
            yield f"{left}: the next could pass --max-usd {args.max_usd:g}. Run this again, or raise it."
        else:
            yield f"{left}."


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
        return "The change adds or rewords no uncovered section. For every section: rerunner draft --all"
    read = plural(len(sections), "section" if args.all else "changed section")
    if not entries and not tasks:
        return f"Read {read}, and found no new rule that plainly orders or forbids a command or a path."
    counts = ((len(entries), "expectation"), (len(tasks), "task"))
    return f"Read {read}, and proposed {' and '.join(plural(*each) for each in counts if each[0])}."


def _next_step(proposals: Proposals) -> Iterable[str]:
    if waiting := len(proposals.tasks()) + len(EntryProposals(proposals).waiting()):
        yield f"{proposals.waiting.file} holds {plural(waiting, 'proposal')}. Next: rerunner mine --review"
