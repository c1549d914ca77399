"""Prints a report, and gives the exit code that goes with it."""

from __future__ import annotations

import io
import os
import sys
from typing import TextIO

from rerunner.cli.exits import BLOCKED, PASSED
from rerunner.report.formats import render
from rerunner.report.record import Report


def show(report: Report, as_json: bool) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A locale that lacks an arrow, or a file's name, must not cost the report.
        sys.stdout.reconfigure(errors="backslashreplace")
    if as_json or not takes_colour(sys.stdout):
        print(render(report, "json" if as_json else "text"), end="", flush=True)
    else:
        from rich.console import Console, Group

        from rerunner.report.terminal import styled

        Console().print(Group(*styled(report)))
    return BLOCKED if report.outcome == "blocked" else PASSED


def takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
