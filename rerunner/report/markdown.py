"""The report as a pull request's comment."""

from __future__ import annotations

from collections import Counter
from functools import cache
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from rerunner.report import escaping, insight_wording, plan_wording, summary, wording
from rerunner.report.excerpt import excerpt_lines
from rerunner.report.record import Report
from rerunner.resources import resource
from rerunner.text import plural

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
    environment = Environment(
        loader=FileSystemLoader(resource("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        prose=escaping.prose, code=escaping.code, cell=escaping.cell, fenced=escaping.block, plural=plural
    )
    environment.globals.update(
        summary=summary,
        wording=wording,
        insight_wording=insight_wording,
        plan_wording=plan_wording,
        excerpt_lines=excerpt_lines,
    )
    return environment.get_template("comment.md.j2")
