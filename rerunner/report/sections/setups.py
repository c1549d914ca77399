"""The files that one setup of a `compare` loaded and the other did not."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.common.text import listed
from rerunner.report.blocks import Cell, Column, Paragraph, Row, Section, Table
from rerunner.report.record import Report
from rerunner.report.setups import side_name
from rerunner.report.wording import task_name
from rerunner.runs.records import SIDES, SideName

_COLUMNS = (Column("file", "name"), Column("only on"), Column("in", "name"))
_RULE = "Each reached the model in every run of a task on one setup, and in none on the other."


def sections(report: Report) -> Iterator[Section]:
    rows = [
        Row(path, side_name(side, report.setups), Cell(names=tasks))
        for (path, side), tasks in _one_sided(report).items()
    ]
    if rows:
        yield Section("Loaded differently", [Table(_COLUMNS, rows), Paragraph(_RULE, "quiet")])


def remarks(report: Report) -> Iterator[str]:
    found = _one_sided(report)
    for wanted in SIDES:
        if paths := [path for path, side in found if side == wanted]:
            yield f"{listed(paths, 2)} loaded only on {wanted}"


def _one_sided(report: Report) -> dict[tuple[str, SideName], list[str]]:
    """By file and the side that loaded it: the tasks in which the other side never did."""
    found: dict[tuple[str, SideName], list[str]] = {}
    for task in report.tasks if report.setups else ():
        base, head = (
            [
                {file.path for file in run.loaded}
                for run in task.runs
                if run.side == side and run.counted and not run.refused and run.loaded is not None
            ]
            for side in SIDES
        )
        if base and head:
            for side, own, other in zip(SIDES, (base, head), (head, base), strict=True):
                for path in set.intersection(*own).difference(*other):
                    found.setdefault((path, side), []).append(task_name(report, task))
    return dict(sorted(found.items()))
