"""The report as one HTML file, which runs no script and asks the network for nothing."""

from __future__ import annotations

import base64
import hashlib
import re
from functools import cache
from itertools import groupby

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from rerunner.agents.calls import MOST_CALLS
from rerunner.report import insight_wording, load_tree, plan_wording, plots, side_by_side, summary, wording
from rerunner.report.excerpt import excerpt_lines
from rerunner.report.record import Report
from rerunner.resources import resource
from rerunner.runs.pairing import pair
from rerunner.text import plural, printable

_VERDICT_ORDER = ("REGRESSED", "INCONCLUSIVE", "IMPROVED", "PASS")
_DIFF_LINES = (
    ("+++ ", "meta"),
    ("--- ", "meta"),
    ("diff ", "meta"),
    ("@@", "meta"),
    ("+", "in"),
    ("-", "out"),
)


def render(report: Report) -> str:
    tasks = sorted(report.tasks, key=lambda task: _VERDICT_ORDER.index(task.verdict))
    return _template().render(report=report, tasks=tasks)


def _shown(value: object) -> object:
    """Every value passes through here, so control characters and undecodable bytes show as what they are."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Only `backticks` keep their meaning."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").expandtabs(4).rstrip("\n").split("\n")


def _diff_class(line: str) -> str:
    return next((name for start, name in _DIFF_LINES if line.startswith(start)), "")


def _stretches(lines: list[str], is_diff: bool) -> list[tuple[str, list[str]]]:
    """Neighbours of one colour share an element: a span for each line makes a big report slow to open."""
    return [(kind, list(alike)) for kind, alike in groupby(lines, _diff_class)] if is_diff else [("", lines)]


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(resource("templates")),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    style = resource("templates", "page.css").read_text(encoding="utf-8")
    environment.filters.update(prose=_prose, lines=_lines, plural=plural)
    environment.globals.update(
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
        summary=summary,
        wording=wording,
        insight_wording=insight_wording,
        plan_wording=plan_wording,
        load_tree=load_tree,
        plots=plots,
        side_by_side=side_by_side,
        excerpt_lines=excerpt_lines,
        pair=pair,
        stretches=_stretches,
        MOST_CALLS=MOST_CALLS,
    )
    return environment.get_template("page.html.j2")
