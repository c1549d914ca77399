"""The words for findings. `Backticks` mark names."""

from __future__ import annotations

from rerunner.checks.finding import Finding
from rerunner.common.text import printable
from rerunner.report.record import Report


def check(report: Report, finding: Finding) -> str:
    return (
        f"{finding.check} ({finding.agent})"
        if finding.agent and len(report.covered_agents) > 1
        else finding.check
    )


def finding_groups(report: Report) -> tuple[list[Finding], list[Finding]]:
    """Those to act on, blocking ones first; and those that are only listed, because base has them too."""
    ranked = sorted(report.findings, key=lambda finding: not finding.blocking)
    return [f for f in ranked if f.new or f.blocking], [f for f in ranked if not (f.new or f.blocking)]


def severity(finding: Finding) -> str:
    if finding.blocking:
        return "blocks"
    if finding.waived:
        return "waived"
    return "warning" if finding.new else "already on base"


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def finding_line(finding: Finding) -> str:
    return printable(f"{finding.message} {finding.fix}" if finding.fix else finding.message)
