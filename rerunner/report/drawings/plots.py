"""What the page plots for a task. Positions are percentages of a plot's width."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import NamedTuple

from rerunner.runs.records import SIDES, Counts, Run, TaskResult
from rerunner.stats.sensitivity import wilson

_MEASURES: tuple[tuple[str, str, Callable[[Run], float | None]], ...] = (
    ("Tokens per run", "{:,.0f}", lambda run: run.tokens.total if run.tokens else None),
    ("Cost per run", "${:,.3f}", lambda run: run.cost_usd),
)


class Rate(NamedTuple):
    seen: int
    low: int
    high: int


class Strip(NamedTuple):
    side: str
    # None where the side did not observe it.
    mean: str | None
    dots: list[tuple[float, Run]]


class Plot(NamedTuple):
    title: str
    # The label of the axis's right end. Its left end is zero.
    most: str
    strips: list[Strip]


def rate(counts: Counts) -> Rate | None:
    if not counts.counted:
        return None
    shares = (counts.passed / counts.counted, *wilson(counts.passed, counts.counted))
    return Rate(*(round(share * 100) for share in shares))


def usage(task: TaskResult) -> Iterator[Plot]:
    ended = [run for run in task.runs if run.outcome != "errored"]
    for title, pattern, measure in _MEASURES:
        measured = [(value, run) for run in ended if (value := measure(run)) is not None]
        if most := max((value for value, _ in measured), default=0):
            strips = []
            for side in SIDES:
                own = [(value, run) for value, run in measured if run.side == side]
                mean = pattern.format(fmean(value for value, _ in own)) if own else None
                strips.append(Strip(side, mean, [(round(value / most * 100, 1), run) for value, run in own]))
            yield Plot(title, pattern.format(most), strips)
