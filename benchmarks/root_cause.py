"""The root-cause search on seeded pull requests of 12 pieces whose task was flagged. Fails on a missed goal.

The search is the real one. Each run is a draw at the pass rate of its trial.

Usage: python benchmarks/root_cause.py [--pull-requests N]
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.causes import simulate

# Pass rates with and without the cause restored, the runs a side behind the flag, and whether goals apply.
CASES = [(0.95, 0.15, runs, True) for runs in (3, 6, 10)] + [(0.9, 0.4, 6, False)]
CASES += [(rate, rate, 6, True) for rate in (0.3, 0.5, 0.7, 0.9)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pull-requests", type=int, default=2000)
    count = parser.parse_args().pull_requests
    print(
        "| Pass rate | Runs a side | Names the cause | Names a wrong one | Mean runs |\n" + "|---" * 5 + "|"
    )
    missed = False
    for high, low, runs, has_goal in CASES:
        found = simulate(high, low, runs, count)
        is_chance = high == low
        label, right = (
            (f"{high}, flagged by chance", "") if is_chance else (f"{high}→{low}", f"{found.right:.1%}")
        )
        print(f"| {label} | {runs} | {right} | {found.wrong:.1%} | {found.runs:.1f} |")
        met = (
            found.wrong <= 0.1
            if is_chance
            else found.right >= 0.9 and found.wrong <= 0.05 and found.runs <= 24
        )
        missed |= has_goal and not met
    return "A goal was missed." if missed else 0


if __name__ == "__main__":
    sys.exit(main())
