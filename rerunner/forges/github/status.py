"""What the commit status says."""

from __future__ import annotations

import re

from rerunner.common.masking import mask
from rerunner.common.text import printable
from rerunner.forges.forge import Proposal
from rerunner.report.record import Report
from rerunner.report.summary import headline
from rerunner.runs.records import INTERRUPTED

CONTEXT = "rerunner"
_LONGEST = 140


def waits_for_maintainer(proposal: Proposal, report: Report) -> bool:
    """Then no status is set: a required one holds the merge, and one from an approved run is kept."""
    return proposal.trust == "fork" and report.outcome == "passed" and report.untested


def state(report: Report) -> str:
    if report.outcome == "blocked":
        return "failure"
    # Cancelling a job must not be a way to a green status.
    return "error" if report.reason == INTERRUPTED else "success"


def description(report: Report) -> str:
    return headline(report).replace("`", "")


def fit(text: str, token: str) -> str:
    """GitHub refuses a longer description, or one with a character of four bytes."""
    line = re.sub("[\U00010000-\U0010ffff]", "?", printable(mask(text, [token])))
    return line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…"
