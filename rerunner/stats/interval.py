"""How far a true pass rate may lie from the one that was seen."""

from __future__ import annotations

from math import sqrt

_Z_95 = 1.959964


def wilson(passed: int, runs: int) -> tuple[float, float]:
    """Wilson's 95% score interval, which stays honest at 0 and at all passes."""
    middle = (passed + _Z_95**2 / 2) / (runs + _Z_95**2)
    reach = _Z_95 * sqrt(max(passed * (runs - passed) / runs, 0) + _Z_95**2 / 4) / (runs + _Z_95**2)
    return max(middle - reach, 0.0), min(middle + reach, 1.0)
