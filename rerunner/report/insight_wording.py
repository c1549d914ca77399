"""The words for the figures that stand beside the verdicts. `Backticks` mark names."""

from __future__ import annotations

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from rerunner.common.text import listed, plural
from rerunner.report import task_wording
from rerunner.report.record import Pooled, Report, TaskInsight
from rerunner.runs.records import TaskResult
from rerunner.stats.sensitivity import MOST_MORE_RUNS
from rerunner.stats.shift import Shift

USAGE_KEY = "head minus base, ± a 95% interval"
# Stricter than a task's verdict: this is one more chance for a false alarm in every review.
_POOLED_ALPHA = 0.05


class _Measure(NamedTuple):
    name: str
    field: str
    pattern: str

    def of(self, insight: TaskInsight) -> Shift | None:
        shift: Shift | None = getattr(insight, self.field)
        return shift

    def amount(self, value: float) -> str:
        return self.pattern.format(value).removesuffix(".0")


# What a reader cares about most comes first.
_MEASURES = (
    _Measure("cost", "cost_usd", "${:,.3f}"),
    _Measure("tokens", "tokens", "{:,.0f}"),
    _Measure("turns", "turns", "{:,.1f}"),
)


def _insight(report: Report, task: TaskResult) -> TaskInsight:
    known = report.insights.tasks if report.insights else ()
    same = (each for each in known if each.id == task.id and each.agent == task.agent)
    return next(same, TaskInsight(task.id, task.agent))


def certainty(report: Report, task: TaskResult) -> str:
    """How far the verdict can be trusted, and on what runs it rests."""
    insight = _insight(report, task)
    parts = [task_wording.p_value(task)]
    if insight.missed_drop is not None:
        parts.append(f"could miss a {ceil(round(insight.missed_drop * 100, 2))}-point drop")
    if insight.runs_to_settle:
        parts.append(f"about {plural(insight.runs_to_settle, 'more run')} a side would settle it")
    elif report.insights and task.verdict == "INCONCLUSIVE" and _rates_differ(task):
        parts.append(f"over {MOST_MORE_RUNS} more runs a side would be needed to settle it")
    return "; ".join(filter(None, (*parts, *task_wording.run_origins(task))))


def _rates_differ(task: TaskResult) -> bool:
    return task.base.passed * task.head.counted != task.head.passed * task.base.counted


def _notable(report: Report, task: TaskResult) -> Iterator[tuple[_Measure, Shift]]:
    insight = _insight(report, task)
    return ((m, shift) for m in _MEASURES if (shift := m.of(insight)) and shift.notable)


def _moved(measure: _Measure, shift: Shift) -> str:
    times = f" ({shift.head / shift.base:,.1f}\N{MULTIPLICATION SIGN})" if 0 < shift.base < shift.head else ""
    verb = "rose" if shift.head > shift.base else "fell"
    before, after = measure.amount(shift.base), measure.amount(shift.head)
    return f"{measure.name} per run {verb} from {before} to {after}{times}"


def usage_notes(report: Report, task: TaskResult) -> list[str]:
    return [_moved(measure, shift) for measure, shift in _notable(report, task)]


def rise(report: Report, task: TaskResult) -> str | None:
    """The one rise in what a task uses that belongs in the headline."""
    return next((_moved(m, shift) for m, shift in _notable(report, task) if shift.head > shift.base), None)


def usage_table(report: Report, means: bool) -> list[list[str]]:
    """A heading and a row for each task, without the tasks and measures that nothing observed."""
    insights = [(task, _insight(report, task)) for task in report.tasks]
    measures = [measure for measure in _MEASURES if any(measure.of(each) for _, each in insights)]
    rows = [
        [task_wording.task_name(report, task), *(_change(m, m.of(each), means) for m in measures)]
        for task, each in insights
        if any(measure.of(each) for measure in measures)
    ]
    return [["task", *(measure.name for measure in measures)], *rows] if rows else []


def _change(measure: _Measure, shift: Shift | None, means: bool) -> str:
    if shift is None:
        return "not observed"
    size = measure.amount(abs(shift.head - shift.base))
    change = (
        size if size == measure.amount(0) else ("+" if shift.head > shift.base else "\N{MINUS SIGN}") + size
    )
    if shift.interval:
        change += f" ±{measure.amount((shift.interval[1] - shift.interval[0]) / 2)}"
    else:
        change += ", no interval"
    return f"{measure.amount(shift.base)} → {measure.amount(shift.head)} ({change})" if means else change


def pooled_drop(report: Report) -> str | None:
    """A clause for the headline, when the tasks together show a drop that none shows alone."""
    pooled = report.insights.pooled if report.insights else None
    if not pooled or pooled.p_value >= _POOLED_ALPHA or any(t.verdict == "REGRESSED" for t in report.tasks):
        return None
    return f"taken together the tasks pass less often, {_pooled_counts(pooled)}"


def _pooled_counts(pooled: Pooled) -> str:
    counts = f"{pooled.base_passed}/{pooled.base_runs} v {pooled.head_passed}/{pooled.head_runs}"
    return f"{counts} ({task_wording.p_text(pooled.p_value)})"


def suite_notes(report: Report) -> Iterator[str]:
    if not (insights := report.insights):
        return
    if pooled := insights.pooled:
        first = ", first runs only" if any(task.adaptive for task in report.tasks) else ""
        reading = "head is lower" if pooled.p_value < _POOLED_ALPHA else "no clear drop"
        yield f"{pooled.tasks:,} tasks together{first}: {_pooled_counts(pooled)}, {reading}."
    # With too few runs for any flag, there is none to explain.
    if insights.chance_flags:
        tasks = plural(len(insights.tasks), "task")
        yield f"By chance alone, expect at most {max(insights.chance_flags, 0.01):,.2f} REGRESSED in {tasks}."


def not_loaded(report: Report) -> str | None:
    if not (paths := report.insights.not_loaded if report.insights else None):
        return None
    return f"Changed, but loaded in no run, so not tested: {listed(paths)}. Add a task that needs it."
