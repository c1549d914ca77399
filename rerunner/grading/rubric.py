"""The grader for a task's `rubric`. It reads the judgments that are stored with the evidence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rerunner.grading.interface import Grade
from rerunner.suite.records import Task

if TYPE_CHECKING:
    from rerunner.grading.evidence import RunEvidence

_PREFIX = "rubric: "


def grade(task: Task, evidence: RunEvidence) -> Iterator[Grade]:
    judgments = {judgment.statement: judgment for judgment in evidence.judgments}
    for statement in task.rubric:
        if judgment := judgments.get(statement):
            yield Grade(_PREFIX + statement, judgment.holds, judgment.detail)
        else:
            yield Grade(_PREFIX + statement, None, "the run was not judged")


def is_opinion(grade_name: str) -> bool:
    """Whether the grade of this name is a model's opinion, and no measured fact."""
    return grade_name.startswith(_PREFIX)
