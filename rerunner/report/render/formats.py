"""The forms that a report can take. Each is a module with `render(report) -> str`, imported when needed."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rerunner.report.record import Report

FORMATS = {
    "json": "json_format",
    "md": "markdown",
    "html": "page",
    "text": "terminal",
    "sarif": "sarif",
    "junit": "junit",
    "codequality": "codequality",
}


def render(report: Report, format_name: str) -> str:
    return str(import_module(f"rerunner.report.render.{FORMATS[format_name]}").render(report))
