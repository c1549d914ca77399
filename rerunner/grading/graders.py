"""The table of graders, and the rule that turns their grades into a run's outcome."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from rerunner.grading import shell_check
from rerunner.grading.evidence import GRADED_ENDINGS, RunEvidence
from rerunner.grading.interface import Grade, Grader
from rerunner.suite.records import Task

GRADERS: tuple[Grader, ...] = (shell_check.grade,)


def grade_run(task: Task, evidence: RunEvidence) -> tuple[Grade, ...]:
    return tuple(grade for grader in GRADERS for grade in grader(task, evidence))


def outcome_of(evidence: RunEvidence, grades: Sequence[Grade]) -> Literal["passed", "failed", "errored"]:
    """A run passes when all its known grades hold. It errored if the agent crashed or no grade is known."""
    known = [grade.passed for grade in grades if grade.passed is not None]
    if evidence.ending not in GRADED_ENDINGS or not known:
        return "errored"
    return "passed" if all(known) else "failed"
