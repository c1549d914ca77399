"""The report as a pull request's comment."""

from __future__ import annotations

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rerunner.report import escaping, summary, wording
from rerunner.report.excerpt import excerpt_lines
from rerunner.report.record import Report
from rerunner.resources import resource
from rerunner.text import plural

# GitHub refuses a comment of 65,536 characters.
MAX_LENGTH = 64_000
# Rows kept of each list, tried in turn until the comment fits.
_ROW_LIMITS = (200, 50, 15, 4, 1, 0)


def render(report: Report) -> str:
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
    environment.globals.update(summary=summary, wording=wording, excerpt_lines=excerpt_lines)
    template = environment.get_template("comment.md.j2")
    for limit in _ROW_LIMITS:
        comment = template.render(report=report, limit=limit)
        if len(comment) <= MAX_LENGTH:
            break
    return comment
