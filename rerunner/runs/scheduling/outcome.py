"""Turns a finished attempt into a `Run`: grades its evidence, unless infrastructure failed it."""

from __future__ import annotations

import time
from dataclasses import replace

from rerunner.agents.observation import Observation
from rerunner.gateway.failures import cause_of
from rerunner.grading.evidence import RunEvidence, ShellCheckResult
from rerunner.proof.triage import FULL_DISK, infrastructure_pattern
from rerunner.runs.grading import graded
from rerunner.runs.records import Run
from rerunner.runs.scheduling.attempt import Attempt
from rerunner.runs.worker.loop import JobDone, JobFailed


def conclude(attempt: Attempt, ended: JobDone | JobFailed) -> Run:
    """A run that infrastructure failed does not count, and is worth another attempt."""
    pending = attempt.pending
    seen = attempt.observation or Observation("crashed")
    evidence: RunEvidence | None = ended.result if isinstance(ended, JobDone) else None
    checked = evidence.check if evidence else None
    fault = ended.cause if isinstance(ended, JobFailed) else _infrastructure(attempt, seen, checked)
    costs = [cost for cost in (pending.spent_usd, attempt.cost_usd) if cost is not None]
    run = Run(
        side=pending.arm.side,
        outcome="errored",
        counted=not fault,
        stopped_by=seen.stopped_by,
        loaded=seen.loaded,
        tools=seen.tools,
        calls=seen.calls,
        turns=seen.turns,
        tokens=seen.tokens,
        cost_usd=round(sum(costs), 6) if costs else None,
        number=pending.number,
        attempts=pending.attempt,
        touched=seen.touched,
        opened=seen.opened,
        glimpsed=seen.glimpsed,
        models=seen.models,
        mcp_servers=seen.mcp_servers,
        denied_tools=seen.denied_tools,
        denials=seen.denials,
        failed_hooks=seen.failed_hooks,
        not_offered=attempt.not_offered,
        skill_offered=attempt.skill_offered,
        duration_s=round(time.monotonic() - attempt.started, 2),
        check_exit_code=checked.exit_code if checked else None,
        error=fault or seen.error,
        files=pending.folder if attempt.observation else None,
    )
    if fault or not evidence:
        return run
    run = graded(run, evidence, pending.arm.task, pending.arm.suite_entries)
    if checked and checked.exit_code != 0 and run.outcome == "failed":
        return replace(run, signature=infrastructure_pattern(checked.last_lines))
    return run


def _infrastructure(attempt: Attempt, seen: Observation, checked: ShellCheckResult | None) -> str | None:
    """What failed that was not the agent's doing, if anything did."""
    error = seen.error or ""
    if seen.ending in ("provider", "refused", "rejected"):
        return error or "the provider failed"
    if seen.ending == "crashed":
        # Without a gateway to tell us, the agent's last words are all we have.
        pattern = infrastructure_pattern(error)
        blames_provider = pattern or cause_of(None, error) == "account"
        return error if pattern == FULL_DISK or (blames_provider and attempt.usage() is None) else None
    # A test that times out, or that names the network, has still failed.
    failed = checked.last_lines.split("\n") if checked and checked.exit_code != 0 else []
    return "the disk was full during the check" if FULL_DISK in map(infrastructure_pattern, failed) else None
