"""Renders a report as a pull request's comment, shortened until it fits.

Whatever comes from a repository or an agent goes through `prose`, `code` or `block`; in a table, then `cell`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from urllib.parse import quote

from rerunner.report.blocks import (
    COMMENT,
    Block,
    Bullets,
    Cell,
    Column,
    Details,
    Diff,
    FindingCard,
    Findings,
    Heading,
    Paragraph,
    Repeated,
    Row,
    Table,
)
from rerunner.report.document import Document, document
from rerunner.report.headline import ICONS
from rerunner.report.record import Report
from rerunner.report.render import escaping
from rerunner.report.render.escaping import code, prose

# GitHub refuses a comment of 65,536 characters.
MAX_LENGTH = 64_000
# Rows kept of each list, and of an essential table. They are tried in turn until the comment fits.
_ROW_LIMITS = ((200, None), (50, None), (15, None), (4, None), (1, None), (1, 500), (1, 50), (0, 0))
# Under this limit, a cell that has a short form takes it.
_SHORT_CELLS_BELOW = 15


def render(report: Report, artifacts_url: str | None = None, max_length: int = MAX_LENGTH) -> str:
    link = artifacts_url and quote(artifacts_url, safe=":/%")
    whole = document(report, COMMENT)
    for limits in _ROW_LIMITS:
        comment = "\n\n".join(filter(None, _Draft(*limits).paragraphs(whole, link))) + "\n"
        if len(comment) <= max_length:
            break
    return comment


@dataclass
class _Draft:
    """One try at the comment, under one pair of row limits. Its methods yield paragraphs."""

    limit: int
    essential_limit: int | None
    shortened: bool = False

    def paragraphs(self, whole: Document, link: str | None) -> Iterator[str]:
        if whole.banner:
            yield f"> {prose(whole.banner)}"
        yield f"{ICONS[whole.tone]} {prose(whole.headline)}"
        for heading, sentences in whole.alerts:
            yield f"**{prose(heading)}**"
            yield from self._blocks([Bullets(sentences)])
        yield from self._blocks([Repeated([Paragraph(note)] for note in whole.notes)])
        for section in whole.sections:
            yield from self._blocks([Heading(section.title), *section.blocks])
        if self.shortened and link:
            yield f"This report is shortened. The whole of it is in [the job's artifacts]({link})."
        facts = "".join(f" · {prose(label)}: {prose(value)}" for label, value in whole.facts)
        yield f"---\nRerunner {prose(whole.version)} · {prose(whole.sides)}{facts}"

    def _blocks(self, blocks: Iterable[Block]) -> Iterator[str]:
        for block in blocks:
            match block:
                case Heading():
                    yield f"### {prose(block.title)} {code(block.name)}".rstrip()
                case Paragraph():
                    yield "\n".join(map(prose, block.lines))
                case Bullets():
                    yield "\n".join(f"- {prose(item)}" for item in block.items[: self.limit])
                    yield from self._more(block.items, self.limit)
                case Diff():
                    lines = block.patch.rstrip("\n").split("\n")
                    yield code(block.name)
                    yield escaping.block(lines[: self.limit], "diff")
                    yield from self._more(lines, self.limit)
                case Table():
                    yield from self._table(block)
                case Findings():
                    for card in block.cards[: self.limit]:
                        yield from _finding(card)
                    yield from self._more(block.cards, self.limit)
                case Details():
                    yield f"<details><summary>{escaping.summary(block.summary)}</summary>"
                    yield from self._blocks(block.blocks)
                    yield "</details>"
                case Repeated():
                    groups = list(block.groups)
                    for group in groups[: self.limit]:
                        yield from self._blocks(group)
                    yield from self._more(groups, self.limit)

    def _table(self, table: Table) -> Iterator[str]:
        rows, limit = table.rows, self.essential_limit if table.essential else self.limit
        if table.essential and limit is not None:
            rows = sorted(rows, key=lambda row: not row.urgent)
        lines = [
            _table_line(map(_column_heading, table.columns)),
            "|" + "".join("--:|" if column.kind == "number" else "---|" for column in table.columns),
            *(_table_line(self._cells(row, table)) for row in rows[:limit]),
        ]
        if table.total:
            lines.append(
                _table_line(c.plain and f"**{prose(_sentence_case(c.plain))}**" for c in table.total.cells)
            )
        yield "\n".join(lines)
        yield from self._more(rows, limit, table.tally)

    def _cells(self, row: Row, table: Table) -> Iterator[str]:
        *cells, last = row.cells
        if last.short is not None and self.limit < _SHORT_CELLS_BELOW:
            self.shortened = True
            last = Cell(last.short)
        elif row.notes:
            last = Cell("; ".join(filter(None, (last.plain, *row.notes))), strong=last.strong)
        for cell, column in zip((*cells, last), table.columns, strict=True):
            if cell.names:
                text = ", ".join(map(code, cell.names[: self.limit]))
                text += ", …" if len(cell.names) > self.limit else ""
            elif column.kind == "name":
                text = code(cell.text)
            else:
                # A lone dash starts no list inside a table.
                text = "-" if cell.text == "-" else prose(cell.text)
            yield f"**{text}**" if cell.strong and text else text

    def _more(self, items: Sized, limit: int | None, tally: str = "") -> Iterator[str]:
        """Says how many items were cut, if any were."""
        if limit is not None and len(items) > limit:
            self.shortened = True
            yield f"… and {len(items) - limit} more in `report.json`. {prose(tally)}".rstrip()


def _finding(card: FindingCard) -> Iterator[str]:
    yield f"**{prose(_sentence_case(card.severity))}** · {code(card.place)} · {prose(card.check)}"
    yield prose(card.message)
    if card.excerpt:
        yield escaping.block(card.excerpt)
    if card.advice:
        label, sentence, _ = card.advice
        yield f"**{prose(label)}:** {prose(sentence)}"


def _column_heading(column: Column) -> str:
    return code(column.heading) if column.heading_is_name else prose(_sentence_case(column.heading))


def _table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escaping.cell, cells))} |"


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
