"""The table of graders, and the rule that turns their grades into a run's outcome."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from rerunner.grading import assertions, expectations, rubric, shell_check, trigger
from rerunner.grading.evidence import RunEvidence
from rerunner.grading.interface import Grade, Grader
from rerunner.suite.records import Task

GRADERS: tuple[Grader, ...] = (
    shell_check.grade,
    expectations.grade,
    assertions.grade,
    rubric.grade,
    trigger.grade,
)


def grade_run(task: Task, evidence: RunEvidence) -> tuple[Grade, ...]:
    return tuple(grade for grader in GRADERS for grade in grader(task, evidence))


def outcome_of(grades: Iterable[Grade]) -> Literal["passed", "failed", "ungraded"]:
    """A run passes when all its known grades hold. With no known grade, it neither passes nor fails."""
    known = [grade.passed for grade in grades if grade.passed is not None]
    return "ungraded" if not known else "passed" if all(known) else "failed"
