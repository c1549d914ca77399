"""What a given number of runs can and cannot tell."""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from itertools import accumulate
from math import ceil, comb, floor, hypot, sqrt

from rerunner.stats.verdict import ALPHA, p_lower

_Z_95 = 1.959964


def wilson(passed: int, runs: int) -> tuple[float, float]:
    """Returns Wilson's 95% interval for a pass rate, which also holds with no passes and with all."""
    middle = (passed + _Z_95**2 / 2) / (runs + _Z_95**2)
    reach = _Z_95 * sqrt(max(passed * (runs - passed) / runs, 0) + _Z_95**2 / 4) / (runs + _Z_95**2)
    return max(middle - reach, 0.0), min(middle + reach, 1.0)


MOST_MORE_RUNS = 100
_ONE_SIDED_MISS = 0.05
# Past this many runs the search is slow, and its answer is close to ALPHA, which bounds it.
_MOST_SEARCHED = 200


@cache
def worst_false_flag(base_runs: int, head_runs: int) -> float:
    """The chance that an unchanged task is REGRESSED, at the pass rate that makes it likeliest."""
    if max(base_runs, head_runs) > _MOST_SEARCHED:
        return float(ALPHA)
    # For each count of passes on base, how many of head's lowest counts are flagged. It only grows.
    flagged, count = [], 0
    for passed in range(base_runs + 1):
        while count * base_runs < passed * head_runs and p_lower(count, head_runs, passed, base_runs) < ALPHA:
            count += 1
        flagged.append(count)

    def chance(rate: float) -> float:
        fewer_than = [0.0, *accumulate(_binomial(head_runs, rate))]
        return sum(
            p * fewer_than[count] for p, count in zip(_binomial(base_runs, rate), flagged, strict=True)
        )

    return max(chance(percent / 100) for percent in range(1, 100))


@cache
def runs_to_settle(base_passed: int, base_runs: int, head_passed: int, head_runs: int) -> int | None:
    """More runs a side until a gap between these rates is flagged. None past MOST_MORE_RUNS."""
    low, high = sorted((Fraction(base_passed, base_runs), Fraction(head_passed, head_runs)))
    for more in range(1, MOST_MORE_RUNS + 1):
        runs = min(base_runs, head_runs) + more
        # Rounded towards each other, or a lucky rounding would promise too few runs.
        if p_lower(ceil(low * runs), runs, floor(high * runs), runs) < ALPHA:
            return more
    return None


def drop_not_ruled_out(base_passed: int, base_runs: int, head_passed: int, head_runs: int) -> float:
    """A 95% upper bound on base's true pass rate minus head's: each side's exact bound, joined."""
    gap = base_passed / base_runs - head_passed / head_runs
    return gap + hypot(
        _distance_to_lower_bound(base_runs - base_passed, base_runs),
        _distance_to_lower_bound(head_passed, head_runs),
    )


def _distance_to_lower_bound(hits: int, runs: int) -> float:
    """Returns how far the Clopper-Pearson lower bound lies below the rate seen."""
    if hits in (0, runs):
        # The usual case has a closed form, and scipy takes half a second to import.
        return 1 - float(_ONE_SIDED_MISS ** (1 / runs)) if hits else 0.0
    from scipy.special import betaincinv

    return hits / runs - float(betaincinv(hits, runs - hits + 1, _ONE_SIDED_MISS))


def _binomial(runs: int, rate: float) -> list[float]:
    return [comb(runs, k) * rate**k * (1 - rate) ** (runs - k) for k in range(runs + 1)]
