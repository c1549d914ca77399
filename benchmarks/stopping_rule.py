"""The stopping rule's power and cost, by exact enumeration and then through the real scheduler.

Usage: python benchmarks/stopping_rule.py [--tasks N]   (`make benchmarks`)
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterator
from math import comb, sqrt
from statistics import fmean
from typing import NamedTuple

from stand_in_runs import review

from rerunner.stats.stopping import StoppingStep, next_step

# By name: runs, max_runs, and base's cached runs.
DESIGNS = {
    "fixed 3": (3, 3, 0),
    "fixed 10": (10, 10, 0),
    "3 to 12": (3, 12, 0),
    "3 to 12, 3 cached": (3, 12, 3),
    "3 to 12, 6 cached": (3, 12, 6),
    "3 to 12, 12 cached": (3, 12, 12),
}
CHANGES = ((0.95, 0.15), (0.9, 0.4), (0.9, 0.6), (0.9, 0.9), (0.5, 0.5))
RATES = [percent / 100 for percent in range(1, 100)]
MOST_STANDARD_ERRORS = 4


class History(NamedTuple):
    head: tuple[bool, ...]
    base: tuple[bool, ...]
    # The cached runs are drawn as the rule comes to them; until then only their sum is fixed.
    drawn: tuple[bool, ...]
    undrawn: tuple[bool, ...]


class Ending(NamedTuple):
    flagged: bool
    head_runs: int
    head_passed: int
    base_runs: int
    base_passed: int
    cached_passed: int


def endings(runs: int, max_runs: int, cached: int) -> Counter[Ending]:
    """How many orders of outcomes lead to each ending. Histories with the same counts go on as one."""
    ended = Counter[Ending]()
    going = Counter(History((), (), (), (False,) * (cached - n) + (True,) * n) for n in range(cached + 1))
    while going:
        before, going, twins = going, Counter[History](), {}
        for history, ways in before.items():
            head, base, drawn, undrawn = history
            step = next_step(runs, max_runs, head, base, drawn + undrawn)
            if step.verdict:
                counts = len(head), sum(head), len(base), sum(base), sum(drawn + undrawn)
                ended[Ending(step.verdict == "REGRESSED", *counts)] += ways * comb(len(undrawn), sum(undrawn))
                continue
            for more in one_run_later(history, step):
                going[twins.setdefault((step, *map(len, more), *map(sum, more)), more)] += ways
    return ended


def one_run_later(history: History, step: StoppingStep) -> Iterator[History]:
    head, base, drawn, undrawn = history
    for passed in (False, True):
        if len(drawn) < step.cached:
            if passed in undrawn:
                yield History(head, base, (*drawn, passed), undrawn[:-1] if passed else undrawn[1:])
        elif len(head) < step.head:
            yield history._replace(head=(*head, passed))
        else:
            yield history._replace(base=(*base, passed))


def exact(ended: Counter[Ending], cached: int, base_rate: float, head_rate: float) -> tuple[float, ...]:
    """The chance of REGRESSED, and the mean and variance of the runs made."""

    def order_chance(rate: float, runs: int, passed: int) -> float:
        return rate**passed * (1 - rate) ** (runs - passed)

    flagged = mean = square = 0.0
    for end, ways in ended.items():
        chance = ways * order_chance(head_rate, end.head_runs, end.head_passed)
        chance *= order_chance(base_rate, end.base_runs + cached, end.base_passed + end.cached_passed)
        flagged += chance * end.flagged
        mean += chance * (end.head_runs + end.base_runs)
        square += chance * (end.head_runs + end.base_runs) ** 2
    return flagged, mean, max(0, square - mean**2)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(title: str, *more: str) -> None:
    columns = [f"{base}→{head}" if base != head else f"unchanged at {base}" for base, head in CHANGES]
    print(f"\n{title}: chance of REGRESSED @ runs made on both sides\n")
    print_row("Design", *columns, *more)
    print("|---" * (1 + len(columns) + len(more)) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000, help="simulated tasks in each cell")
    tasks = parser.parse_args().tasks

    print_heading("Exact", "worst false flag")
    table = {}
    for name, (runs, max_runs, cached) in DESIGNS.items():
        ended = endings(runs, max_runs, cached)
        table[name] = [exact(ended, cached, *change) for change in CHANGES]
        worst = max(exact(ended, cached, rate, rate)[0] for rate in RATES)
        print_row(name, *(f"{flagged:.3f} @ {mean:.1f}" for flagged, mean, _ in table[name]), f"{worst:.3f}")

    print_heading(f"Through the scheduler, {tasks} tasks a cell")
    chance, strays = random.Random(1), []
    for name, design in DESIGNS.items():
        cells = []
        for change, (flagged, mean, variance) in zip(CHANGES, table[name], strict=True):
            seen = [review(*design, *change, chance) for _ in range(tasks)]
            share, spent = map(fmean, zip(*seen, strict=True))
            cells.append(f"{share:.3f} @ {spent:.1f}")
            for gap, spread in ((share - flagged, flagged * (1 - flagged)), (spent - mean, variance)):
                if abs(gap) > MOST_STANDARD_ERRORS * sqrt(spread / tasks) + 1 / tasks:
                    strays.append(f"{name} at {change}")
        print_row(name, *cells)
    if strays:
        sys.exit(f"The scheduler strays from the exact figures: {'; '.join(strays)}.")
    print(f"\nEvery cell is within {MOST_STANDARD_ERRORS} standard errors of the exact figure.")


if __name__ == "__main__":
    main()
