"""Builds the runs' part of the report from finished runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.common.masking import mask
from rerunner.context.change import NotTested
from rerunner.grading.evidence import ShellCheckResult
from rerunner.runs.cache import copy_cached_files
from rerunner.runs.engine import RunEngine
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Comparison
from rerunner.runs.records import GradeResult, RunsResult, TaskResult
from rerunner.runs.results import hidden_changes, loading_rules, tally
from rerunner.runs.results.run_file import masked
from rerunner.runs.scheduling.scheduler import SchedulerResults
from rerunner.runs.scheduling.sequential import SequentialTest


def summarise(
    engine: RunEngine,
    options: RunOptions,
    results: Mapping[SequentialTest, TaskResult],
    expectations: Sequence[GradeResult],
    trials: Mapping[str, ShellCheckResult],
    log: SchedulerResults,
    spent: float | None,
) -> RunsResult:
    """Gathers the tasks' results, findings, notes and cost into one result."""
    inputs, secrets = engine.inputs, engine.secrets
    findings, notes = list[Finding](), list(log.warnings)
    for test, result in results.items():
        findings += _findings(engine, test, result)
        notes += tally.notes(inputs, test.comparison, result, trials.get(result.id))
    passed = (*inputs.suite.pass_env, *inputs.suite.setup_env)
    notes += [
        f"The suite passes `{name}`, which is not set." for name in passed if name not in options.environ
    ]
    tasks = [_for_report(test, result, options, secrets) for test, result in results.items()]
    runs = [run for task in tasks for run in task.runs]
    state, reason = tally.state(tasks, log.stopped, options.cleanup.interrupted)
    comparisons = [test.comparison for test in results]
    used = {comparison.head.agent.name: comparison for comparison in comparisons}
    return RunsResult(
        state=state,
        reason=reason and mask(reason, secrets),
        stop_reason=log.stop_reason,
        untested=not any(run.counted for run in runs if run.side == "head" or not run.cached),
        refused=log.refused,
        changes=inputs.changes,
        tasks=tuple(tasks),
        expectations=tuple(expectations),
        findings=tuple(findings),
        not_tested=(*hidden_changes.not_tested(inputs, comparisons), *_withheld(comparisons)),
        notes=tuple(dict.fromkeys([*notes, *tally.cost_notes(tasks, inputs.suite.custom_agents)])),
        agents=tuple(
            tally.agent_used(each, bool(options.script), inputs.suite.permissions) for each in used.values()
        ),
        isolation=engine.worker_config.sandbox.name,
        cost_usd=round(spent, 6) if spent is not None else 0.0 if all(run.cached for run in runs) else None,
    )


def _withheld(comparisons: Sequence[Comparison]) -> list[NotTested]:
    """Lists the changed files that no task was given, because they hold each one's solution."""
    paths = frozenset.intersection(*(comparison.withheld for comparison in comparisons))
    why = "it holds the solution of every task that ran"
    return [NotTested(path, why, "Add a task that starts from today's code.") for path in sorted(paths)]


def _findings(engine: RunEngine, test: SequentialTest, result: TaskResult) -> list[Finding]:
    """Checks one task's loading rules. A missing file does not block on another review's base runs."""
    found = list(loading_rules.findings(engine.inputs, test.comparison.head, result.runs))
    if test.rests_on_earlier_base():
        # The review was stopped before base could be run afresh.
        return [replace(f, blocking=False) if f.check == loading_rules.EXPECTED else f for f in found]
    return found


def _for_report(
    test: SequentialTest, result: TaskResult, options: RunOptions, secrets: Sequence[str]
) -> TaskResult:
    """Prepares a task's runs for the report: masks fresh ones, and copies the files of cached ones."""
    folders = {arm.side: arm.folder for arm in test.comparison.arms}
    runs = [
        copy_cached_files(run, options.out, f"{folders[run.side]}-cached-{place}")
        if run.cached
        else masked(run, secrets)
        for place, run in enumerate(result.runs, 1)
    ]
    return replace(result, runs=tuple(runs))
