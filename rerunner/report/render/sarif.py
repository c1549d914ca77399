"""The findings that are not waived, as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from rerunner.checks.finding import Finding
from rerunner.report.record import Report
from rerunner.report.render.fingerprints import fingerprinted
from rerunner.report.render.json_format import as_json
from rerunner.report.sections.findings import finding_line


def render(report: Report) -> str:
    # GitHub ignores SARIF's `suppressions`, and would open an alert for a waived finding.
    shown = [(finding, mark) for finding, mark in fingerprinted(report.findings) if not finding.waived]
    checks = sorted({finding.check for finding, _ in shown})
    rules = [{"id": check, "shortDescription": {"text": check.replace("-", " ")}} for check in checks]
    run = {
        "tool": {"driver": {"name": "Rerunner", "version": report.rerunner_version, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, fingerprint) for finding, fingerprint in shown],
    }
    return as_json(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    )


def _result(finding: Finding, fingerprint: str) -> dict[str, Any]:
    columns = {"startColumn": finding.column, "endColumn": finding.end_column} if finding.line else {}
    region = {"startLine": finding.line or 1, **{name: value for name, value in columns.items() if value}}
    place = {"artifactLocation": {"uri": quote(finding.path, errors="surrogateescape")}, "region": region}
    # In a SARIF message, brackets make a link.
    text = finding_line(finding).replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": finding.check,
        "level": "error" if finding.blocking else "warning" if finding.new else "note",
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"rerunner/v1": fingerprint},
        "baselineState": "new" if finding.new else "unchanged",
    }
