"""Renders a report as one HTML file, which runs no script and asks the network for nothing."""

from __future__ import annotations

import base64
import hashlib
import re
from functools import lru_cache, partial

from jinja2 import Environment
from markupsafe import Markup, escape

from rerunner.common.files import resource
from rerunner.common.templates import template_environment
from rerunner.common.text import plural, printable
from rerunner.report.blocks import PAGE, Drawing
from rerunner.report.document import document
from rerunner.report.record import Report
from rerunner.report.render import listing
from rerunner.report.setups import Names, reworded, side_name


def render(report: Report) -> str:
    return _environment(report.setups).get_template("page.html.j2").render(page=document(report, PAGE))


def _drawn(drawing: Drawing, names: Names) -> Markup:
    return Markup(_environment(names).get_template(drawing.template).render(drawing.variables()))


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def _shown(value: object) -> object:
    """Every value passes through here, so control characters and undecodable bytes show as what they are."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Only `backticks` keep their meaning."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


@lru_cache(maxsize=4)
def _environment(names: Names) -> Environment:
    environment = template_environment(autoescape=True, finalize=_shown)
    style = resource("templates", "page.css").read_text(encoding="utf-8")
    environment.filters.update(
        prose=lambda text: _prose(reworded(text, names)),
        side=partial(side_name, names=names),
        reworded=partial(reworded, names=names),
        plural=plural,
        lines=listing.lines,
        drawn=partial(_drawn, names=names),
        anchor=_anchor,
        kind=lambda block: type(block).__name__,
        sentence_case=lambda text: text[:1].upper() + text[1:],
    )
    environment.globals.update(
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
        stretches=listing.stretches,
    )
    return environment
