"""The grader for a task's `check`: a shell command that must exit with 0."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.grading.evidence import RunEvidence
from rerunner.grading.interface import Grade
from rerunner.suite.records import Task


def grade(task: Task, evidence: RunEvidence) -> Iterator[Grade]:
    if not task.check:
        return
    if evidence.check is None:
        yield Grade("check", None, "the check did not run")
    elif (code := evidence.check.exit_code) == 0:
        yield Grade("check", True)
    else:
        yield Grade("check", False, "it ran out of time" if code is None else f"it exited with code {code}")
