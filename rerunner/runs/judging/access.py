"""Finds the key that a suite's rubrics need. It is light enough for `doctor` and a job's host side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from rerunner.common.errors import CannotRun
from rerunner.model_client.providers import Access, find_access
from rerunner.suite.records import Suite, Task


class NoJudgeForCases(CannotRun):
    """Only eval cases need the judge, and it has no key. All else can still run."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The eval cases with assertions in words cannot be graded: {cause}")
        self.cause = cause


def judge_access(suite: Suite, tasks: Iterable[Task], environ: Mapping[str, str]) -> Access | None:
    """The access to the judge. None if no task has a rubric. Raises CannotRun if no key serves."""
    if not (judged := [task for task in tasks if task.rubric]):
        return None
    try:
        return find_access(environ, suite.judge_model)
    except CannotRun as missing:
        if task := next((task for task in judged if not task.source), None):
            raise CannotRun(f"task `{task.id}` has a `rubric`, and {missing}") from None
        raise NoJudgeForCases(str(missing)) from None


def judge_variables(suite: Suite, environ: Mapping[str, str]) -> tuple[str, ...]:
    """Names the variables that the judge of the rubrics or of the judged checks is reached with."""
    if suite.judge or any(task.rubric for task in suite.tasks):
        with suppress(CannotRun):
            return find_access(environ, suite.judge_model).variables
    return ()
