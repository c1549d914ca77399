"""Whether agents may run in this job. Decided before any image is built or agent installed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from rerunner import agents
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import CannotRun
from rerunner.forges.forge import PullRequest
from rerunner.report.record import Report
from rerunner.review import Preview
from rerunner.runs.judging.access import NoJudgeForCases, judge_access
from rerunner.runs.records import NO_TASKS
from rerunner.runs.trigger_plan import why_nothing_is_due
from rerunner.suite.records import Suite


def held_back(
    preview: Preview, pull_request: PullRequest, inputs: Inputs, draft_advice: str
) -> Report | None:
    """Returns the checks' report with the reason that no agent runs, or None if the runs are to go ahead."""
    report, suite = preview.report, preview.suite
    if not preview.calls_for_runs:
        return report
    if pull_request.trust == "queue":
        return replace(report, reason="A merge queue gets the checks and no agent runs.")
    postponed = pull_request.is_draft and not inputs.runs_on_drafts
    if preview.suite_error:
        invalid = obstructed(preview, f"The suite is invalid: {preview.suite_error}")
        return replace(invalid, runs_due=not postponed)
    # Emptying the suite must not spare a fork its approval.
    emptied = pull_request.trust == "fork" and _has_work(preview.base_suite) and not _has_work(suite)
    if not emptied and not _has_work(suite):
        return replace(report, reason=NO_TASKS)
    if suite and not emptied and not (preview.reaches_a_task or suite.judge):
        return replace(report, reason=why_nothing_is_due(suite), notes=(*report.notes, *preview.unreached))
    if pull_request.trust == "fork":
        reason = (
            "A fork, or an event that anyone can cause, starts no agent. A maintainer can, by hand, "
            f"with `pr` = {pull_request.number} and `sha` = `{pull_request.head_sha}`."
        )
        due = (preview.reaches_a_task or emptied) and not postponed
        return replace(report, untested=True, runs_due=due, reason=reason)
    if postponed:
        return replace(report, untested=True, reason=f"A draft gets the checks only. {draft_advice}")
    try:
        for name, model in preview.built_in_agents.items():
            agents.runner(name).access(inputs.environ, model)
        if suite and preview.reaches_a_task:
            # The runs name those cases, and go on with the rest.
            with suppress(NoJudgeForCases):
                judge_access(suite, suite.tasks, inputs.environ)
    except CannotRun as missing:
        return obstructed(preview, f"{missing} In CI, keep it as a secret and pass it to this job.")
    return None


def obstructed(preview: Preview, reason: str) -> Report:
    """Returns the checks' report, marked as one whose runs could not start."""
    return replace(
        preview.report,
        untested=True,
        runs_due=preview.reaches_a_task,
        stop_reason="cannot-run",
        reason=reason,
    )


def requires_runs(preview: Preview, inputs: Inputs) -> bool:
    """Whether the merge must wait for agent runs.

    Base's suite counts too, so that a pull request cannot turn the rule off for itself.
    """
    return inputs.require_runs or any(
        suite.require_runs for suite in (preview.suite, preview.base_suite) if suite
    )


def _has_work(suite: Suite | None) -> bool:
    return bool(suite and (suite.has_runs or suite.judge))
