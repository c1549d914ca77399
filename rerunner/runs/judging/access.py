"""Finds the key that a suite's rubrics need. It is light enough for `doctor` and a job's host side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from rerunner.common.errors import CannotRun
from rerunner.model_client.providers import Access, find_access
from rerunner.suite.records import Suite, Task


def judge_access(suite: Suite, tasks: Iterable[Task], environ: Mapping[str, str]) -> Access | None:
    """The access to the judge. None if no task has a rubric. Raises CannotRun if no key serves."""
    if not (task := next((task for task in tasks if task.rubric), None)):
        return None
    try:
        return find_access(environ, suite.judge_model)
    except CannotRun as missing:
        raise CannotRun(f"task `{task.id}` has a `rubric`, and {missing}") from None


def judge_variables(suite: Suite, environ: Mapping[str, str]) -> tuple[str, ...]:
    """Names the variables that the judge of the rubrics or of the judged checks is reached with."""
    if suite.judge or any(task.rubric for task in suite.tasks):
        with suppress(CannotRun):
            return find_access(environ, suite.judge_model).variables
    return ()
