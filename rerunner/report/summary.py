"""The headline that leads every report, and its icon. They claim only what the review saw."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from rerunner.checks.finding import Finding
from rerunner.common.text import as_clause, plural
from rerunner.report import insight_wording, plan_wording, unsettled
from rerunner.report.finding_wording import place
from rerunner.report.record import Report
from rerunner.report.task_wording import score, task_clauses
from rerunner.report.wording import alerts
from rerunner.runs.records import TaskResult

SCRIPTED = "The model is scripted: the agent, its tools and the checks are real, and nothing was spent."
Tone = Literal["bad", "warn", "unsettled", "good"]
ICONS: dict[Tone, str] = {"bad": "⛔", "warn": "⚠️", "unsettled": "❔", "good": "✅"}


def headline(report: Report) -> str:
    """Plain text, in which `backticks` mark names."""
    sentence = "; ".join(_clauses(report))
    return f"{sentence[0].upper()}{sentence[1:]}."


def tone(report: Report) -> Tone:
    if report.outcome == "blocked":
        return "bad"
    if any(_drops(report)):
        return "warn"
    return "unsettled" if unsettled.reasons(report) else "good"


def title(report: Report) -> str:
    """A word or two for the top of the page."""
    if report.outcome != "passed":
        return report.outcome.capitalize()
    if report.untested:
        return "The agent was not tested"
    passed = "Passed, but needs a look" if alerts(report) else "Passed"
    return {"warn": "Regression found", "unsettled": "Not settled"}.get(tone(report), passed)


def _clauses(report: Report) -> Iterator[str]:
    if report.outcome == "skipped":
        yield unsettled.because("skipped", report.reason or "nothing relevant changed")
        return
    blockers = [finding for finding in report.findings if finding.blocking]
    certain = [*([_blocked(blockers)] if blockers else []), *_drops(report)]
    doubts = unsettled.reasons(report)
    # These two already say that nothing was run.
    says_so = report.plan or (report.untested and report.stop_reason != "interrupted")
    if doubts and not certain and not says_so:
        doubts[0] = f"not settled: {doubts[0]}"
    yield from (*certain, *doubts)
    if report.plan:
        yield plan_wording.clause(report.plan)
    if report.untested and not doubts:
        yield unsettled.because("the agent was not tested", report.reason)
    if says_so and not blockers:
        yield _all_clear(report)
    elif not certain and not doubts:
        yield f"passed: {_all_clear(report)}"
    yield from _remarks(report)
    # A job may still fail for runs that are missing.
    if certain and not (blockers or doubts or report.runs_required):
        yield "nothing blocks the merge"


def _blocked(blockers: Sequence[Finding]) -> str:
    first = blockers[0]
    lead = "blocked" if len(blockers) == 1 else f"blocked by {len(blockers)} findings, first"
    fix = f"; {as_clause(first.fix)}" if first.fix else ""
    return f"{lead} at `{place(first)}`: {as_clause(first.message)}{fix}"


def _all_clear(report: Report) -> str:
    ran = [task for task in report.tasks if task.base.counted and task.head.counted]
    runs = sum(task.base.counted + task.head.counted for task in ran)
    found = "no context check blocks"
    if ran:
        found = f"no regression found in {plural(len(ran), 'task')} and {plural(runs, 'run')}"
    warnings = sum(finding.new and not finding.waived for finding in report.findings)
    return f"{found}, with {plural(warnings, 'warning')}" if warnings else found


def _drops(report: Report) -> Iterator[str]:
    """What got worse beyond chance."""
    yield from _moved(report, "REGRESSED")
    if drop := insight_wording.pooled_drop(report):
        yield drop


def _remarks(report: Report) -> Iterator[str]:
    """What the reader should know, though it changes no icon."""
    if report.runs_state == "partial" and not (report.stop_reason or report.untested):
        lost = sum(not run.counted and run.outcome == "errored" for t in report.tasks for run in t.runs)
        if lost:
            yield f"{plural(lost, 'run')} lost to infrastructure"
    yield from _moved(report, "IMPROVED")
    rises = [(task, rise) for task in report.tasks if (rise := insight_wording.rise(report, task))]
    yield from task_clauses(report, rises, "use more per run")
    if report.outcome == "passed":
        near = sum(t.verdict == "INCONCLUSIVE" and not unsettled.task_doubt(t) for t in report.tasks)
        if near:
            yield f"{plural(near, 'task')} inconclusive"
        counted = [run for task in report.tasks for run in task.runs if run.counted]
        if counted and all(run.loaded is None for run in counted):
            yield "the agent does not show what it loaded"
    if report.loosened:
        yield "the change loosens its own review"


def _moved(report: Report, verdict: str) -> list[str]:
    verb = verdict.lower()
    tasks = (task for task in report.tasks if task.verdict == verdict)
    return task_clauses(
        report, [(t, f"{verb} from {score(t.base)} to {score(t.head)}{_cause(t)}") for t in tasks], verb
    )


def _cause(task: TaskResult) -> str:
    causes = " and ".join(f"`{piece.piece}`" for piece in task.root_cause if piece.likely_cause)
    return f" (likely cause: {causes})" if causes else ""
