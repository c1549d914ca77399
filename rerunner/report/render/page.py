"""The report as one HTML file, which runs no script and asks the network for nothing."""

from __future__ import annotations

import base64
import hashlib
import re
from functools import cache

from jinja2 import Template
from markupsafe import Markup, escape

from rerunner.agents.calls import MOST_CALLS
from rerunner.common.files import resource
from rerunner.common.text import printable
from rerunner.report import (
    listing,
    load_tree,
    plots,
    side_by_side,
    templating,
)
from rerunner.report.record import Report
from rerunner.runs.pairing import pair

_VERDICT_ORDER = ("REGRESSED", "INCONCLUSIVE", "IMPROVED", "PASS")


def render(report: Report) -> str:
    tasks = sorted(report.tasks, key=lambda task: _VERDICT_ORDER.index(task.verdict))
    return _template().render(report=report, tasks=tasks)


def _shown(value: object) -> object:
    """Every value passes through here, so control characters and undecodable bytes show as what they are."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Only `backticks` keep their meaning."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


@cache
def _template() -> Template:
    environment = templating.environment(autoescape=True, finalize=_shown)
    style = resource("templates", "page.css").read_text(encoding="utf-8")
    environment.filters.update(prose=_prose, lines=listing.lines)
    environment.globals.update(
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
        load_tree=load_tree,
        plots=plots,
        side_by_side=side_by_side,
        pair=pair,
        stretches=listing.stretches,
        MOST_CALLS=MOST_CALLS,
    )
    return environment.get_template("page.html.j2")
