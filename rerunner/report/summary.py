"""The sentence that leads every report: what happened, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from rerunner.checks.finding import Finding
from rerunner.common.text import plural
from rerunner.report import insight_wording, plan_wording
from rerunner.report.finding_wording import place
from rerunner.report.record import Report
from rerunner.report.task_wording import score, task_name
from rerunner.report.wording import alerts
from rerunner.runs.records import TaskResult

SCRIPTED = "The model is scripted: the agent, its tools and the checks are real, and nothing was spent."
# A headline that lists more tasks than this is no longer read.
_MOST_NAMED = 3


def headline(report: Report) -> str:
    """Plain text, in which `backticks` mark names."""
    sentence = "; ".join(_clauses(report))
    return f"{sentence[0].upper()}{sentence[1:]}."


def tone(report: Report) -> Literal["bad", "warn", "good"]:
    return "bad" if report.outcome == "blocked" else "warn" if needs_attention(report) else "good"


def title(report: Report) -> str:
    """A word or two for the top of the page. A bare "Passed" is kept for a review with nothing to add."""
    if report.outcome != "passed":
        return report.outcome.capitalize()
    if report.untested:
        return "The agent was not tested"
    return "Passed, but needs a look" if needs_attention(report) else "Passed"


def needs_attention(report: Report) -> bool:
    """Whether a review that does not block still has something that its reader must not miss."""
    doubtful = any(t.verdict == "REGRESSED" or t.tested_nothing or t.not_run for t in report.tasks)
    incomplete = report.untested or report.runs_state == "partial"
    return doubtful or incomplete or bool(alerts(report) or insight_wording.pooled_drop(report))


def _clauses(report: Report) -> Iterator[str]:
    if report.outcome == "skipped":
        yield f"skipped: {_clause(report.reason or 'nothing relevant changed')}"
        return
    if report.plan:
        yield "dry run: nothing was run"
        yield plan_wording.clause(report.plan)
    if report.untested:
        yield _because("the agent was not tested", report.reason)
    blockers = [finding for finding in report.findings if finding.blocking]
    results = list(_results(report))
    if blockers:
        yield _blocked(blockers)
    elif report.untested or (results and needs_attention(report)):
        yield "nothing blocks the merge"
    elif report.plan:
        yield _all_clear(report)
    else:
        yield f"passed: {_all_clear(report)}"
    yield from results
    if report.loosened:
        yield "the change loosens its own review"


def _blocked(blockers: Sequence[Finding]) -> str:
    first = blockers[0]
    lead = "blocked" if len(blockers) == 1 else f"blocked by {len(blockers)} findings, first"
    fix = f"; {_clause(first.fix)}" if first.fix else ""
    return f"{lead} at `{place(first)}`: {_clause(first.message)}{fix}"


def _all_clear(report: Report) -> str:
    ran = [task for task in report.tasks if task.runs]
    found = f"no regression found in {plural(len(ran), 'task')}" if ran else "no context check blocks"
    warnings = sum(finding.new and not finding.waived for finding in report.findings)
    return f"{found}, with {plural(warnings, 'warning')}" if warnings else found


def _results(report: Report) -> Iterator[str]:
    def named(tasks: Sequence[TaskResult], phrases: Sequence[str], rest: str) -> Iterator[str]:
        for task, phrase in zip(tasks[:_MOST_NAMED], phrases, strict=False):
            yield f"`{task_name(report, task)}` {phrase}"
        if len(tasks) > _MOST_NAMED:
            yield f"{len(tasks) - _MOST_NAMED} more {rest}"

    def moved(verdict: str) -> Iterator[str]:
        tasks = [task for task in report.tasks if task.verdict == verdict]
        verb = verdict.lower()
        phrases = [f"{verb} from {score(t.base)} to {score(t.head)}{_cause(t)}" for t in tasks]
        return named(tasks, phrases, verb)

    yield from moved("REGRESSED")
    if drop := insight_wording.pooled_drop(report):
        yield drop
    hollow = [task for task in report.tasks if task.tested_nothing]
    yield from named(hollow, [f"tested nothing ({t.tested_nothing})" for t in hollow], "tested nothing")
    if not report.untested:
        unrun = [task for task in report.tasks if task.not_run]
        yield from named(unrun, [f"was not run ({t.not_run})" for t in unrun], "not run")
        if report.runs_state == "partial":
            yield _because("the runs are partial", report.reason)
    yield from moved("IMPROVED")
    rises = [(task, rise) for task in report.tasks if (rise := insight_wording.rise(report, task))]
    yield from named([task for task, _ in rises], [rise for _, rise in rises], "use more per run")
    unsettled = sum(t.verdict == "INCONCLUSIVE" and not t.not_run and bool(t.runs) for t in report.tasks)
    if unsettled and report.outcome == "passed":
        yield f"{plural(unsettled, 'task')} inconclusive"


def _cause(task: TaskResult) -> str:
    causes = " and ".join(f"`{piece.piece}`" for piece in task.root_cause if piece.likely_cause)
    return f" (likely cause: {causes})" if causes else ""


def _because(fact: str, reason: str | None) -> str:
    return f"{fact}: {_clause(reason)}" if reason else fact


def _clause(sentence: str) -> str:
    """A sentence made fit to stand inside another. A name (README, Code Quality) keeps its capital."""
    words = sentence.strip().removesuffix(".").split() or [""]
    second_is_plain = len(words) < 2 or not words[1].istitle()
    if words[0].isalpha() and words[0].istitle() and second_is_plain:
        words[0] = words[0].lower()
    return " ".join(words)
