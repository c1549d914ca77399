"""What a grader takes and gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from rerunner.common.records import record

if TYPE_CHECKING:
    from rerunner.grading.evidence import RunEvidence
    from rerunner.suite.records import Task


@record
class Grade:
    """Whether one run met one of its task's requirements."""

    name: str
    # None when the evidence cannot tell.
    passed: bool | None
    detail: str | None = None


# Gives a grade for each requirement of its kind that the task has. It reads nothing but its arguments,
# so a cached run can be graded again.
Grader = Callable[["Task", "RunEvidence"], Iterable[Grade]]
