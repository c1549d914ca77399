"""A stranger's suite, held to base's agents, variables and budgets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rerunner.common.text import plural
from rerunner.suite.records import Suite, Task

# A stranger may add as many tasks as base has, or this many if that is more.
_NEW_TASKS = 5


def with_base_limits(head: Suite, base: Suite | None) -> Suite:
    """With no task on base there is no budget, and so nothing to run."""
    if base is None or not base.tasks:
        return replace(head, tasks=(), pass_env=(), setup_env=(), judge=False)
    known = {task.id: task for task in base.tasks}
    cheapest = min(base.tasks, key=_most_usd)
    planned = sum(map(_most_usd, base.tasks)) * 2 * max(1, len(base.agents))
    # The total cannot stop runs of unknown cost, and head can choose a model that has no price.
    new = [task.id for task in head.tasks if task.id not in known]
    surplus = set(new[max(_NEW_TASKS, len(known)) :])
    tasks = (task for task in head.tasks if task.id not in surplus)
    return replace(
        head,
        tasks=tuple(_with_limits(task, known.get(task.id, cheapest)) for task in tasks),
        # Another agent would spend another of the job's keys, and some agents are handed theirs.
        agents=tuple(name for name in head.running(()) if name in base.running(())) or base.agents,
        custom_agents=base.custom_agents | head.custom_agents,
        # A new task must not raise the bill either.
        max_total_usd=base.max_total_usd or planned,
        prices=base.prices,
        pass_env=base.pass_env,
        setup_env=base.setup_env,
        judge=base.judge,
        judge_model=base.judge_model,
        root_cause=base.root_cause,
        require_runs=base.require_runs,
        permissions=base.permissions,
    )


def left_out(head: Suite, held: Suite) -> Iterator[str]:
    """Notes on what head asked to have run and `held`, its restrained form, does not run."""
    if tasks := len(head.tasks) - len(held.tasks):
        limit = "may add only so many" if held.tasks else "runs none until base has one"
        yield f"The runs leave out {plural(tasks, 'new task')}: a fork {limit}."
    if agents := [name for name in head.running(()) if name not in held.running(())]:
        names = ", ".join(f"`{name}`" for name in agents)
        yield f"The runs leave out {names}: a fork gets only base's agents."


def _most_usd(task: Task) -> float:
    return (task.max_runs or task.runs) * task.max_budget_usd


def _with_limits(task: Task, of: Task) -> Task:
    return replace(
        task,
        runs=of.runs,
        max_runs=of.max_runs,
        timeout_s=of.timeout_s,
        max_turns=of.max_turns,
        max_budget_usd=of.max_budget_usd,
    )
