"""Tests many measures at once, by relabelling runs: Westfall and Young's step-down maxT.

An agent does many things, and one of them is bound to differ between the sides by luck. So the runs of
each task are dealt to the two sides again and again. A measure's p value is the share of deals in which
some measure has a gap as large as its own. Gaps are in standard deviations, so that a measure of one
task and a measure of twenty can be compared.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from math import comb, prod
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from numpy import bool_, float64
    from numpy.typing import NDArray

    Matrix = NDArray[float64]

# By the task's place in `sizes`: a value for each of its runs, base's first. None is unknown.
Measure = Mapping[int, Sequence[bool | None]]
Direction = Literal["lower", "higher", "either"]

# With at most this many possible deals, all are tried and the p values are exact.
_MOST_DEALS = 10_000
# A big review gets fewer random deals, so that it stays quick. They still resolve a p of 0.001.
_FEWEST_DEALS, _MOST_CELLS = 1000, 3_000_000
# Past this many, only the measures that vary most are tested. That choice does not look at the sides.
MOST_MEASURES = 2000
_TIE = 1e-9


def adjusted_p_values(
    sizes: Sequence[tuple[int, int]], measures: Sequence[Measure], direction: Direction
) -> list[float]:
    """For each measure, the chance that any would move this far in `direction` had nothing changed.

    `sizes` has each task's number of base runs and of head runs. The same input gives the same values.
    """
    variances = [_variance(sizes, measure) for measure in measures]
    varying = sorted((at for at, variance in enumerate(variances) if variance), key=lambda at: -variances[at])
    tested, p_values = varying[:MOST_MEASURES], [1.0] * len(measures)
    if not tested:
        return p_values
    import numpy

    tasks = sorted({task for at in tested for task in measures[at]})
    centred = _centred(sizes, tasks, [measures[at] for at in tested])
    deals = _deals([sizes[task] for task in tasks], len(tested))
    gaps = deals @ (centred / numpy.sqrt([variances[at] for at in tested]))
    gaps = numpy.abs(gaps) if direction == "either" else -gaps if direction == "lower" else gaps
    # Step down: each measure is held against itself and those whose real gap is smaller.
    order = numpy.argsort(gaps[0], kind="stable")
    largest = numpy.maximum.accumulate(gaps[:, order], axis=1)
    shares = (largest >= gaps[0, order] - _TIE).mean(axis=0)
    for place, p in zip(order[::-1], numpy.maximum.accumulate(shares[::-1]), strict=True):
        p_values[tested[place]] = float(p)
    return p_values


def _variance(sizes: Sequence[tuple[int, int]], measure: Measure) -> float:
    """The variance, over all deals, of head's count of the measure."""
    total = 0.0
    for task, values in measure.items():
        (base, head), seen, unseen = sizes[task], values.count(True), values.count(False)
        if base and head and seen and unseen:
            total += base * head / ((base + head) * (base + head - 1)) * seen * unseen / (seen + unseen)
    return total


def _centred(sizes: Sequence[tuple[int, int]], tasks: Sequence[int], measures: Sequence[Measure]) -> Matrix:
    """A row for each run and a column for each measure: the value less its task's mean, or 0 if unknown."""
    import numpy

    first_row, rows = {}, 0
    for task in tasks:
        first_row[task], rows = rows, rows + sum(sizes[task])
    matrix = numpy.zeros((rows, len(measures)))
    for column, measure in enumerate(measures):
        for task, values in measure.items():
            if (seen := values.count(True)) and (unseen := values.count(False)):
                mean, start = seen / (seen + unseen), first_row[task]
                matrix[start : start + len(values), column] = [0 if v is None else v - mean for v in values]
    return matrix


def _deals(sizes: Sequence[tuple[int, int]], measures: int) -> Matrix:
    """A row for each deal, with 1 for the runs that it gives to head. The first row is the real one."""
    import numpy

    if prod(comb(base + head, head) for base, head in sizes) <= _MOST_DEALS:
        choices = [
            numpy.array(
                [
                    [run not in kept for run in range(base + head)]
                    for kept in combinations(range(base + head), base)
                ]
            )
            for base, head in sizes
        ]
        picks = numpy.indices([len(each) for each in choices]).reshape(len(choices), -1)
        return numpy.hstack([each[pick] for each, pick in zip(choices, picks, strict=True)]).astype(float)
    count = max(_FEWEST_DEALS, min(_MOST_DEALS, _MOST_CELLS // max(measures, sum(map(sum, sizes)))))
    return _random_deals(tuple(sizes), count).astype(float)


# A review's grades and its behaviour are tested on the same runs.
@lru_cache(maxsize=2)
def _random_deals(sizes: tuple[tuple[int, int], ...], count: int) -> NDArray[bool_]:
    import numpy

    # The legacy generator, because its stream is the same in every release of numpy.
    draw = numpy.random.RandomState(0)
    blocks = []
    for base, head in sizes:
        ranks = draw.random_sample((count, base + head)).argsort(axis=1)
        ranks[0] = range(base + head)
        blocks.append(ranks >= base)
    return numpy.hstack(blocks)
