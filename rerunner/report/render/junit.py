"""The report as JUnit XML: a case for each finding, task, trigger list and suite-wide expectation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from rerunner.common.text import printable
from rerunner.report import grades
from rerunner.report.grades import Graded
from rerunner.report.headline import headline
from rerunner.report.record import Report
from rerunner.report.sections import triggers
from rerunner.report.sections.findings import finding_line, place
from rerunner.report.sections.tasks import has_regression, task_notes
from rerunner.report.setups import reworded
from rerunner.report.unsettled import task_doubt
from rerunner.report.wording import p_value, score
from rerunner.runs.records import TaskResult


class _Case(NamedTuple):
    group: str
    name: str
    # "failure", "skipped", or None for a pass.
    result: str | None
    message: str


def render(report: Report) -> str:
    cases = [case._replace(message=reworded(case.message, report.setups)) for case in _cases(report)]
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
    yield from (_task_case(report, task) for task in report.tasks)
    yield from map(_trigger_case, triggers.lists_of(report.triggers))
    for grade in report.expectations:
        unsettled = grade.verdict == "INCONCLUSIVE" or grades.seldom_holds(grade)
        yield _Case(
            f"expectations.{grade.agent}",
            grade.name,
            "failure" if grade.verdict == "REGRESSED" else "skipped" if unsettled else None,
            _grade_message(report, Graded(grade)),
        )


def _trigger_case(each: triggers.PromptList) -> _Case:
    unsettled = each.verdict == "INCONCLUSIVE" or each.trigger.not_offered or triggers.doubt(each)
    return _Case(
        f"triggers.{each.trigger.agent}",
        f"{each.trigger.skill} {each.result.name}",
        "failure" if each.verdict == "REGRESSED" else "skipped" if unsettled else None,
        ". ".join([f"{each.verdict} {each.counts} {p_value(each.result)}".strip(), *triggers.notes(each)]),
    )


def _task_case(report: Report, task: TaskResult) -> _Case:
    counts = f"{task.verdict} {score(task.base)} v {score(task.head)} {p_value(task)}".strip()
    own = (
        f"{grade.name}: {_grade_message(report, Graded(grade, task))}" for grade in grades.own_grades(task)
    )
    # A watched task's verdict is INCONCLUSIVE too: it neither passes nor fails.
    unsettled = (
        task.verdict == "INCONCLUSIVE" or task_doubt(task) or any(run.not_offered for run in task.runs)
    )
    return _Case(
        f"tasks.{task.agent}",
        task.id,
        "failure" if has_regression(task) else "skipped" if unsettled else None,
        ". ".join(["watched, with no pass rate" if task.watched else counts, *task_notes(task), *own]),
    )


def _grade_message(report: Report, each: Graded) -> str:
    grade = each.grade
    counts = f"{grades.verdict_word(grade)} {score(grade.base)} v {score(grade.head)} {grades.trust(grade)}"
    return ". ".join(filter(None, (counts.strip(), grade.why_unknown, grades.failure(report, each))))


def _text(words: str) -> str:
    """XML cannot hold the last two code points of the first plane either."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(words))
