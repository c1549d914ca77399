"""Picks the base and head runs that the page shows side by side for the rows of the behaviour diff."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rerunner.report.behaviour.diff import Sample, gap, shows
from rerunner.runs.records import Behaviour, Run, TaskResult

_MOST_PAIRS, _MOST_ROWS = 5, 30


class BehaviourPair(NamedTuple):
    """Two runs of one task, and the rows that they are an example of."""

    task: TaskResult
    base: Run
    head: Run
    # Each with whether it is head's run that did it.
    rows: list[tuple[Behaviour, bool]]


def pairs(rows: Sequence[Behaviour], compared: Sequence[Sample]) -> list[BehaviourPair]:
    """For the first row that has no example yet, the pair that shows it and most of the others."""
    left, chosen = list(rows[:_MOST_ROWS]), list[BehaviourPair]()
    while left and len(chosen) < _MOST_PAIRS:
        candidates = (pair for sample in compared for pair in _examples(sample, left))
        best = max(candidates, key=lambda pair: len(pair.rows), default=None)
        chosen += [best] if best else []
        shown = [row for row, _ in best.rows] if best else left[:1]
        left = [row for row in left if row not in shown]
    return chosen


def _examples(sample: Sample, rows: Sequence[Behaviour]) -> Iterator[BehaviourPair]:
    """The pairs of a task's runs that differ as the first row does."""
    rose = [gap(row) > 0 for row in rows]

    def fitting(run: Run) -> set[int]:
        typical = (
            row.agent == sample.task.agent and shows(run, row.kind, row.name) == (up == (run.side == "head"))
            for row, up in zip(rows, rose, strict=True)
        )
        return {at for at, fits in enumerate(typical) if fits}

    heads = [(run, fitting(run)) for run in sample.head]
    for base in sample.base:
        if 0 in (fits := fitting(base)):
            for head, also in heads:
                if 0 in also:
                    yield BehaviourPair(
                        sample.task, base, head, [(rows[at], rose[at]) for at in sorted(fits & also)]
                    )
