"""The chance of a false flag for every allowed `runs` and `max_runs`, counted apart from the rule's proof.

Usage: python benchmarks/false_flags.py   (`make benchmarks`)
"""

import sys
from collections import Counter
from fractions import Fraction
from functools import cache

from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS, early_limit
from rerunner.stats.verdict import ALPHA, p_lower

RATES = [percent / 100 for percent in range(1, 100)]


@cache
def flagged_counts(pairs: int, limit: Fraction) -> frozenset[tuple[int, int]]:
    counts = ((head, base) for base in range(pairs + 1) for head in range(base))
    return frozenset((head, base) for head, base in counts if p_value(pairs, head, base) < limit)


@cache
def p_value(pairs: int, head: int, base: int) -> Fraction:
    return p_lower(head, pairs, base, pairs)


def worst_false_flag(runs: int, max_runs: int, ends_when_level: bool) -> float:
    """An upper bound: it leaves out the stops of a series that can no longer be flagged."""
    limit = early_limit(runs, max_runs, ends_when_level=ends_when_level)
    going, flagged = {(0, 0): 1}, Counter[tuple[int, int]]()
    for pairs in range(1, max_runs + 1):
        before, going = going, {}
        for (head, base), ways in before.items():
            for counts in ((head, base), (head + 1, base), (head, base + 1), (head + 1, base + 1)):
                going[counts] = going.get(counts, 0) + ways
        if pairs < runs:
            continue
        for head, base in flagged_counts(pairs, ALPHA if pairs == max_runs else limit) & going.keys():
            flagged[head + base, 2 * pairs - head - base] += going.pop((head, base))
        if ends_when_level:
            going = {(head, base): ways for (head, base), ways in going.items() if head < base}
    return max(
        sum(ways * rate**passes * (1 - rate) ** fails for (passes, fails), ways in flagged.items())
        for rate in RATES
    )


def main() -> None:
    designs = [(runs, most) for most in range(1, MOST_ADAPTIVE_RUNS + 1) for runs in range(1, most + 1)]
    for name, ends_when_level in (("no cache", True), ("any cache", False)):
        chance, (runs, most) = max((worst_false_flag(*each, ends_when_level), each) for each in designs)
        print(f"{name}: the worst of {len(designs)} designs is {runs} to {most}, at {chance:.8f}", flush=True)
        if chance >= ALPHA:
            sys.exit("An unchanged task is flagged too often.")


if __name__ == "__main__":
    main()
