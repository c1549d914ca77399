"""How far the mean of a measure, such as a run's cost, moved from base to head."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt

from rerunner.common.records import record

_CONFIDENCE = 0.95
# A shift is news with this many runs a side, one mean this many times the other, and the whole
# interval this share of base's mean away from zero. Three measures for each task are many chances.
_LEAST_RUNS = 3
_LEAST_RATIO = 1.5
_MARGIN = 0.1
# Past this a value is a custom agent's mistake, and its square may overflow.
_LARGEST = 1e15


@record
class Shift:
    # Means for one run.
    base: float
    head: float
    # Welch's 95% interval for head minus base. One point if no run differs from the others on its
    # side; None if a side has a single run.
    interval: tuple[float, float] | None
    # Both clear and sizeable.
    notable: bool


def shift(base: Sequence[float], head: Sequence[float]) -> Shift | None:
    """Compares the two sides' means. None unless both sides have a value."""
    from statistics import mean

    base, head = ([float(value) for value in side if 0 <= value < _LARGEST] for side in (base, head))
    if not base or not head:
        return None
    before, after, runs = mean(base), mean(head), min(len(base), len(head))
    if runs < 2:
        return Shift(before, after, None, notable=False)
    gap, reach = after - before, _half_width(base, head)
    clear = runs >= _LEAST_RUNS and abs(gap) - reach > _MARGIN * before
    sizeable = max(before, after) >= _LEAST_RATIO * min(before, after)
    return Shift(before, after, (gap - reach, gap + reach), notable=clear and sizeable)


def _half_width(*sides: Sequence[float]) -> float:
    """Returns half the width of Welch's interval for the difference of two means."""
    from statistics import variance

    errors = [variance(side) / len(side) for side in sides]
    if not (total := sum(errors)):
        return 0.0
    from scipy.special import stdtrit

    freedom = 1 / sum(
        (error / total) ** 2 / (len(side) - 1) for error, side in zip(errors, sides, strict=True)
    )
    return float(stdtrit(freedom, (1 + _CONFIDENCE) / 2)) * sqrt(total)
