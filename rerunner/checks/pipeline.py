"""Layer 1 whole: each agent's context on both sides, what changed in it, and what the checks found."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rerunner.agents import AGENTS, DEFAULT_AGENT, common_files, loader
from rerunner.checks import policy
from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding
from rerunner.checks.policy import InlineWaiver, added_waivers, apply_policy
from rerunner.checks.rules.invalid_settings import suite_fault
from rerunner.checks.table import run_checks
from rerunner.checks.texts import context_files
from rerunner.common.masking import mask
from rerunner.common.text import listed
from rerunner.context.change import Change, NotTested
from rerunner.context.diff import diff
from rerunner.context.loader import Loader
from rerunner.context.model import Context
from rerunner.context.reading_list import told_to_read
from rerunner.context.relevance import in_context, named_and_gone
from rerunner.repo.patterns import matches
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree, parent, parents
from rerunner.suite.read import SuiteError
from rerunner.suite.records import SUITE_FILE, Suite


@dataclass(frozen=True)
class AgentContexts:
    """As loaded from the repository's root. A custom agent's go by its own name."""

    base: Context
    head: Context


@dataclass(frozen=True)
class ContextReview:
    contexts: dict[str, AgentContexts]
    # Changed paths that can change what an agent does.
    relevant: frozenset[str]
    # Paths that the context only names, and that were moved or deleted.
    named: frozenset[str]
    skipped: bool = False
    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The faults that `--fix` can mend.
    repairable: tuple[RawFinding, ...] = ()
    # Sentences: how the change weakens its own review, and whatever else the reader should know.
    loosened: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Changed files that reach the model only if the agent fetches them.
    on_demand: tuple[str, ...] = ()
    not_tested: tuple[NotTested, ...] = ()

    @property
    def calls_for_runs(self) -> bool:
        return bool(self.relevant)


def agents_in(*trees: Tree) -> list[str]:
    """The agents to cover when none is declared."""
    return [name for name in AGENTS if any(map(loader(name).present, trees))] or [DEFAULT_AGENT]


def review_context(
    sides: Sides,
    suite: Suite | None,
    agents: Sequence[str],
    suite_error: SuiteError | None = None,
    more_paths: tuple[str, ...] = (),
) -> ContextReview:
    """`agents` are those of the command line; without any, the suite's, or else the repository's.

    With a `suite_error`, `suite` stands in for head's.
    """
    suite = suite or Suite(path=SUITE_FILE)
    names = agents or suite.agents or agents_in(sides.base.tree, sides.head.tree)
    loaders = {name: loader(suite.loads_like(name)) for name in names}
    contexts = {
        name: _load(sides, rules, name, bool(agents or suite.agents)) for name, rules in loaders.items()
    }
    pairs = [*contexts.values(), _load(sides, common_files, "", declared=False)]
    relevant, named = _relevance(
        sides,
        replace(suite, paths=(*suite.paths, *more_paths)),
        zip((*loaders.values(), common_files), pairs, strict=True),
    )
    faults = [suite_fault(suite_error, None if sides.is_audit else sides.base.tree)] if suite_error else []
    to_read = _to_read(sides, suite, pairs)
    review = ContextReview(contexts, relevant, named, on_demand=_on_demand(sides, pairs, relevant, to_read))
    if to_read and not relevant:
        review = _with_unrun(review, suite, to_read)
    if not (relevant or named or sides.is_audit or any(fault.finding.new for fault in faults)):
        return replace(review, skipped=True)

    faults += (fault for pair in pairs for fault in run_checks(sides, pair.base, pair.head))
    faults = list(apply_policy(_merged(faults), suite, sides.head.tree))
    findings = sorted(
        (fault.finding for fault in faults), key=lambda f: (not f.blocking, not f.new, f.path, f.line or 0)
    )
    files = (path for pair in pairs for path in context_files(sides.head.tree, pair.head))
    waivers = list(added_waivers(sides, sorted(sides.changed.intersection(files))))
    return replace(
        review,
        changes=tuple(change for pair in contexts.values() for change in diff(sides, pair.base, pair.head)),
        findings=tuple(findings),
        repairable=tuple(fault for fault in faults if fault.repairs),
        loosened=_loosened(sides, suite, waivers, findings),
        notes=(*review.notes, *_notes(suite, contexts, waivers)),
    )


def _to_read(sides: Sides, suite: Suite, pairs: Sequence[AgentContexts]) -> dict[str, str]:
    """The changed files that head's context tells the agent to read, and where it does."""
    items = [item for pair in pairs for item in pair.head.items]
    loadable = {item.path for item in items}
    changed = [
        path
        for path in (() if sides.is_audit else sides.changed)
        if path in sides.head.tree.entries and path not in loadable and not matches(suite.ignore_paths, path)
    ]
    return told_to_read(sides.head.tree, items, changed) if changed else {}


def _on_demand(
    sides: Sides, pairs: Sequence[AgentContexts], relevant: frozenset[str], to_read: Iterable[str]
) -> tuple[str, ...]:
    """`to_read`, and the changed files that a skill bundles."""
    loadable = {item.path for pair in pairs for item in pair.head.items}
    skills = {parent(item.path) for pair in pairs for item in pair.head.items if item.kind == "skill"} - {""}
    kept = (path for path in relevant - loadable if path in sides.head.tree.entries)
    return tuple(
        map(mask, sorted({*to_read, *(path for path in kept if skills.intersection(parents(path)))}))
    )


def _with_unrun(review: ContextReview, suite: Suite, to_read: dict[str, str]) -> ContextReview:
    """Says that files which the agent is told to read have changed, though they start no runs."""
    paths = sorted(to_read)
    task = "" if suite.tasks else "a task, and "
    line = f"paths = {json.dumps(paths[:3], ensure_ascii=False)}"
    fix = f"To have it tested, add {task}`{line}` at the top of {suite.path}."
    told = f"`{to_read[paths[0]]}` tells the agent to read {'it' if len(paths) == 1 else 'the first'}"
    note = mask(f"{listed(paths, 3)} changed and was not tested: {told}, but nothing loads it. {fix}")
    # With no task, no run would have been due.
    unseen = (NotTested(mask(path), mask(f"`{to_read[path]}` tells the agent to read it")) for path in paths)
    return replace(review, notes=(note,), not_tested=tuple(unseen) if suite.tasks else ())


def _loosened(
    sides: Sides, suite: Suite, waivers: Iterable[InlineWaiver], findings: Iterable[Finding]
) -> tuple[str, ...]:
    sentences = [mask(sentence) for sentence in policy.in_suite(sides, suite)]
    if not sides.is_audit:
        sound = (waiver for waiver in waivers if not waiver.flaw)
        sentences += policy.by_waivers(sound, findings, tuple(sentences))
    return tuple(dict.fromkeys(sentences))


def _notes(suite: Suite, agents: Iterable[str], waivers: Iterable[InlineWaiver]) -> Iterator[str]:
    for waiver in waivers:
        if waiver.flaw:
            yield f"The waiver at `{waiver.path}:{waiver.line}` has no effect: {waiver.flaw}."
    for name in agents:
        if not AGENTS[suite.loads_like(name)].tested_version:
            yield f"What `{name}` loads is from documentation, not run."


def _load(sides: Sides, rules: Loader, name: str, declared: bool) -> AgentContexts:
    head = replace(rules.load(sides.head.tree), agent=name, declared=declared)
    return AgentContexts(
        head if sides.is_audit else replace(rules.load(sides.base.tree), agent=name, declared=declared), head
    )


def _relevance(
    sides: Sides, suite: Suite, loaded: Iterable[tuple[Loader, AgentContexts]]
) -> tuple[frozenset[str], frozenset[str]]:
    heeded = {path for path in sides.changed if not matches(suite.ignore_paths, path)}
    relevant = {path for path in heeded if matches(suite.paths, path)}
    if policy.suite_changed(sides, suite.path):
        relevant.add(suite.path)
    named: set[str] = set()
    for rules, pair in loaded:
        # A task that starts lower down can load other settings, with other scripts.
        starts = {task.cwd for task in suite.tasks} - {""}
        lower = [rules.load(side.tree, cwd) for cwd in starts for side in (sides.base, sides.head)]
        relevant |= in_context(
            (sides.base.tree, sides.head.tree), rules, [pair.base, pair.head, *lower], heeded
        )
        named |= named_and_gone(sides, [pair.base, pair.head], heeded - relevant)
    return frozenset(relevant), frozenset(named - relevant)


def _merged(faults: Iterable[RawFinding]) -> list[RawFinding]:
    """What several contexts have in common is said once, and is old if base had it in any of them."""
    found: dict[object, RawFinding] = {}
    for fault in faults:
        finding = fault.finding
        key = (finding.check, finding.path, finding.line, finding.column, finding.message)
        known = found.setdefault(key, fault).finding
        agent = known.agent if finding.agent in (known.agent, "") else None
        merged = replace(
            known,
            agent=agent or None,
            new=known.new and finding.new,
            blocking=known.blocking or finding.blocking,
        )
        found[key] = replace(found[key], finding=merged)
    return list(found.values())
