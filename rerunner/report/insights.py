"""Works out the figures that stand beside the verdicts, from a report's own tasks and context."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from posixpath import basename

from rerunner.report.record import Insights, Pooled, Report, TaskInsight
from rerunner.runs.records import SIDES, Run, SideName, TaskResult
from rerunner.stats.pooled import PassCounts, pooled_p_lower
from rerunner.stats.sensitivity import drop_not_ruled_out, runs_to_settle, worst_false_flag
from rerunner.stats.shift import Shift, shift
from rerunner.stats.verdict import ALPHA

# Settings, hooks and servers act without their file's text reaching the model.
_LOADED_KINDS = ("instructions", "import", "rule", "skill", "command", "subagent")


def with_insights(report: Report) -> Report:
    """The report with its `insights` worked out afresh."""
    compared = [task for task in report.tasks if has_pass_rates(task)]
    measured = [t for t in report.tasks if has_pass_rates(t) or (t.watched and ran_on_both_sides(t))]
    if not measured:
        return replace(report, insights=None)
    insights = Insights(
        tasks=tuple(map(_task_insight, measured)),
        pooled=_pooled(compared),
        chance_flags=round(sum(map(_false_flag, compared), 0.0), 4),
        not_loaded=_not_loaded(report),
    )
    return replace(report, insights=insights)


def has_pass_rates(task: TaskResult) -> bool:
    return not task.watched and bool(task.base.counted and task.head.counted)


def finished_runs(task: TaskResult, side: SideName) -> list[Run]:
    """The runs of one side in which the agent did its work, well or badly."""
    return [run for run in task.runs if run.side == side and run.outcome != "errored"]


def ran_on_both_sides(task: TaskResult) -> bool:
    return all(finished_runs(task, side) for side in SIDES)


def _task_insight(task: TaskResult) -> TaskInsight:
    table = _table(task)
    passed = task.verdict == "PASS" and not task.tested_nothing
    return TaskInsight(
        task.id,
        task.agent,
        tokens=_shift(task, _tokens),
        # A retried run's cost includes the provider's failures, which are not the change's doing.
        cost_usd=_shift(task, lambda run: run.cost_usd if run.attempts == 1 else None),
        turns=_shift(task, lambda run: run.turns),
        runs_to_settle=runs_to_settle(*table)
        if task.verdict == "INCONCLUSIVE" and not task.watched
        else None,
        missed_drop=round(drop_not_ruled_out(*table), 4) if passed else None,
    )


def _shift(task: TaskResult, measure: Callable[[Run], float | None]) -> Shift | None:
    def values(side: SideName) -> list[float]:
        measured = map(measure, finished_runs(task, side))
        return [value for value in measured if value is not None]

    return shift(values("base"), values("head"))


def _tokens(run: Run) -> int | None:
    return run.tokens.total if run.tokens else None


def _false_flag(task: TaskResult) -> float:
    return float(ALPHA) if task.adaptive else worst_false_flag(task.base.counted, task.head.counted)


def _pooled(tasks: Sequence[TaskResult]) -> Pooled | None:
    tables = [table for table in map(_planned_table, tasks) if table.base_runs and table.head_runs]
    if len(tables) < 2:
        return None
    totals = PassCounts(*map(sum, zip(*tables, strict=True)))
    return Pooled(len(tables), *totals, p_value=float(pooled_p_lower(tables)))


def _table(task: TaskResult) -> PassCounts:
    return PassCounts(task.base.passed, task.base.counted, task.head.passed, task.head.counted)


def _planned_table(task: TaskResult) -> PassCounts:
    """The runs that were made whatever their outcomes. An adaptive task goes on while head is behind."""
    if not task.adaptive:
        return _table(task)
    counts: list[int] = []
    for side in SIDES:
        runs = sorted((run for run in task.runs if run.side == side), key=lambda run: run.number)
        first = [run for run in runs[: task.adaptive[0]] if run.counted]
        counts += [sum(run.outcome == "passed" for run in first), len(first)]
    return PassCounts(*counts)


def _not_loaded(report: Report) -> tuple[str, ...] | None:
    """The changed files that no run loaded. A file of an agent that hides its loading is never listed."""
    ended = [(task.agent, run) for task in report.tasks for run in task.runs if run.outcome != "errored"]
    blind = {agent for agent, run in ended if run.loaded is None}
    if {run.side for agent, run in ended if agent not in blind} != set(SIDES):
        return None
    runs = [run for task in report.tasks for run in task.runs]
    seen = {file.path for run in runs for file in run.loaded or ()}
    # A line that a search turned up does not test its file.
    seen.update(path for run in runs for path in set(run.opened or ()).difference(run.glimpsed or ()))
    changes = [c for c in report.context if c.status != "unchanged" and c.kind in _LOADED_KINDS]
    seen.update(change.path for change in changes if change.agent in blind)
    # A trigger tests the description, and its run ends before the rest of the file is sent.
    seen.update(trigger.path for trigger in report.triggers if trigger.path)
    paths = {c.path for c in changes if seen.isdisjoint((c.path, c.renamed_from, c.renamed_to))}
    if all(run.opened is not None for _, run in ended):
        # A skill's script does its work when it is run, though its text never reaches the model.
        calls = "\n".join(call.argument for run in runs for call in run.calls or ())
        paths.update(path for path in report.on_demand if path not in seen and basename(path) not in calls)
    return tuple(sorted(paths))
