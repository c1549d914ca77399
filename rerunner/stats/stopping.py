"""The stopping rule: given the runs so far, the verdict or the runs to make next.

Cached base runs only screen: they may end a series without a flag, or call for fresh base runs.
Every flag crosses a boundary on fresh runs alone, so no cache can raise the chance of a false one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS, early_limit
from rerunner.stats.verdict import ALPHA, Verdict, judge, p_lower

__all__ = ["MOST_ADAPTIVE_RUNS", "Step", "next_step"]

_FLAGS = ("REGRESSED", "IMPROVED")


@dataclass(frozen=True)
class Step:
    """Without a verdict, the totals wanted next. With one, the prefix of each list that it counts."""

    head: int
    base: int
    cached: int
    verdict: Verdict | None = None
    p: Fraction | None = None


def next_step(
    runs: int, max_runs: int, head: Sequence[bool], base: Sequence[bool], cached: Sequence[bool] = ()
) -> Step:
    """`head` and `base` are this review's outcomes in planned order; `cached` are base's earlier ones."""
    screening = bool(cached)
    pairs = runs
    while True:
        reused = min(pairs, len(cached)) if screening else 0
        fresh = pairs - reused
        if len(head) < pairs or len(base) < fresh:
            return Step(pairs, fresh, reused)
        head_passed, base_passed = sum(head[:pairs]), sum(cached[:reused]) + sum(base[:fresh])
        verdict, p = judge(base_passed, pairs, head_passed, pairs)
        if screening:
            known = [*cached, *base[:fresh]]
            if verdict in _FLAGS or _is_suspect(pairs, max_runs, head_passed, known):
                screening = False
                continue
            settled = _is_cleared(pairs, max_runs, head_passed, base_passed, known)
        elif verdict in _FLAGS:
            assert p is not None
            settled = pairs >= max_runs or p < early_limit(runs, max_runs, ends_when_level=not cached)
        else:
            settled = head_passed >= base_passed or not _can_flag(pairs, max_runs, head_passed, base_passed)
        if settled:
            return Step(pairs, fresh, reused, verdict, p)
        pairs += 1


def _can_flag(pairs: int, max_runs: int, head_passed: int, base_passed: int) -> bool:
    """Whether head would be flagged if it failed every run left and base passed them all."""
    left = max_runs - pairs
    return left > 0 and p_lower(head_passed, max_runs, base_passed + left, max_runs) < ALPHA


def _is_suspect(pairs: int, max_runs: int, head_passed: int, known: Sequence[bool]) -> bool:
    """Head's last chance to meet fresh base runs, if it is low beside all that is known of base."""
    return pairs >= max_runs and p_lower(head_passed, pairs, sum(known), len(known)) < ALPHA


def _is_cleared(pairs: int, max_runs: int, head_passed: int, base_passed: int, known: Sequence[bool]) -> bool:
    if not _can_flag(pairs, max_runs, head_passed, pairs):
        return True
    shortfall = Fraction(sum(known), len(known)) * pairs - head_passed
    return shortfall <= 0
