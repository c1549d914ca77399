"""The stopping rule: given the runs so far, the verdict or the runs to make next.

Cached base runs only screen: they may end a series without a flag, or call for fresh base runs.
Every flag crosses a boundary on fresh runs alone, so no cache can raise the chance of a false one.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from rerunner.common.records import record
from rerunner.stats.boundary import early_limit
from rerunner.stats.verdict import ALPHA, Verdict, p_lower, verdict_of

_FLAGS = ("REGRESSED", "IMPROVED")
# Lenient, since a suspicion costs only runs.
_SUSPECT = 2 * ALPHA


@record
class StoppingStep:
    """The stopping rule's decision.

    Without a verdict, it holds the total runs wanted next; with one, how many runs of each list count.
    """

    head: int
    base: int
    cached: int
    verdict: Verdict | None = None
    p: Fraction | None = None


def next_step(
    runs: int, max_runs: int, head: Sequence[bool], base: Sequence[bool], cached: Sequence[bool] = ()
) -> StoppingStep:
    """Gives a task's verdict, or the runs to make next.

    `head` and `base` are this review's outcomes in planned order; `cached` are base's earlier ones.

    The first `max_runs` of `cached` all steer the screening, so it must stay the same from call to call. A
    verdict counts as many of them as makes the two sides equal in size.
    """
    screening = bool(cached)
    pairs = runs
    while True:
        reused = min(pairs, len(cached)) if screening else 0
        fresh = pairs - reused
        if len(head) < pairs or len(base) < fresh:
            return StoppingStep(pairs, fresh, reused)
        head_passed, base_passed = sum(head[:pairs]), sum(cached[:reused]) + sum(base[:fresh])
        verdict, p = verdict_of(base_passed, pairs, head_passed, pairs)
        last = pairs >= max_runs
        if screening:
            known = [*cached[:max_runs], *base[:fresh]]
            if verdict in _FLAGS or (last and _is_suspect(pairs, head_passed, known)):
                screening = False
                continue
            settled = last or _is_cleared(pairs, max_runs, head_passed, known)
        elif last:
            settled = True
        elif verdict in _FLAGS:
            # Screening skips looks on fresh runs, so its boundary cannot count on a level one.
            settled = p is not None and p < early_limit(runs, max_runs, ends_when_level=not cached)
        else:
            settled = head_passed >= base_passed or not _can_flag(pairs, max_runs, head_passed, base_passed)
        if settled:
            return StoppingStep(pairs, fresh, reused, verdict, p)
        pairs += 1


def _can_flag(pairs: int, max_runs: int, head_passed: int, base_passed: int) -> bool:
    """Whether head would be flagged if it failed every run left and base passed them all."""
    return p_lower(head_passed, max_runs, base_passed + max_runs - pairs, max_runs) < ALPHA


def _is_suspect(pairs: int, head_passed: int, known: Sequence[bool]) -> bool:
    """Whether head, with no run left, is low enough that fresh base runs may well flag it."""
    low = p_lower(head_passed, pairs, sum(known), len(known)) < _SUSPECT
    return low and _can_flag(pairs, pairs, head_passed, pairs)


def _is_cleared(pairs: int, max_runs: int, head_passed: int, known: Sequence[bool]) -> bool:
    """Whether head keeps up with all that is known of base. Past halfway, it may be one pass short."""
    shortfall = Fraction(sum(known), len(known)) * pairs - head_passed
    allowed = 1 if 2 * pairs > max_runs else 0
    return shortfall <= allowed or not _can_flag(pairs, max_runs, head_passed, pairs)
