"""Decides whether a report lets the merge go ahead. The commit status and the exit code both follow it."""

from __future__ import annotations

from typing import Literal

from rerunner.forges.forge import PullRequest
from rerunner.report.record import Report

# draft: its runs come once it is ready. needs-approval: a maintainer must start the runs.
Gate = Literal["open", "blocked", "interrupted", "draft", "needs-approval", "runs-missing"]


def gate_for(pull_request: PullRequest | None, report: Report) -> Gate:
    """Returns "open" if the merge may go ahead, or else what holds it."""
    if report.outcome == "blocked":
        return "blocked"
    if pull_request and pull_request.trust == "fork" and report.untested:
        return "needs-approval"
    if report.stop_reason == "interrupted":
        return "interrupted"
    if pull_request is None:
        return "open"
    # Read from the report: a draft may have been marked ready between its shards and their merging.
    if report.untested and not report.runs_due and report.stop_reason is None:
        return "draft"
    # A fork can make its own `setup` fail, so its approval alone must not open the gate.
    if _lacks_runs(report) and (report.runs_required or pull_request.trust == "approved"):
        return "needs-approval" if pull_request.by_dependabot else "runs-missing"
    return "open"


def _lacks_runs(report: Report) -> bool:
    """Whether runs were due and could not start or go on, or a task or trigger lacks a side's runs."""
    stopped = report.untested or report.stop_reason in ("refused", "cannot-run")
    uncompared = any(not (task.base.counted and task.head.counted) for task in report.tasks)
    unknown = any(
        not (each.head.counted and (each.base.counted or trigger.base_lacks_skill))
        for trigger in report.triggers
        for each in trigger.lists
    )
    return report.runs_due and (stopped or uncompared or unknown)
