"""The usage section: how cost, tokens and turns per run moved from base to head."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rerunner.report.blocks import (
    COMMENT,
    PAGE,
    TERMINAL,
    Block,
    Column,
    Details,
    Paragraph,
    Row,
    Section,
    Table,
)
from rerunner.report.record import Report, TaskInsight
from rerunner.report.wording import (
    task_name,
)
from rerunner.runs.records import TaskResult
from rerunner.stats.shift import Shift

_KEY = "head minus base, ± a 95% interval"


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


def sections(report: Report) -> Iterator[Section]:
    yield Section("Change per run", _table(report, means=False), hint=_KEY, shown_in=TERMINAL)
    yield Section("", _folded(report), shown_in=COMMENT | PAGE)


def _folded(report: Report) -> Iterator[Block]:
    for table in _table(report, means=True):
        yield Details("Cost, tokens and turns per run", [Paragraph(f"Base → head ({_KEY}).", "quiet"), table])


def _table(report: Report, means: bool) -> Iterator[Table]:
    """Leaves out the tasks and measures that nothing observed, and gives no table if that is all of them."""
    insights = [(task, insight_of(report, task)) for task in report.tasks]
    measures = [measure for measure in _MEASURES if any(measure.of(each) for _, each in insights)]
    rows = [
        Row(task_name(report, task), *(_change(m, m.of(each), means) for m in measures))
        for task, each in insights
        if any(measure.of(each) for measure in measures)
    ]
    if rows:
        yield Table([Column("task", "name"), *(Column(m.name, "number") for m in measures)], rows)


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


def usage_notes(report: Report, task: TaskResult) -> list[str]:
    return [_moved(measure, shift) for measure, shift in _notable(report, task)]


def rise(report: Report, task: TaskResult) -> str | None:
    """The one rise in what a task uses that belongs in the headline."""
    return next((_moved(m, shift) for m, shift in _notable(report, task) if shift.head > shift.base), None)


def _notable(report: Report, task: TaskResult) -> Iterator[tuple[_Measure, Shift]]:
    insight = insight_of(report, task)
    return ((m, shift) for m in _MEASURES if (shift := m.of(insight)) and shift.notable)


def _moved(measure: _Measure, shift: Shift) -> str:
    times = f" ({shift.head / shift.base:,.1f}\N{MULTIPLICATION SIGN})" if 0 < shift.base < shift.head else ""
    verb = "rose" if shift.head > shift.base else "fell"
    before, after = measure.amount(shift.base), measure.amount(shift.head)
    return f"{measure.name} per run {verb} from {before} to {after}{times}"


def insight_of(report: Report, task: TaskResult) -> TaskInsight:
    known = report.insights.tasks if report.insights else ()
    same = (each for each in known if each.id == task.id and each.agent == task.agent)
    return next(same, TaskInsight(task.id, task.agent))
