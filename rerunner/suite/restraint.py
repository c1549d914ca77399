"""A stranger's suite, held to base's variables and budgets."""

from __future__ import annotations

from dataclasses import replace

from rerunner.suite.records import Suite, Task


def restrained(head: Suite, base: Suite | None) -> Suite:
    """With no task on base there is no budget, and so nothing to run."""
    if base is None or not base.tasks:
        return replace(head, tasks=(), pass_env=(), setup_env=(), judge=False)
    known = {task.id: task for task in base.tasks}
    cheapest = min(base.tasks, key=_most_usd)
    planned = sum(map(_most_usd, base.tasks)) * 2 * max(1, len(base.agents))
    return replace(
        head,
        tasks=tuple(_with_limits(task, known.get(task.id, cheapest)) for task in head.tasks),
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
