"""How small p must be to flag a task before its last run, so that looking often adds no false flags."""

from __future__ import annotations

from bisect import bisect_left
from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import comb
from operator import add

from rerunner.stats.verdict import ALPHA, p_lower

# The work grows with the cube of this, and a review waits for it.
MOST_ADAPTIVE_RUNS = 50
_LIMITS = [ALPHA * Fraction(hundredths, 100) for hundredths in range(100, -1, -1)]
_MOST_HALVINGS = 12


@cache
def early_limit(runs: int, max_runs: int, *, ends_when_level: bool) -> Fraction:
    """The largest limit on p before the last look that keeps false flags under ALPHA at every pass rate.

    The last look always uses ALPHA. With `ends_when_level`, the limit counts on a series ending
    once head is not behind. Without, it holds whichever looks are taken and whenever they end.
    """

    def is_safe(limit: Fraction) -> bool:
        return _stays_under_alpha(_flagged_paths(runs, max_runs, limit, ends_when_level))

    if is_safe(ALPHA):
        return ALPHA
    # A limit of 0 leaves one Fisher test, which is safe.
    return _LIMITS[bisect_left(_LIMITS, True, lo=1, hi=len(_LIMITS) - 1, key=is_safe)]


def _flagged_paths(runs: int, max_runs: int, limit: Fraction, ends_when_level: bool) -> list[int]:
    """By number of passes, how many ways 2 * `max_runs` runs can fall and meet a flag on the way."""
    flagged = [0]
    # Indexed by base's passes, then head's.
    going = [[1]]
    for pairs in range(1, max_runs + 1):
        flagged = _one_run_more(_one_run_more(flagged))
        rows = [_one_run_more(row) for row in going]
        empty = [0] * (pairs + 1)
        going = [list(map(add, *neighbours)) for neighbours in pairwise([empty, *rows, empty])]
        if pairs < runs:
            continue
        for base, low in enumerate(_lowest_unflagged(pairs, ALPHA if pairs == max_runs else limit)):
            row = going[base]
            flagged[base : base + low] = map(add, flagged[base : base + low], row)
            row[:low] = empty[:low]
            if ends_when_level:
                row[base:] = empty[base:]
    return flagged


def _one_run_more(ways: list[int]) -> list[int]:
    """Extends a count of paths, by number of passes, with one more run."""
    return list(map(add, [*ways, 0], [0, *ways]))


@cache
def _lowest_unflagged(pairs: int, limit: Fraction) -> tuple[int, ...]:
    """By base's passes, the fewest passes on head whose p is not below `limit`."""
    lowest, head = [], 0
    for base in range(pairs + 1):
        while p_lower(head, pairs, base, pairs) < limit:
            head += 1
        lowest.append(head)
    return tuple(lowest)


def _stays_under_alpha(paths: list[int]) -> bool:
    """Whether the paths' chance is below ALPHA for every pass rate, proved in integers.

    That chance is a polynomial in the rate, and the share of paths flagged at each number of
    passes is its coefficient in the Bernstein basis.
    """
    degree = len(paths) - 1
    # Rounding up can only err on the side of fewer flags.
    shares = (Fraction(ways, comb(degree, passes)) for passes, ways in enumerate(paths))
    return _is_negative([(share - ALPHA) * 2**64 // 1 + 1 for share in shares], _MOST_HALVINGS)


def _is_negative(coefficients: list[int], halvings: int) -> bool:
    """Whether a polynomial is below zero on its whole range.

    It never passes its largest Bernstein coefficient, and halving the range tightens that bound.
    """
    if max(coefficients) < 0:
        return True
    if not halvings or coefficients[0] >= 0 or coefficients[-1] >= 0:
        return False
    left, right, row = [], [], coefficients
    while row:
        # De Casteljau's algorithm, scaled to stay in integers.
        left.append(row[0] << len(row))
        right.append(row[-1] << len(row))
        row = list(map(add, row, row[1:]))
    return _is_negative(left, halvings - 1) and _is_negative(right, halvings - 1)
