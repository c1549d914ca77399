"""Whether agents may run in this job. Decided before any image is built or agent installed."""

from __future__ import annotations

from dataclasses import replace

from rerunner import agents
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import CannotRun
from rerunner.forges.forge import Proposal
from rerunner.report.record import Report
from rerunner.review import Preview
from rerunner.runs.records import NO_TASKS


def held_back(first: Preview, proposal: Proposal, inputs: Inputs) -> Report | None:
    """Layer 1's report with the reason that it stands alone, or None if the runs are to go ahead."""
    report, suite = first.report, first.suite
    if not first.calls_for_runs:
        return report
    if proposal.trust == "queue":
        return replace(report, reason="A merge queue gets the checks and no agent runs.")
    if first.suite_error:
        return untested(report, f"The suite is invalid: {first.suite_error}")
    if not suite or not (suite.tasks or suite.judge):
        return replace(report, reason=NO_TASKS)
    if proposal.trust == "fork":
        return untested(
            report,
            "A fork, or an event that anyone can cause, starts no agent. A maintainer can, by hand, "
            f"with `pr` = {proposal.number} and `sha` = `{proposal.head_sha}`.",
        )
    if proposal.is_draft and not inputs.runs_on_drafts:
        return untested(report, "A draft gets the checks only. Mark it ready for review to start the runs.")
    try:
        for name, model in first.built_in_agents.items():
            agents.runner(name).access(inputs.environ, model)
    except CannotRun as missing:
        return untested(report, f"{missing} In CI, keep it as a secret and pass it to this job.")
    return None


def untested(report: Report, reason: str) -> Report:
    return replace(report, untested=True, reason=reason)
