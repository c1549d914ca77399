"""The root-cause section: how head did with each piece of the change undone."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.report.blocks import (
    COMMENT,
    TERMINAL,
    Block,
    Cell,
    Column,
    Heading,
    Paragraph,
    Repeated,
    Row,
    Section,
    Table,
)
from rerunner.report.record import Report
from rerunner.report.wording import (
    task_name,
)
from rerunner.runs.records import PieceResult, TaskResult

_COLUMNS = (
    Column("passed", shown_in=TERMINAL),
    Column("head with this undone", "name"),
    Column("passed", "number", shown_in=COMMENT),
    Column("notes", "remark"),
)


def sections(report: Report) -> Iterator[Section]:
    """The page has the root cause in its task's card instead."""
    searched = (task for task in report.tasks if task.root_cause or task.root_cause_summary)
    yield Section("", [Repeated(_blocks(report, task) for task in searched)], shown_in=TERMINAL | COMMENT)


def _blocks(report: Report, task: TaskResult) -> Iterator[Block]:
    yield Heading("Root cause of", task_name(report, task), "runs passed on head with each piece undone")
    yield Paragraph(task.root_cause_summary, shown_in=COMMENT)
    yield Table(_COLUMNS, list(map(_row, ranked_pieces(task))), terminal_headings=False)
    yield Paragraph(task.root_cause_summary, shown_in=TERMINAL)


def _row(piece: PieceResult) -> Row:
    passed = Cell(piece_score(piece), "bold")
    note = Cell(piece_note(piece), "very bad" if piece.likely_cause else "quiet", strong=piece.likely_cause)
    return Row(passed, piece.piece, passed, note)


def ranked_pieces(task: TaskResult) -> list[PieceResult]:
    return sorted(task.root_cause, key=lambda piece: (not piece.likely_cause, bool(piece.skipped)))


def piece_score(piece: PieceResult) -> str:
    return f"{piece.passed}/{piece.runs}" if piece.runs else "-"


def piece_note(piece: PieceResult) -> str:
    if piece.skipped:
        return f"not tried: {piece.skipped}"
    return "likely cause" if piece.likely_cause else ""
