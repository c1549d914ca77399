"""The report as a pull request's comment."""

from __future__ import annotations

from collections import Counter
from functools import cache
from urllib.parse import quote

from jinja2 import Template

from rerunner.report import templating
from rerunner.report.record import Report
from rerunner.report.render import escaping

# GitHub refuses a comment of 65,536 characters.
MAX_LENGTH = 64_000
# Rows kept of each list of details, and of the verdicts. They are tried in turn until the comment fits.
_ROW_LIMITS = ((200, None), (50, None), (15, None), (4, None), (1, None), (1, 500), (1, 50), (0, 0))


def render(report: Report, artifacts_url: str | None = None, max_length: int = MAX_LENGTH) -> str:
    link = artifacts_url and quote(artifacts_url, safe=":/%")
    verdicts = Counter(task.verdict for task in report.tasks)
    for limit, task_limit in _ROW_LIMITS:
        tasks = report.tasks
        if task_limit is not None:
            tasks = tuple(sorted(tasks, key=lambda task: task.verdict != "REGRESSED")[:task_limit])
        comment = _template().render(report=report, limit=limit, tasks=tasks, verdicts=verdicts, link=link)
        if len(comment) <= max_length:
            break
    return comment


@cache
def _template() -> Template:
    environment = templating.environment(autoescape=False)
    environment.filters.update(
        prose=escaping.prose, code=escaping.code, cell=escaping.cell, fenced=escaping.block
    )
    return environment.get_template("comment.md.j2")
