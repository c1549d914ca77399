"""The ablation search on seeded handbooks of 30 sections and one task. Fails on a missed goal.

The search is the real one. Each run is a draw at the pass rate of its trial, and every run is counted.

Usage: python benchmarks/ablation.py [--ablations N] [--seed N]
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.ablations import simulate

# A label, the pass rates with and without a rule, how often each rule is said, and idle expectations.
CASES = [
    ("3", 0.95, 0.15, (1, 1, 1), 0),
    ("1", 0.95, 0.15, (1,), 0),
    ("2 that say one rule", 0.95, 0.15, (2,), 0),
    ("3, beside 5 idle expectations", 0.95, 0.15, (1, 1, 1), 5),
    ("1", 0.9, 0.4, (1,), 0),
    ("3", 0.9, 0.4, (1, 1, 1), 0),
    ("3", 0.7, 0.3, (1, 1, 1), 0),
    *(("None", rate, rate, (), 0) for rate in (0.95, 0.5)),
    ("None, beside 5 idle expectations", 0.5, 0.5, (), 5),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=7001)
    args = parser.parse_args()
    print(
        "| Sections that matter | Pass rate | Finds all | Calls an idle one needed "
        "| Sees no effect of one that matters | Mean runs |"
    )
    print("|---" * 6 + "|")
    missed = False
    for case in CASES:
        label, high, low, rules, idle = case
        seen = simulate(high, low, rules, args.ablations, seed=args.seed, idle_measures=idle)
        rate, found, cleared = (
            (f"{high}→{low}", f"{seen.found:.1%}", f"{seen.cleared:.1%}") if rules else (high, "", "")
        )
        print(f"| {label} | {rate} | {found} | {seen.wrong:.1%} | {cleared} | {seen.runs:.1f} |", flush=True)
        missed |= seen.wrong > 0.1 or (case is CASES[0] and (seen.found < 0.85 or seen.runs > 90))
    return "A goal was missed." if missed else 0


if __name__ == "__main__":
    sys.exit(main())
