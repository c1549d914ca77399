"""Calls the sides by their setups' names, in the report of a `compare`.

Sentences are written once, of base and head. Only the phrases below are reworded, and never inside a name
or a quotation, so that "the base class" in a judge's reason stays as it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from rerunner.report.blocks import (
    Block,
    Bullets,
    Column,
    Details,
    Findings,
    Heading,
    Paragraph,
    Repeated,
    Row,
    Section,
    Table,
)
from rerunner.runs.records import SIDES

# The short names of the two setups. None in a review, whose sides are base and head.
Names = tuple[str, str] | None

_SIDE = "(?:[Bb]ase|[Hh]ead)"
_PHRASE = rf"""(?x)`[^`]*`|"[^"]*"|“[^”]*”
    |\b(?P<number>[\d,]+)\ base(?=\ and\ [\d,]+\ head\ run)
    |\b(?P<counted>{_SIDE})\ (?P<runs>runs?(?:\ \d+)?\b)
    |(?P<alone>^{_SIDE}(?=$|\ \d)
      |(?:(?<=\b[Oo]n\ )|(?<=\bv\ )|(?<=→\ )|(?<=\bminus\ )){_SIDE}(?![\w-])
      |\b{_SIDE}(?=\ (?:v\ head|→|minus\ base|is\ lower|ran\ with|passed\ \d|has\ it|varied|with\ this)))"""


def side_name(side: str, names: Names) -> str:
    return names[side.lower() == "head"] if names else side


def reworded(text: str, names: Names) -> str:
    """Puts the setups' names where one of our sentences has base or head."""

    def swap(found: re.Match[str]) -> str:
        if number := found["number"]:
            return f"{number} {'run' if number == '1' else 'runs'} on {side_name('base', names)}"
        if side := found["counted"]:
            return f"{found['runs']} on {side_name(side, names)}"
        return side_name(found["alone"], names) if found["alone"] else found[0]

    return re.sub(_PHRASE, swap, text) if names else text


def reworded_section(section: Section, names: Names) -> Section:
    if not names:
        return section
    return replace(section, hint=reworded(section.hint, names), blocks=_blocks(section.blocks, names))


def _blocks(blocks: Iterable[Block], names: Names) -> list[Block]:
    return [_block(block, names) for block in blocks]


def _block(block: Block, names: Names) -> Block:
    match block:
        case Paragraph():
            lines = [reworded(line, names) for line in block.lines]
            return replace(block, text=lines[0] if isinstance(block.text, str) else lines)
        case Bullets():
            return replace(block, items=[reworded(item, names) for item in block.items])
        case Heading():
            return replace(block, hint=reworded(block.hint, names))
        case Findings():
            return replace(block, cards=[replace(c, message=reworded(c.message, names)) for c in block.cards])
        case Details():
            return replace(block, blocks=_blocks(block.blocks, names))
        case Repeated():
            return replace(block, groups=[_blocks(group, names) for group in block.groups])
        case Table():
            return _table(block, names)
    return block


def _table(table: Table, names: Names) -> Table:
    def row(old: Row) -> Row:
        cells = (
            cell if column.kind == "name" else replace(cell, text=reworded(cell.text, names))
            for column, cell in zip(table.columns, old.cells, strict=True)
        )
        return Row(*cells, notes=[reworded(note, names) for note in old.notes], urgent=old.urgent)

    def column(old: Column) -> Column:
        heading = old.heading if old.heading_is_name else reworded(old.heading, names)
        return replace(old, heading=heading, heading_is_name=old.heading_is_name or old.heading in SIDES)

    return replace(table, columns=list(map(column, table.columns)), rows=list(map(row, table.rows)))
