"""The verdict on one task: a one-sided Fisher exact test on the pass counts."""

from __future__ import annotations

from fractions import Fraction
from math import comb
from typing import Literal

Verdict = Literal["PASS", "REGRESSED", "IMPROVED", "INCONCLUSIVE"]
# Exact fractions throughout: in floating point, 3/8 v 0/8 lands just under a tenth.
ALPHA = Fraction(1, 10)


def p_lower(passed: int, runs: int, other_passed: int, other_runs: int) -> Fraction:
    """Returns the chance of `passed` passes or fewer in `runs`, if both sides had the same pass rate."""
    passes = passed + other_passed
    tables = sum(comb(runs, k) * comb(other_runs, passes - k) for k in range(passed + 1))
    return Fraction(tables, comb(runs + other_runs, passes))


def verdict_of(
    base_passed: int, base_runs: int, head_passed: int, head_runs: int
) -> tuple[Verdict, Fraction | None]:
    """The verdict and its p value, taken in the direction of the difference."""
    if not base_runs or not head_runs:
        return "INCONCLUSIVE", None
    difference = Fraction(head_passed, head_runs) - Fraction(base_passed, base_runs)
    if difference > 0:
        p = p_lower(base_passed, base_runs, head_passed, head_runs)
        return ("IMPROVED" if p < ALPHA else "INCONCLUSIVE"), p
    p = p_lower(head_passed, head_runs, base_passed, base_runs)
    if difference == 0:
        return "PASS", p
    return ("REGRESSED" if p < ALPHA else "INCONCLUSIVE"), p
