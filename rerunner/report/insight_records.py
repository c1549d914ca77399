"""The figures that stand beside the verdicts. None of them blocks."""

from __future__ import annotations

from dataclasses import dataclass

from rerunner.stats.shift import Shift


@dataclass(frozen=True)
class TaskInsight:
    id: str
    agent: str
    # None where a side did not observe it.
    tokens: Shift | None = None
    cost_usd: Shift | None = None
    turns: Shift | None = None
    # For INCONCLUSIVE: more runs a side, if the rates hold. None too where over 100 would be needed.
    runs_to_settle: int | None = None
    # For PASS: the largest drop in the pass rate, from 0 to 1, that the runs do not rule out.
    missed_drop: float | None = None


@dataclass(frozen=True)
class Pooled:
    """All the tasks in one test, which asks only whether head is lower."""

    tasks: int
    base_passed: int
    base_runs: int
    head_passed: int
    head_runs: int
    p_value: float


@dataclass(frozen=True)
class Insights:
    # One for each task with counted runs on both sides.
    tasks: tuple[TaskInsight, ...] = ()
    # None for fewer than two such tasks.
    pooled: Pooled | None = None
    # The most REGRESSED verdicts to expect, on average, had nothing changed.
    chance_flags: float = 0.0
    # Changed files that no run loaded or opened. None unless loading was observed.
    not_loaded: tuple[str, ...] | None = None
