"""The report as JUnit XML: a case for each finding and for each task."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from rerunner.common.text import printable
from rerunner.report.headline import headline
from rerunner.report.record import Report
from rerunner.report.sections.findings import finding_line, place
from rerunner.report.sections.tasks import task_notes
from rerunner.report.unsettled import task_doubt
from rerunner.report.wording import p_value, score


class _Case(NamedTuple):
    group: str
    name: str
    # "failure", "skipped", or None for a pass.
    result: str | None
    message: str


def render(report: Report) -> str:
    cases = list(_cases(report))
    results = Counter(case.result for case in cases)
    counts = {"tests": len(cases), "failures": results["failure"], "errors": 0, "skipped": results["skipped"]}
    attributes = {"name": "rerunner", **{name: str(count) for name, count in counts.items()}}
    root = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    seen: Counter[tuple[str, str]] = Counter()
    for group, name, result, message in cases:
        # GitLab shows only one of several cases with the same name.
        seen[group, name] += 1
        unique = f"{name} ({seen[group, name]})" if seen[group, name] > 1 else name
        case = ElementTree.SubElement(suite, "testcase", classname=_text(group), name=_text(unique))
        detail = ElementTree.SubElement(
            case, result or "system-out", {"message": _text(message)} if result else {}
        )
        detail.text = _text(message)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _cases(report: Report) -> Iterator[_Case]:
    if not any(finding.blocking for finding in report.findings):
        yield _Case("checks", "context", "skipped" if report.outcome == "skipped" else None, headline(report))
    for finding in report.findings:
        result = "failure" if finding.blocking else "skipped"
        yield _Case(
            f"checks.{finding.check}",
            place(finding),
            result,
            finding_line(finding),
        )
    for task in report.tasks:
        scores = f"{score(task.base)} v {score(task.head)}"
        counts = f"{task.verdict} {scores} {p_value(task)}"
        unsettled = task.verdict == "INCONCLUSIVE" or task_doubt(task)
        outcome = "failure" if task.verdict == "REGRESSED" else "skipped" if unsettled else None
        yield _Case(
            f"tasks.{task.agent}",
            task.id,
            outcome,
            ". ".join([counts.strip(), *task_notes(task)]),
        )


def _text(words: str) -> str:
    """XML cannot hold the last two code points of the first plane either."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(words))
