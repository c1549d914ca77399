"""Layer 2 from end to end: plan, prepare, run, judge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.checks.layer import ContextReview
from rerunner.errors import CannotRun
from rerunner.masking import mask
from rerunner.repo.sides import Sides
from rerunner.runs import loading_rules, plan, players, tally
from rerunner.runs.attempt import Checked
from rerunner.runs.bench import Equipment
from rerunner.runs.flight import Order
from rerunner.runs.keeping import masked
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Comparison
from rerunner.runs.preparation import missing_command
from rerunner.runs.processes import Cancelled
from rerunner.runs.records import INTERRUPTED, NO_TASKS, RunsResult
from rerunner.runs.scheduler import Ledger
from rerunner.runs.server_tools import with_server_tools
from rerunner.runs.stage import open_stage
from rerunner.runs.subject import Subject
from rerunner.suite.records import SUITE_FILE, Suite, Task


def review_runs(
    sides: Sides, suite: Suite | None, context: ContextReview, agents: Sequence[str], options: RunOptions
) -> RunsResult:
    tasks = plan.chosen_tasks(suite or Suite(SUITE_FILE), options.task_ids, options.runs)
    if not suite or not tasks:
        return RunsResult(reason=NO_TASKS)
    if not context.calls_for_runs:
        return RunsResult()
    try:
        return _run(
            Subject(sides, suite, suite.running(agents), context.changes, context.relevant), tasks, options
        )
    except CannotRun as obstacle:
        return RunsResult(reason=str(obstacle), untested=True, refused=True)


def _run(subject: Subject, tasks: Sequence[Task], options: RunOptions) -> RunsResult:
    team = [players.ready(name, subject, options) for name in subject.agents]
    pairs = [(task, player) for task in tasks for player in team]
    wanted = [(t, p) for t, p in pairs if t.id in options.task_ids or plan.reaches(subject, t, p.loads_like)]
    if not wanted:
        return RunsResult(reason="The change reaches no task's `paths`.")
    comparisons = list(plan.comparisons(subject, wanted))
    arms = [arm for comparison in comparisons for arm in comparison.arms]
    with open_stage(subject, team, options) as stage:
        try:
            stage.preparation.build(arms)
            stage.preparation.smoke_test(arms)
            trials = stage.preparation.try_checks([comparison.head for comparison in comparisons])
            changes = with_server_tools(stage, options, comparisons)
        except Cancelled:
            return RunsResult(state="partial", reason=INTERRUPTED)
        scheduler = stage.scheduler(options, subject.suite.max_total_usd)
        scheduler.run(_orders([c for c in comparisons if not _not_run(c, trials)]))
    result = _judged(
        replace(subject, changes=changes), options, comparisons, trials, scheduler.ledger, stage.equipment
    )
    left_out = dict.fromkeys(task.id for task, player in pairs if (task, player) not in wanted)
    unreached = (f"`{name}` was not run: the change does not reach its `paths`." for name in left_out)
    return replace(result, notes=(*result.notes, *unreached))


def _orders(comparisons: Sequence[Comparison]) -> list[Order]:
    """Round by round and side by side, so that drift in the provider, or a stop, falls on all alike."""
    rounds = range(1, max((comparison.head.task.runs for comparison in comparisons), default=0) + 1)
    return [
        Order(arm, number)
        for number in rounds
        for c in comparisons
        for arm in c.arms
        if number <= arm.task.runs
    ]


def _not_run(comparison: Comparison, trials: Mapping[str, Checked]) -> str | None:
    task = comparison.head.task
    name = missing_command(task, trials[task.id])
    return f"its check's command is missing: `{name}`" if name else None


def _judged(
    subject: Subject,
    options: RunOptions,
    comparisons: Sequence[Comparison],
    trials: Mapping[str, Checked],
    ledger: Ledger,
    equipment: Equipment,
) -> RunsResult:
    results, findings, notes = [], list[Finding](), list(ledger.warnings)
    for comparison in comparisons:
        runs = [
            run for arm in comparison.arms for run in sorted(ledger.runs[arm], key=lambda run: run.number)
        ]
        trial = trials[comparison.head.task.id]
        result = tally.task_result(subject, comparison, runs, trial, _not_run(comparison, trials))
        results.append(replace(result, runs=tuple(masked(run, equipment.secrets) for run in runs)))
        findings += loading_rules.findings(subject, comparison.head, runs)
        notes += tally.notes(subject, comparison, result, trial)
    unset = [
        name for name in (*subject.suite.pass_env, *subject.suite.setup_env) if name not in options.environ
    ]
    notes += [f"The suite passes `{name}`, which is not set." for name in unset]
    state, reason = tally.state(results, ledger.stopped, options.site.interrupted)
    ran = any(result.runs for result in results)
    return RunsResult(
        state=state,
        reason=reason and mask(reason, equipment.secrets),
        untested=not any(run.counted for result in results for run in result.runs),
        refused=ledger.refused,
        changes=subject.changes,
        tasks=tuple(results),
        findings=tuple(findings),
        notes=tuple(dict.fromkeys([*notes, *tally.cost_notes(results, subject.suite.custom_agents)])),
        agents=tuple(
            {c.head.player.name: tally.agent_used(c, bool(options.script)) for c in comparisons}.values()
        ),
        isolation=equipment.sandbox.name,
        cost_usd=(None if ran else 0.0) if ledger.cost_usd is None else round(ledger.cost_usd, 6),
    )
