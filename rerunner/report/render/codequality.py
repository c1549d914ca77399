"""The findings as a GitLab Code Quality report."""

from __future__ import annotations

from rerunner.report.record import Report
from rerunner.report.render.fingerprints import fingerprinted
from rerunner.report.render.json_format import as_json
from rerunner.report.sections.findings import finding_line


def render(report: Report) -> str:
    return as_json(
        [
            {
                "description": finding_line(finding),
                "check_name": finding.check,
                "fingerprint": fingerprint,
                "severity": "blocker" if finding.blocking else "minor" if finding.new else "info",
                "location": {"path": finding.path, "lines": {"begin": finding.line or 1}},
            }
            for finding, fingerprint in fingerprinted(report.findings)
        ]
    )
