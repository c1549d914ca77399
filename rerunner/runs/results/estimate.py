"""What a review would run and spend, for `--dry-run`."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from rerunner.common.text import plural
from rerunner.runs.records import Planned, RunsResult
from rerunner.runs.scheduling.sequential import SequentialTest


def dry_run(tests: Sequence[SequentialTest], cap_usd: float | None, root_cause: bool) -> RunsResult:
    """Builds the result of `--dry-run`: the runs that a review would make, and their cost."""
    plan = tuple(map(_planned, tests))
    notes = ["The most is each run's `max_budget_usd`. The least is priced from cached runs, if any."]
    if cap_usd is not None:
        notes.append(f"`max_total_usd` stops the review at ${cap_usd:,.2f}.")
    if root_cause:
        notes.append("Each task that regresses adds the runs of its root-cause search.")
    most = plural(sum(row.most_runs for row in plan), "run")
    return RunsResult(reason=f"This is a dry run, of at most {most}.", plan=plan, notes=tuple(notes))


def _planned(test: SequentialTest) -> Planned:
    """Estimates the fewest and the most runs of one comparison, and their cost."""
    arm, least = test.comparison.head, len(test.next_orders())
    own = [
        run for side in ("base", "head") for run in test.cache.own(side).values() if run.number <= test.most
    ]
    cached = [*own, *test.cache.earlier_base()[: test.most]]
    most = 2 * test.most - len(own) if least else 0
    costs = [run.cost_usd for run in cached if run.cost_usd is not None]
    return Planned(
        task=arm.task.id,
        agent=arm.agent.name,
        least_runs=least,
        most_runs=most,
        cached_runs=len(cached),
        least_usd=round(least * fmean(costs), 6) if costs else 0.0,
        most_usd=round(most * arm.task.max_budget_usd, 6),
    )
