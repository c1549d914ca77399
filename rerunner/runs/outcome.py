"""From what happened in an attempt to a run's outcome."""

from __future__ import annotations

import re
import time

from rerunner.agents.observation import Observation
from rerunner.runs.attempt import Checked
from rerunner.runs.flight import Flight
from rerunner.runs.records import Outcome, Run
from rerunner.runs.worker import Done, Fault

_FULL_DISK = re.compile(r"No space left on device|\bENOSPC\b|Disk quota exceeded")
# A custom agent has no gateway to tell us, so its last words are all we have.
_PROVIDER_TROUBLE = re.compile(
    r"(?:http|status|code|error)\W{0,3}(?:429|5\d\d)\b|too many requests"
    r"|\brate.limit|usage limit|\boverloaded|service unavailable|bad gateway|gateway timeout"
    r"|\bE(?:CONNRESET|TIMEDOUT|AI_AGAIN)\b|connection reset|socket hang up",
    re.IGNORECASE,
)


def conclude(flight: Flight, ended: Done | Fault) -> Run:
    """A run that does not count is one that infrastructure failed, and is worth another attempt."""
    order = flight.order
    seen = flight.observation or Observation("crashed")
    checked: Checked | None = ended.result if isinstance(ended, Done) else None
    fault = ended.cause if isinstance(ended, Fault) else _infrastructure(flight, seen, checked)
    outcome: Outcome = "errored" if fault or not checked or seen.ending == "crashed" else "failed"
    if outcome == "failed" and checked and checked.exit_code == 0:
        outcome = "passed"
    costs = [cost for cost in (order.spent_usd, seen.cost_usd) if cost is not None]
    return Run(
        side=order.arm.side,
        outcome=outcome,
        counted=not fault,
        stopped_by=seen.stopped_by,
        loaded=seen.loaded,
        tools=seen.tools,
        turns=seen.turns,
        tokens=seen.tokens,
        cost_usd=round(sum(costs), 6) if costs else None,
        number=order.number,
        attempts=order.attempt,
        touched=seen.touched,
        opened=seen.opened,
        models=seen.models,
        mcp_servers=seen.mcp_servers,
        denied_tools=seen.denied_tools,
        duration_s=round(time.monotonic() - flight.started, 2),
        check_exit_code=checked.exit_code if checked else None,
        error=fault or seen.error,
        files=order.folder if flight.observation else None,
    )


def _infrastructure(flight: Flight, seen: Observation, checked: Checked | None) -> str | None:
    error = seen.error or ""
    if seen.ending in ("provider", "refused"):
        return error or "the provider failed"
    if seen.ending == "crashed":
        custom = flight.order.arm.player.runner is None
        return error if _FULL_DISK.search(error) or (custom and _PROVIDER_TROUBLE.search(error)) else None
    if checked and checked.exit_code != 0 and _FULL_DISK.search(checked.last_lines):
        return "the disk was full during the check"
    return None
