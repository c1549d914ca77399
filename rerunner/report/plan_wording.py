"""The words for a dry run's plan."""

from __future__ import annotations

from collections.abc import Sequence

from rerunner.report.wording import dollars
from rerunner.runs.records import Planned


def table(plan: Sequence[Planned]) -> list[list[str]]:
    """A heading, a row for each task, and the totals."""
    several_agents = len({row.agent for row in plan}) > 1
    groups = [(f"{row.task} ({row.agent})" if several_agents else row.task, [row]) for row in plan]
    return [
        ["task", "runs to make", "from the cache", "cost"],
        *(
            [name, _runs(rows), f"{sum(row.cached_runs for row in rows):,}", _cost(rows)]
            for name, rows in (*groups, ("in all", plan))
        ),
    ]


def clause(plan: Sequence[Planned]) -> str:
    runs = _runs(plan)
    return f"a real review would make {runs} run{'' if runs == '1' else 's'} for {_cost(plan)}"


def _runs(rows: Sequence[Planned]) -> str:
    return _span(f"{sum(row.least_runs for row in rows):,}", f"{sum(row.most_runs for row in rows):,}")


def _cost(rows: Sequence[Planned]) -> str:
    return _span(dollars(sum(row.least_usd for row in rows)), dollars(sum(row.most_usd for row in rows)))


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"
