"""Loads each agent's context on both sides, diffs it, and runs the checks on it."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from rerunner.agents import AGENTS, DEFAULT_AGENT, RESERVED_AGENTS, common_files, loader
from rerunner.checks.causes import one_for_each_cause
from rerunner.checks.copies import drifted_copies
from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding
from rerunner.checks.out_of_sight import SubmoduleReview, personal_imports
from rerunner.checks.policy import (
    InlineWaiver,
    added_waivers,
    apply_policy,
    loosened_by_suite,
    loosened_by_waivers,
)
from rerunner.checks.published import review_published
from rerunner.checks.relevance import (
    AgentContexts,
    files_to_read,
    on_demand_files,
    relevant_and_named,
    untested_for_others,
    untested_reading,
)
from rerunner.checks.rules.invalid_settings import suite_fault
from rerunner.checks.run import run_checks
from rerunner.checks.subprojects import Subproject, subprojects
from rerunner.checks.texts import context_files
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.context.change import Change, NotTested
from rerunner.context.diff import diff
from rerunner.context.loader import Loader
from rerunner.repo.patterns import matches
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.suite.read import SuiteError
from rerunner.suite.records import SUITE_FILE, Suite


@record
class ContextReview:
    """All that a review learns without running an agent."""

    # By agent. A custom agent goes by its own name.
    contexts: dict[str, AgentContexts]
    # Changed paths that can change what an agent does.
    relevant: frozenset[str]
    # Paths that the context only names, and that were moved or deleted.
    named: frozenset[str]
    # Changed paths of the skills and plugins that the repository publishes.
    published_changed: frozenset[str] = frozenset()
    # Whether the suite has a task or a trigger that such a change could reach.
    tests_published: bool = False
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
    # The sides with the files of the submodules that were read, if the runs will have those too.
    opened: Sides | None = None
    # How many published skills and plugins were checked.
    skills_checked: int = 0
    plugins_checked: int = 0

    @property
    def calls_for_runs(self) -> bool:
        return bool(self.relevant or (self.published_changed and self.tests_published))


def agents_in(*trees: Tree, custom: Container[str] = ()) -> list[str]:
    """The agents to cover when none is declared. A name in `custom` no longer means the built-in agent."""
    likely = (
        name
        for name, agent in AGENTS.items()
        if name not in custom and (not agent.signs or any(tree.named(*agent.signs) for tree in trees))
    )
    return [name for name in likely if any(map(loader(name).present, trees))] or [DEFAULT_AGENT]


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
    names = agents or suite.agents or agents_in(sides.base.tree, sides.head.tree, custom=suite.custom_agents)
    loaders = {name: loader(suite.loads_like(name)) for name in names}
    published = review_published(sides, suite)
    submodules = SubmoduleReview(sides, loaders.values(), suite.ignore_paths)
    contexts, pairs, projects = _load_all(submodules, suite, loaders, bool(agents or suite.agents))
    committed, sides = sides, submodules.sides
    among = partial(
        relevant_and_named,
        sides,
        replace(suite, paths=(*suite.paths, *more_paths)),
        published=published.changed | submodules.foreign(),
    )
    loaded = list(zip((*loaders.values(), common_files), pairs, strict=True))
    relevant, named = among(loaded)
    for_runs = relevant
    if idle := _idle_agents(suite, agents, names):
        for_runs, _ = among((rules, pair) for rules, pair in loaded if pair.head.agent not in idle)
    faults = [suite_fault(suite_error, sides)] if suite_error else []
    to_read = files_to_read(sides, suite, pairs)
    review = ContextReview(
        contexts,
        submodules.as_committed(for_runs),
        named,
        published.changed,
        suite.tests_published,
        on_demand=on_demand_files(sides, pairs, relevant, to_read),
        notes=tuple(submodules.notes(relevant)),
        not_tested=tuple(submodules.not_tested()),
        opened=submodules.checked_out(),
        skills_checked=published.skills,
        plugins_checked=published.plugins,
    )
    if not review.calls_for_runs and (unseen := relevant - for_runs):
        note, not_tested = untested_for_others(suite, sorted(unseen), idle)
        review = replace(review, notes=(note, *review.notes), not_tested=(*not_tested, *review.not_tested))
    must_check = review.not_tested or any(each.is_changed(sides, suite.ignore_paths) for each in projects)
    must_check = must_check or _documented_changed(sides, suite, pairs)
    if to_read and not relevant:
        note, not_tested = untested_reading(suite, to_read)
        review = replace(review, notes=(note, *review.notes), not_tested=(*not_tested, *review.not_tested))
    must_check = must_check or sides.is_audit or any(fault.finding.new for fault in faults)
    if not (relevant or named or published.changed or must_check):
        return replace(review, skipped=True)

    faults += (fault for pair in pairs for fault in run_checks(sides, pair.base, pair.head))
    faults += (
        fault
        for pair in published.pairs
        for fault in run_checks(committed, pair.base, pair.head, pair.origins)
    )
    faults += (fault for each in projects for fault in each.faults(sides))
    faults += drifted_copies(sides)
    faults = list(apply_policy(_merged(faults), suite, sides.head.tree))
    findings = sorted(
        one_for_each_cause(faults), key=lambda f: (not f.blocking, not f.new, f.path, f.line or 0)
    )
    own_heads = (*(pair.head for pair in pairs), *(each.pair.head for each in projects))
    heads = (*own_heads, *(pair.head for pair in published.pairs))
    files = (path for head in heads for path in context_files(sides.head.tree, head))
    waivers = list(added_waivers(sides, sorted(sides.changed.intersection(files))))
    changes = (change for pair in contexts.values() for change in diff(sides, pair.base, pair.head))
    return replace(
        review,
        changes=(*changes, *(row for each in projects for row in each.changes(sides)), *published.changes),
        findings=tuple(findings),
        repairable=tuple(
            fault for fault in faults if fault.repairs and not submodules.holds(fault.finding.path)
        ),
        loosened=_loosened(sides, suite, waivers, findings),
        notes=(
            *review.notes,
            *submodules.standing_notes(),
            *personal_imports(sides.head.tree, own_heads),
            *_notes(suite, contexts, waivers),
        ),
    )


def _idle_agents(suite: Suite, asked_for: Sequence[str], covered: Iterable[str]) -> list[str]:
    """The later agents that are checked and do no task. Their files alone must not start paid runs."""
    heeded = (*suite.running(asked_for), *RESERVED_AGENTS)
    return [name for name in covered if name not in heeded] if suite.has_runs else []


def _documented_changed(sides: Sides, suite: Suite, pairs: Iterable[AgentContexts]) -> bool:
    shown = (path for pair in pairs for path in pair.base.documented | pair.head.documented)
    return any(path in sides.changed and not matches(suite.ignore_paths, path) for path in shown)


def _loosened(
    sides: Sides, suite: Suite, waivers: Iterable[InlineWaiver], findings: Iterable[Finding]
) -> tuple[str, ...]:
    sentences = [mask(sentence) for sentence in loosened_by_suite(sides, suite)]
    if not sides.is_audit:
        sound = (waiver for waiver in waivers if not waiver.flaw)
        sentences += loosened_by_waivers(sound, findings, tuple(sentences))
    return tuple(dict.fromkeys(sentences))


def _notes(suite: Suite, agents: Iterable[str], waivers: Iterable[InlineWaiver]) -> Iterator[str]:
    for waiver in waivers:
        if waiver.flaw:
            yield f"The waiver at `{waiver.path}:{waiver.line}` has no effect: {waiver.flaw}."
    for name in agents:
        if not AGENTS[suite.loads_like(name)].tested_version:
            yield f"What `{name}` loads is from documentation, not run."


def _load_all(
    submodules: SubmoduleReview, suite: Suite, loaders: Mapping[str, Loader], declared: bool
) -> tuple[dict[str, AgentContexts], list[AgentContexts], list[Subproject]]:
    """Loads each agent's context, those with the common files added, and the projects in subdirectories.

    It starts again whenever they lead into a submodule that can be opened.
    """
    starts = {task.cwd for task in suite.tasks}
    while True:
        sides = submodules.sides
        # Custom agents that load alike share a loader.
        loaded = {rules: _load(sides, rules) for rules in dict.fromkeys(loaders.values())}
        contexts = {name: _named(loaded[rules], name, declared) for name, rules in loaders.items()}
        pairs = [*contexts.values(), _load(sides, common_files)]
        projects = [
            project
            for name, rules in loaders.items()
            for project in subprojects(
                sides, rules, AGENTS[suite.loads_like(name)].project_files, contexts[name], starts
            )
        ]
        if not submodules.follow([*pairs, *(project.pair for project in projects)]):
            return contexts, pairs, projects


def _load(sides: Sides, rules: Loader) -> AgentContexts:
    head = rules.load(sides.head.tree)
    return AgentContexts(head if sides.is_audit else rules.load(sides.base.tree), head)


def _named(pair: AgentContexts, name: str, declared: bool) -> AgentContexts:
    return AgentContexts(*(replace(side, agent=name, declared=declared) for side in (pair.base, pair.head)))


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
