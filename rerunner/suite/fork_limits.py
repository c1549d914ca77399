"""Limits a fork's suite to base's agents, variables and budgets, by each field's `fork` policy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from rerunner.agents import AGENTS
from rerunner.common.text import listed, plural
from rerunner.suite.fields import Fork, declared

if TYPE_CHECKING:
    from rerunner.suite.records import CustomAgent, Suite, Task
    from rerunner.suite.triggers import SkillTrigger

_Record = TypeVar("_Record", "Suite", "Task", "SkillTrigger")
# A fork may add as many tasks as base has, or this many if that is more.
_NEW_TASKS = 5
# The same for the prompts of triggers.
_NEW_PROMPTS = 20


def with_base_limits(head: Suite, base: Suite | None) -> Suite:
    """With no task or trigger on base there is no budget, and so nothing to run."""
    if base and base.has_runs:
        return _limited(head, base)
    empty = type(head)(head.path)
    withheld = (name for name, field in declared(type(head)).items() if field.fork is Fork.BASE_OR_DEFAULT)
    return replace(head, tasks=(), triggers=(), **{name: getattr(empty, name) for name in withheld})


def left_out(head: Suite, held: Suite) -> Iterator[str]:
    """Notes on what head asked to have run and `held`, the same with base's limits, does not run."""
    if tasks := len(head.tasks) - len(held.tasks):
        limit = "may add only so many" if held.tasks else "runs none until base has one"
        yield f"The runs leave out {plural(tasks, 'new task')}: a fork {limit}."
    if prompts := _prompts(head) - _prompts(held):
        limit = "may add only so many" if held.has_runs else "runs none until base has a task or trigger"
        yield f"The runs leave out {plural(prompts, 'new trigger prompt')}: a fork {limit}."
    kept = {task.id: task.rubric for task in held.tasks}
    if unjudged := [task.id for task in head.tasks if task.rubric and kept.get(task.id) == ()]:
        yield f"The runs leave out the `rubric` of {listed(unjudged)}: a fork gets only base's."
    if agents := [name for name in head.running(()) if name not in held.running(())]:
        names = ", ".join(f"`{name}`" for name in agents)
        yield f"The runs leave out {names}: a fork gets only base's agents."


def _limited(head: _Record, base: _Record) -> _Record:
    values: dict[str, Any] = {
        name: getattr(base, name) if isinstance(field.fork, Fork) else field.fork(head, base)
        for name, field in declared(type(head)).items()
        if field.fork is not Fork.HEAD
    }
    return replace(head, **values)


# The policies of the fields that take neither side's value whole.


def limited_tasks(head: Suite, base: Suite) -> tuple[Task, ...]:
    if not base.tasks:
        return ()
    known = {task.id: task for task in base.tasks}
    cheapest = min(base.tasks, key=_most_usd)
    # The total cannot stop runs of unknown cost, and head can choose a model that has no price.
    new = [task.id for task in head.tasks if task.id not in known]
    surplus = set(new[max(_NEW_TASKS, len(known)) :])
    held = (_limited(task, known.get(task.id, cheapest)) for task in head.tasks if task.id not in surplus)
    # An eval case's assertions are no field of the suite. They are base's, as `expect` is.
    return tuple(
        replace(task, assertions=old.assertions, with_only=old.with_only)
        for task in held
        for old in [known.get(task.id, task)]
    )


def limited_triggers(head: Suite, base: Suite) -> tuple[SkillTrigger, ...]:
    """Base's limits, and only so many new prompts. A new trigger gets those of base's cheapest."""
    known = {trigger.id: trigger for trigger in base.triggers}
    room, kept = max(_NEW_PROMPTS, _prompts(base)), []
    for trigger in head.triggers:
        old = known.get(trigger.id)
        new = [prompt for prompt in trigger.prompts if not (old and prompt in old.prompts)]
        surplus, room = set(new[room:]), max(0, room - len(new))
        held = replace(
            _limited(trigger, old or _cheapest_like(trigger, base)),
            should=tuple(prompt for prompt in trigger.should if prompt not in surplus),
            should_not=tuple(prompt for prompt in trigger.should_not if prompt not in surplus),
        )
        kept += [held] if held.prompts else []
    return tuple(kept)


def _cheapest_like(trigger: SkillTrigger, base: Suite) -> SkillTrigger:
    """Base's cheapest trigger, or else `trigger` within the limits of base's cheapest task."""
    if base.triggers:
        return min(base.triggers, key=lambda each: each.runs * each.max_budget_usd)
    task = min(base.tasks, key=_most_usd)
    names = (name for name, field in declared(type(trigger)).items() if field.fork is Fork.BASE)
    return replace(trigger, **{name: min(getattr(trigger, name), getattr(task, name)) for name in names})


def _prompts(suite: Suite) -> int:
    return sum(len(trigger.prompts) for trigger in suite.triggers)


def same_tasks(name: str) -> Callable[[Task, Task], object]:
    """Base's value for a task that base has. A new task keeps its own: another task's would not fit it."""
    return lambda head, base: getattr(base if base.id == head.id else head, name)


def known_rubric(head: Task, base: Task) -> tuple[str, ...]:
    """A new task gets none, since the judge spends one of the job's keys."""
    return base.rubric if base.id == head.id else ()


def shared_agents(head: Suite, base: Suite) -> tuple[str, ...]:
    """Another agent would spend another of the job's keys, and some agents are handed theirs."""
    return tuple(name for name in head.running(()) if name in base.running(())) or base.agents


def both_sides_agents(head: Suite, base: Suite) -> dict[str, CustomAgent]:
    # A fork may not put a command of its own in the place of a built-in agent.
    taken = AGENTS.keys() - base.custom_agents.keys()
    return base.custom_agents | {name: own for name, own in head.custom_agents.items() if name not in taken}


def total_budget(_head: Suite, base: Suite) -> float:
    """Base's total, or else the most that base's runs can cost: a new task must not raise the bill."""
    triggers = sum(len(each.prompts) * each.runs * each.max_budget_usd for each in base.triggers)
    return base.max_total_usd or (sum(map(_most_usd, base.tasks)) + triggers) * 2 * max(1, len(base.agents))


def _most_usd(task: Task) -> float:
    return (task.max_runs or task.runs) * task.max_budget_usd
