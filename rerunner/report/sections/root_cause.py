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
from rerunner.runs.records import GradeResult, PieceResult, TaskResult

_COLUMNS = (
    Column("passed", shown_in=TERMINAL),
    Column("head with this undone", "name"),
    Column("passed", "number", shown_in=COMMENT),
    Column("notes", "remark"),
)


def sections(report: Report) -> Iterator[Section]:
    """The page has the root cause in its task's card instead."""
    searched = (blocks(task_name(report, task), task) for task in report.tasks if was_searched(task))
    yield Section("", [Repeated(searched)], shown_in=TERMINAL | COMMENT)


def was_searched(result: TaskResult | GradeResult) -> bool:
    return bool(result.root_cause or result.root_cause_summary)


def blocks(name: str, result: TaskResult | GradeResult) -> Iterator[Block]:
    yield Heading("Root cause of", name, "runs passed on head with each piece undone")
    yield Paragraph(result.root_cause_summary, shown_in=COMMENT)
    yield Table(_COLUMNS, list(map(_row, ranked_pieces(result))), terminal_headings=False)
    yield Paragraph(result.root_cause_summary, shown_in=TERMINAL)


def likely_cause(result: TaskResult | GradeResult) -> str:
    """The end of the headline's clause on a regression."""
    causes = " and ".join(f"`{piece.piece}`" for piece in result.root_cause if piece.likely_cause)
    return f" (likely cause: {causes})" if causes else ""


def _row(piece: PieceResult) -> Row:
    passed = Cell(piece_score(piece), "bold")
    note = Cell(piece_note(piece), "very bad" if piece.likely_cause else "quiet", strong=piece.likely_cause)
    return Row(passed, piece.piece, passed, note)


def ranked_pieces(result: TaskResult | GradeResult) -> list[PieceResult]:
    return sorted(result.root_cause, key=lambda piece: (not piece.likely_cause, bool(piece.skipped)))


def piece_score(piece: PieceResult) -> str:
    return f"{piece.passed}/{piece.runs}" if piece.runs else "-"


def piece_note(piece: PieceResult) -> str:
    if piece.skipped:
        return f"not tried: {piece.skipped}"
    return "likely cause" if piece.likely_cause else ""
