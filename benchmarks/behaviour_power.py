"""How often the behaviour diff finds a real change, and how often it or a suite-wide entry flags none.

Usage: python benchmarks/behaviour_power.py [--reviews N]   (`make benchmarks`)
"""

import argparse
import os
import random
import sys
from collections.abc import Callable, Sequence
from math import sqrt

# Small matrices are quicker on one thread. It must be set before numpy is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from rerunner.grading.evidence import RunEvidence, ShellScript
from rerunner.report.behaviour.diff import with_behaviour
from rerunner.report.record import Report, Revision
from rerunner.runs.grading import graded
from rerunner.runs.records import SIDES, Behaviour, Counts, Run, TaskResult
from rerunner.runs.results.grade_verdicts import with_grade_verdicts
from rerunner.suite.expectations import Entry
from rerunner.suite.records import Task

TASKS, RUNS, HABITS = 5, 3, 40
ENTRIES = [Entry("expect", "commands", f"make habit-{number}") for number in range(15)]
WATCHED = Task(id="task", prompt="Do it.", line=1, runs=RUNS, timeout_s=60, max_turns=200, max_budget_usd=1.0)
# A rate fails only if it is this many standard errors on the wrong side of its target.
ERRORS = 3.1


def review(
    draw: random.Random, changed: Sequence[float] = (), entries: Sequence[Entry] = ()
) -> list[TaskResult]:
    """The graded runs of one review. `changed` has the rate of `pnpm lint` on base and on head."""
    rates = {f"make habit-{number}": draw.uniform(0.1, 0.9) for number in range(HABITS)}

    def run(side: int, number: int) -> Run:
        habits = rates | ({"pnpm lint": changed[side]} if changed else {})
        scripts = tuple(ShellScript(name, False) for name, rate in habits.items() if draw.random() < rate)
        evidence = RunEvidence(ending="finished", commands=scripts)
        return graded(Run(SIDES[side], "passed", True, number=number + 1), evidence, WATCHED, entries)

    none = Counts(0, 0, 0, 0)
    runs = (tuple(run(side, number) for side in (0, 1) for number in range(RUNS)) for _ in range(TASKS))
    return [
        TaskResult(f"task-{at}", "agent", "INCONCLUSIVE", None, none, none, each, watched=True)
        for at, each in enumerate(runs)
    ]


def beyond_chance(tasks: Sequence[TaskResult]) -> list[Behaviour]:
    report = Report(outcome="passed", base=Revision("a", None), head=Revision("b", None), tasks=tuple(tasks))
    return [row for row in with_behaviour(report, ()).behaviour if row.beyond_chance]


def finds_the_drop(draw: random.Random) -> bool:
    return any(row.name == "pnpm lint" for row in beyond_chance(review(draw, (0.9, 0.2))))


def has_a_false_row(draw: random.Random) -> bool:
    return bool(beyond_chance(review(draw)))


def flags_an_entry(draw: random.Random) -> bool:
    _, results = with_grade_verdicts(review(draw, entries=ENTRIES))
    assert len(results) == len(ENTRIES)
    return any(result.verdict == "REGRESSED" for result in results)


# Each with its target, and 1 if that is a ceiling or -1 if a floor.
QUESTIONS: dict[str, tuple[Callable[[random.Random], bool], float, int]] = {
    "A habit that falls from 0.9 to 0.2 is beyond chance": (finds_the_drop, 0.8, -1),
    "No change, and a row is beyond chance": (has_a_false_row, 0.05, 1),
    "No change, and one of 15 suite-wide entries is REGRESSED": (flags_an_entry, 0.1, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=2000)
    reviews, missed = parser.parse_args().reviews, False
    for seed, (question, (happens, target, sign)) in enumerate(QUESTIONS.items()):
        draw = random.Random(seed)
        count = sum(happens(draw) for _ in range(reviews))
        missed |= sign * (count / reviews - target) > ERRORS * sqrt(target * (1 - target) / reviews)
        bound = "at most" if sign > 0 else "at least"
        print(f"{question}: {count} of {reviews}, {count / reviews:.1%} ({bound} {target:.0%})", flush=True)
    if missed:
        sys.exit("A rate misses its target by more than chance explains.")


if __name__ == "__main__":
    main()
