"""Prints a report, and gives the exit code that goes with it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from rerunner.cli.output import BLOCKED, PASSED, emit, takes_colour
from rerunner.report.render.formats import render

if TYPE_CHECKING:
    from rerunner.report.record import Report


def show(report: Report, as_json: bool) -> int:
    if as_json or not takes_colour(sys.stdout):
        emit(render(report, "json" if as_json else "text").removesuffix("\n"))
    else:
        from rich.console import Console, Group

        from rerunner.report.render.terminal import styled

        Console().print(Group(*styled(report)))
    return BLOCKED if report.outcome == "blocked" else PASSED
