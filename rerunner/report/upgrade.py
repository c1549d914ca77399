"""Fills in the values that a report from before `stop_reason` holds only as sentences."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from rerunner.report.record import Report
from rerunner.runs.records import StopReason

# Those reports' words, which stay as they are when today's change. Other sentences may stand around them.
_STOPS: dict[StopReason, str] = {
    "interrupted": "The review was interrupted.",
    "refused": "the provider refused ",
    "outage": "The provider seems to be down: ",
    "budget": "More runs could pass `max_total_usd`",
}
_DRAFT = "A draft gets the checks only."
_FORK = "A fork, or an event that anyone can cause, starts no agent."
_MISSING_COMMAND = "exited with 127"


def upgraded(report: Report, stored_fields: Collection[str]) -> Report:
    if "stop_reason" in stored_fields:
        return report
    reason = report.reason or ""
    stop = next((value for value, words in _STOPS.items() if words in reason), None)
    never_started = report.untested and not report.tasks and not reason.startswith((_DRAFT, _FORK))
    if not stop and (never_started or (report.shard and report.shard.refused)):
        stop = "cannot-run"
    held_back = report.untested and not reason.startswith(_DRAFT)
    return replace(
        report,
        stop_reason=stop,
        runs_due=bool(stop or held_back or report.tasks or report.plan),
        command_missing=_MISSING_COMMAND in reason,
    )
