"""Layer 1 whole: each agent's context on both sides, what changed in it, and what the checks found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rerunner.agents import AGENTS, DEFAULT_AGENT, common_files, loader
from rerunner.checks.finding import Finding
from rerunner.checks.table import run_checks
from rerunner.context.change import Change
from rerunner.context.diff import diff
from rerunner.context.model import Context
from rerunner.context.relevance import in_context, named_and_gone
from rerunner.repo.patterns import matches
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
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
    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def skipped(self) -> bool:
        return not self.relevant and not self.named

    @property
    def calls_for_runs(self) -> bool:
        return bool(self.relevant)

    @property
    def notes(self) -> tuple[str, ...]:
        """Instruction files that are still there and silently stopped loading."""
        silenced = (
            f"`{change.path}` no longer loads: {change.detail}."
            for change in self.changes
            if change.kind == "instructions"
            and change.when_head == "never"
            and change.when_base in ("start", "touch")
        )
        return tuple(dict.fromkeys(silenced))


def agents_in(*trees: Tree) -> list[str]:
    """The agents to cover when none is declared."""
    return [name for name in AGENTS if any(map(loader(name).present, trees))] or [DEFAULT_AGENT]


def review_context(sides: Sides, suite: Suite | None, agents: Sequence[str]) -> ContextReview:
    """`agents` are those of the command line; without any, the suite's, or else the repository's."""
    trees = (sides.base.tree, sides.head.tree)
    suite = suite or Suite(path=SUITE_FILE)
    heeded = {path for path in sides.changed if not matches(suite.ignore_paths, path)}
    relevant = ({suite.path} & sides.changed) | {path for path in heeded if matches(suite.paths, path)}
    named: set[str] = set()
    contexts = {}
    for name in dict.fromkeys(agents or suite.agents or agents_in(*trees)):
        rules = loader(suite.custom_agents[name].loads_like if name in suite.custom_agents else name)
        base, head = (replace(rules.load(tree), agent=name) for tree in trees)
        contexts[name] = AgentContexts(base, head)
        # A task that starts lower down can load other settings, with other scripts.
        lower = [rules.load(tree, cwd) for cwd in {task.cwd for task in suite.tasks} - {""} for tree in trees]
        relevant |= in_context(sides, rules, [base, head, *lower], heeded)
        named |= named_and_gone(sides, [base, head], heeded - relevant)
    common = AgentContexts(*map(common_files.load, trees))
    relevant |= in_context(sides, common_files, [common.base, common.head], heeded)
    named |= named_and_gone(sides, [common.base, common.head], heeded - relevant)
    result = ContextReview(contexts, frozenset(relevant), frozenset(named - relevant))
    if result.skipped:
        return result
    changes = [change for pair in contexts.values() for change in diff(sides, pair.base, pair.head)]
    findings: dict[Finding, Finding] = {}
    for pair in (*contexts.values(), common):
        for finding in run_checks(sides, pair.base, pair.head):
            # What several agents have in common is said once.
            findings.setdefault(replace(finding, agent=None), finding)
    ordered = sorted(findings.values(), key=lambda f: (not f.blocking, not f.new, f.path, f.line or 0))
    return replace(result, changes=tuple(changes), findings=tuple(ordered))
