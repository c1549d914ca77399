"""The plan section: the runs that a dry run would have made, and their cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.report.blocks import (
    Column,
    Row,
    Section,
    Table,
)
from rerunner.report.record import Report
from rerunner.report.wording import (
    dollars,
)
from rerunner.runs.records import Planned

_COLUMNS = (
    Column("task", "name"),
    Column("runs to make", "number"),
    Column("from the cache", "number"),
    Column("cost", "number"),
)


def sections(report: Report) -> Iterator[Section]:
    several_agents = len({row.agent for row in report.plan}) > 1
    rows = [_row(f"{row.task} ({row.agent})" if several_agents else row.task, [row]) for row in report.plan]
    yield Section(
        "Plan", [Table(_COLUMNS, rows, total=_row("in all", report.plan))], hint="both sides together"
    )


def _row(name: str, rows: Sequence[Planned]) -> Row:
    return Row(name, _runs(rows), f"{sum(row.cached_runs for row in rows):,}", _cost(rows))


def clause(plan: Sequence[Planned]) -> str:
    runs = _runs(plan)
    return f"a real review would make {runs} run{'' if runs == '1' else 's'} for {_cost(plan)}"


def _runs(rows: Sequence[Planned]) -> str:
    return _span(f"{sum(row.least_runs for row in rows):,}", f"{sum(row.most_runs for row in rows):,}")


def _cost(rows: Sequence[Planned]) -> str:
    return _span(dollars(sum(row.least_usd for row in rows)), dollars(sum(row.most_usd for row in rows)))


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"
