"""One exact test over many tasks, which sees small drops that no task shows alone."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import comb
from typing import NamedTuple


class PassCounts(NamedTuple):
    """One task's passes and runs on each side."""

    base_passed: int
    base_runs: int
    head_passed: int
    head_runs: int


def pooled_p_lower(tables: Iterable[PassCounts]) -> Fraction:
    """The chance of so few passes on head in all, were each task's runs dealt to the sides at random."""
    # ways[k]: the deals that give head k more passes than the fewest that it can have.
    ways, observed = [1], 0
    for base_passed, base_runs, head_passed, head_runs in tables:
        passes = base_passed + head_passed
        possible = range(max(passes - base_runs, 0), min(passes, head_runs) + 1)
        observed += head_passed - possible.start
        if len(possible) > 1:
            ways = _convolve(ways, [comb(head_runs, k) * comb(base_runs, passes - k) for k in possible])
    return Fraction(sum(ways[: observed + 1]), sum(ways))


def _convolve(left: list[int], right: list[int]) -> list[int]:
    product = [0] * (len(left) + len(right) - 1)
    for offset, weight in enumerate(right):
        for index, count in enumerate(left, offset):
            product[index] += weight * count
    return product
