"""Renders a report for a terminal or a log. Only a terminal gets colour and wrapping."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rerunner.common.records import record
from rerunner.common.text import printable
from rerunner.report.blocks import (
    TERMINAL,
    Block,
    Bullets,
    Details,
    Diff,
    FindingCard,
    Findings,
    Heading,
    Paragraph,
    Repeated,
    Style,
    Table,
)
from rerunner.report.document import document
from rerunner.report.record import Report

if TYPE_CHECKING:
    from rich.console import RenderableType

# Text and its style, as rich names it.
_Span = tuple[str, str]

_STYLES: dict[Style, str] = {
    "plain": "",
    "quiet": "dim",
    "bold": "bold",
    "good": "green",
    "very good": "bold green",
    "warn": "yellow",
    "alert": "bold yellow",
    "bad": "red",
    "very bad": "bold red",
}
_HEADLINE_STYLES = {"bad": "bold red", "warn": "bold yellow", "unsettled": "bold cyan", "good": "bold green"}
# A longer cell pushes its own row out, and not the whole column.
_WIDEST_COLUMN = 32
_LINE_WIDTH = 80


@record
class _Line:
    cells: Sequence[_Span] = ()
    indent: int = 0
    # Source is shown as it is: its backticks mark nothing, and wrapping would move the carets.
    verbatim: bool = False


def render(report: Report) -> str:
    """Plain text, in which nothing is wrapped or cut, so that a path can be searched for."""
    lines = (" " * line.indent + "  ".join(text for text, _ in line.cells) for line in _lines(report))
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def styled(report: Report) -> Iterator[RenderableType]:
    from rich.padding import Padding
    from rich.text import Text

    for line in _lines(report):
        text = Text("  ").join(Text(printable(words), style) for words, style in line.cells)
        text.rstrip()
        if line.verbatim:
            text.no_wrap, text.overflow = True, "ellipsis"
        else:
            text.highlight_regex("`[^`]+`", "cyan")
        yield Padding(text, (0, 0, 0, line.indent), expand=False) if line.indent else text


def _lines(report: Report) -> Iterator[_Line]:
    whole = document(report, TERMINAL)
    if whole.banner:
        yield _Line([(whole.banner, "magenta")])
        yield _Line()
    yield _Line([(whole.headline, _HEADLINE_STYLES[whole.tone])])
    yield from (_Line([(note, "")]) for note in whole.notes)
    if whole.brief:
        return
    if whole.alerts:
        yield _Line()
    for heading, sentences in whole.alerts:
        yield _Line([(heading, "bold yellow")])
        yield from (_Line([(sentence, "")], 2) for sentence in sentences)
    for section in whole.sections:
        yield from _blocks([Heading(section.title, hint=section.hint), *section.blocks])
    if whole.facts:
        yield _Line()
        facts = [[(label, "dim"), (value.replace("`", ""), "")] for label, value in whole.facts]
        yield from map(_Line, _aligned(facts))


def _blocks(blocks: Iterable[Block]) -> Iterator[_Line]:
    for block in blocks:
        match block:
            case Heading():
                yield _Line()
                title = f"{block.title} {block.name}" if block.name else block.title
                yield _Line([(title, "bold"), (block.hint, "dim")])
            case Paragraph():
                yield from (_Line([(line, _STYLES[block.style])], 2) for line in block.lines)
            case Bullets():
                yield from (_Line([(f"- {item}", "")], 2) for item in block.items)
            case Diff():
                yield _Line([(block.name, "bold")], 2)
                lines = block.patch.rstrip("\n").split("\n")
                yield from (_Line([(line, "")], 4, verbatim=True) for line in lines)
            case Table():
                yield from _table(block)
            case Findings():
                for index, card in enumerate(block.cards):
                    if index and not card.close:
                        yield _Line()
                    yield from _finding(card)
            case Details():
                yield _Line([(block.summary, "dim")], 2)
                yield from (
                    _Line(line.cells, line.indent + 2, line.verbatim) for line in _blocks(block.blocks)
                )
            case Repeated():
                for group in block.groups:
                    yield from _blocks(group)


def _finding(card: FindingCard) -> Iterator[_Line]:
    style = _STYLES[card.style]
    yield _Line([(card.severity, style), (card.place, "bold"), (card.check, "dim")], 2)
    yield _Line([(card.message, "")], 4)
    for text, text_style in zip(card.excerpt, ("", style), strict=False):
        yield _Line([(text, text_style)], 4, verbatim=True)
    if card.advice:
        label, sentence, advice_style = card.advice
        yield _Line([(f"{label}: {sentence}", _STYLES[advice_style])], 4)


def _table(table: Table) -> Iterator[_Line]:
    rows = [*table.rows, table.total] if table.total else table.rows
    grid = [[(cell.plain, _STYLES[cell.style]) for cell in row.cells] for row in rows]
    notes = [row.notes for row in rows]
    if table.terminal_headings:
        grid.insert(0, [(column.heading, "dim") for column in table.columns])
        notes.insert(0, ())
    remarks = [cells.pop() if table.columns[-1].kind == "remark" else ("", "") for cells in grid]
    for cells, remark, row_notes in zip(_aligned(grid), remarks, notes, strict=True):
        if not remark[0] or _width(cells) + len(remark[0]) <= _LINE_WIDTH:
            yield _Line([*cells, remark], 2)
        else:
            yield _Line(cells, 2)
            yield _Line([remark], max(_width(cells[: table.remark_after]), 4))
        yield from (_Line([(note, "yellow")], 4) for note in row_notes)


def _width(cells: Sequence[_Span]) -> int:
    """The column at which a further cell of the row would start."""
    return 2 + sum(len(text) + 2 for text, _ in cells)


def _aligned(rows: Sequence[Sequence[_Span]]) -> list[list[_Span]]:
    columns = zip(*rows, strict=True)
    widths = [min(max(len(text) for text, _ in column), _WIDEST_COLUMN) for column in columns]
    return [
        [(text.ljust(width), style) for (text, style), width in zip(row, widths, strict=True)] for row in rows
    ]
