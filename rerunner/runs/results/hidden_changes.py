"""Finds the changed settings that the runs cannot test, and says how to have them tested."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from rerunner import agents
from rerunner.agents.hidden_settings import changed
from rerunner.common.masking import mask
from rerunner.common.text import listed
from rerunner.context.change import PUBLISHED, Change, NotTested
from rerunner.repo.tree import parents
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.plan import Comparison
from rerunner.runs.records import SIDES

_MOST_NAMES = 5
# When an item loads on a side that lacks it or ignores it.
_ABSENT = {None, "never"}


def not_tested(inputs: ReviewInputs, comparisons: Iterable[Comparison]) -> tuple[NotTested, ...]:
    """Lists the changed settings whose effect the runs could not show."""
    # One comparison stands for all with its agent and folder. A custom agent's command decides for itself.
    in_repository = (c for c in comparisons if c.head.agent.runner and not c.head.task.install)
    distinct = {(c.head.agent.name, c.head.task.cwd): c for c in in_repository}
    found = (each for c in distinct.values() for each in (*_settings(inputs, c), *_model(inputs, c)))
    # A trigger of one of the repository's own skills runs in the repository.
    own = _own_context(inputs) if all(c.head.task.install for c in comparisons) else ()
    return tuple(dict.fromkeys([*found, *_of_other_agents(inputs), *own]))


def _own_changes(inputs: ReviewInputs) -> list[Change]:
    """The changes to what the repository's own sessions load."""
    return [c for c in inputs.changes if c.status != "unchanged" and c.agent and c.agent != PUBLISHED]


def _own_context(inputs: ReviewInputs) -> Iterator[NotTested]:
    """Yields the repository's own changed context, if every task works in another project."""
    tasks = inputs.suite.tasks
    if not tasks or not all(task.install for task in tasks):
        return
    installed = {folder for task in tasks for folder in task.install if folder}
    own = {change.path for change in _own_changes(inputs)}
    for path in sorted((own & inputs.relevant) - inputs.published_changed):
        if installed.isdisjoint(parents(path)):
            why = "every task has `install`, and such a task does not load the repository's own context"
            yield NotTested(path, why, "Add a task without `install`.")


def _of_other_agents(inputs: ReviewInputs) -> Iterator[NotTested]:
    """Yields the changed files that matter only to agents which do no task."""
    changes = _own_changes(inputs)
    ours = {c.path for c in changes if c.agent in inputs.agents and {c.when_base, c.when_head} - _ABSENT}
    others: dict[str, dict[str, None]] = {}
    for change in changes:
        if change.path not in ours and {change.when_base, change.when_head} - _ABSENT:
            others.setdefault(change.path, {})[change.agent] = None
    for path, names in others.items():
        line = f"agents = {json.dumps([*inputs.agents, *names])}"
        yield NotTested(
            path,
            f"it reaches only {listed(list(names))}, and the tasks were done by {listed(inputs.agents)}",
            f"Add `{line}` at the top of `{inputs.suite.path}`. An agent that the list omits is ignored.",
        )


def _settings(inputs: ReviewInputs, comparison: Comparison) -> Iterator[NotTested]:
    """Yields the changed settings that the runs override, or hide by approving every prompt."""
    agent, cwd = comparison.head.agent.name, comparison.head.task.cwd
    hidden = agents.runner(agent).hidden_settings
    base, head = (hidden(inputs.tree(side), inputs.context(agent, side, cwd), cwd) for side in SIDES)
    names: dict[tuple[str, str | None], set[str]] = {}
    for setting in changed(base, head):
        names.setdefault((setting.path, setting.overridden), set()).add(setting.name)
    for (path, overridden), group in names.items():
        shown = ", ".join(f"`{mask(name)}`" for name in sorted(group)[:_MOST_NAMES])
        shown += f" and {len(group) - _MOST_NAMES} more" if len(group) > _MOST_NAMES else ""
        if overridden:
            yield NotTested(path, f"the runs override {shown}, because {overridden}")
        elif inputs.suite.permissions == "approve":
            yield NotTested(
                path,
                f"the runs approve every prompt, so they cannot see the change to {shown}",
                f'Add `permissions = "project"` at the top of `{inputs.suite.path}`.',
            )


def _model(inputs: ReviewInputs, comparison: Comparison) -> Iterator[NotTested]:
    """Yields a changed model setting that a change to the suite's `model` overrode."""
    agent, cwd = comparison.head.agent.name, comparison.head.task.cwd
    before, after = (inputs.context(agent, side, cwd).model for side in SIDES)
    if after and before != after and comparison.head.model != after:
        items = inputs.context(agent, "head", cwd).items
        setters = (item.path for item in items if item.kind == "setting" and f'"{after}"' in item.text)
        yield NotTested(
            next(setters, inputs.suite.path),
            "the runs override its model with the suite's `model`, which changed too",
            "Change one of the two at a time.",
        )
