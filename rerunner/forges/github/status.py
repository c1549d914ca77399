"""What the commit status says."""

from __future__ import annotations

import re

from rerunner.common.masking import mask
from rerunner.common.text import printable
from rerunner.forges.gate import Gate
from rerunner.report.headline import headline
from rerunner.report.record import Report

CONTEXT = "rerunner"
_LONGEST = 140
STATES: dict[Gate, str] = {
    "open": "success",
    "blocked": "failure",
    "interrupted": "error",
    # Green would outlive the draft, from "ready for review" until the next job has a status to post.
    "draft": "pending",
    "needs-approval": "error",
    "runs-missing": "error",
}


def description(gate: Gate, report: Report) -> str:
    if gate in ("open", "blocked"):
        return headline(report).replace("`", "")
    if gate == "interrupted":
        return "Not settled: the review was interrupted."
    lead = "The agent was not tested." if gate == "draft" else "Not tested, and runs are required."
    return f"{lead} {report.reason or ''}".rstrip().replace("`", "")


def fit(text: str, token: str) -> str:
    """GitHub refuses a longer description, or one with a character of four bytes."""
    line = re.sub("[\U00010000-\U0010ffff]", "?", printable(mask(text, [token])))
    return line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…"
