"""What the comment's template and the page's have in common."""

from __future__ import annotations

from collections.abc import Callable

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rerunner.common.files import resource
from rerunner.common.text import plural
from rerunner.report import (
    context_wording,
    finding_wording,
    insight_wording,
    plan_wording,
    summary,
    task_wording,
    wording,
)
from rerunner.report.excerpt import excerpt_lines


def environment(autoescape: bool, finalize: Callable[[object], object] | None = None) -> Environment:
    made = Environment(
        loader=FileSystemLoader(resource("templates")),
        autoescape=autoescape,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters.update(plural=plural)
    made.globals.update(
        summary=summary,
        wording=wording,
        context_wording=context_wording,
        finding_wording=finding_wording,
        task_wording=task_wording,
        insight_wording=insight_wording,
        plan_wording=plan_wording,
        excerpt_lines=excerpt_lines,
    )
    return made
