"""`Section` and the blocks that it is made of: what a report shows, apart from any format.

All text is plain, and the renderers escape it. In sentences, `backticks` mark names.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from enum import Flag, auto
from itertools import compress
from typing import Literal

from rerunner.common.records import record


class Medium(Flag):
    """Where a section, block or column is shown. Combine with `|`."""

    TERMINAL = auto()
    COMMENT = auto()
    PAGE = auto()


TERMINAL, COMMENT, PAGE = Medium.TERMINAL, Medium.COMMENT, Medium.PAGE

# A terminal colours text by its style. The page sets off "quiet" and "warn" paragraphs.
Style = Literal["plain", "quiet", "bold", "good", "very good", "warn", "alert", "bad", "very bad"]


@record
class _Shown:
    shown_in: Medium = field(default=TERMINAL | COMMENT | PAGE, kw_only=True)


@record
class Paragraph(_Shown):
    """One sentence, or several that each get a line. Left out when empty."""

    text: str | Sequence[str] | None
    style: Style = "plain"

    @property
    def lines(self) -> Sequence[str]:
        return [self.text] if isinstance(self.text, str) else self.text or ()


@record
class Bullets(_Shown):
    """A list of sentences. Left out when empty."""

    items: Sequence[str]


@record
class Heading(_Shown):
    """A title inside a section. `name` follows it, and `hint` is as in `Section`."""

    title: str
    name: str = ""
    hint: str = ""


@record
class Diff(_Shown):
    """The unified diff of the item called `name`."""

    name: str
    patch: str


@record
class Column(_Shown):
    """A table's column. Its `kind` decides how cells are set.

    A "name" is shown letter for letter, and a "number" is aligned right in the comment. A "remark" comes
    last, and moves under its row where a terminal's line would be too long.
    """

    heading: str
    kind: Literal["text", "name", "number", "remark"] = "text"
    heading_is_name: bool = False


@record
class Cell:
    """A table's cell that needs more than a string."""

    text: str = ""
    style: Style = "plain"
    # Bold in the comment and on the page.
    strong: bool = False
    # Shown instead of `text`, as a list that the comment may cut.
    names: Sequence[str] = ()
    # Replaces a last cell, and the row's notes, in a comment that is short of room.
    short: str | None = None

    @property
    def plain(self) -> str:
        return ", ".join(self.names) or self.text


class Row:
    """A table's row. `notes` join the last cell, or stand under the row in a terminal."""

    def __init__(self, *cells: Cell | str, notes: Sequence[str] = (), urgent: bool = False) -> None:
        self.cells = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.notes = notes
        # Kept before the others when an essential table is cut.
        self.urgent = urgent


@record
class Table(_Shown):
    """Rows under column headings. Left out when it has no row."""

    columns: Sequence[Column]
    rows: Sequence[Row]
    # A last row that is never cut.
    total: Row | None = None
    # A comment that is too long cuts this table last, and then adds `tally`, which sums up every row.
    essential: bool = False
    tally: str = ""
    terminal_headings: bool = True
    # In a terminal, a remark that moves under its row starts after this many columns.
    remark_after: int = 0


@record
class FindingCard:
    """One finding, in words."""

    severity: str
    style: Style
    place: str
    check: str
    message: str
    excerpt: Sequence[str] = ()
    # A label such as "Fix", its sentence, and their style.
    advice: tuple[str, str, Style] | None = None
    # In a terminal, no blank line comes before it.
    close: bool = False


@record
class Findings(_Shown):
    """A list of findings."""

    cards: Sequence[FindingCard]


@record
class Details(_Shown):
    """Blocks folded away under a summary. A terminal shows them unfolded. Left out when empty."""

    summary: str
    blocks: Iterable[Block]


@record
class Repeated(_Shown):
    """The same few blocks for each of many things. A comment that is too long keeps the first groups."""

    groups: Iterable[Iterable[Block]]


@record
class Drawing(_Shown):
    """What only the page can draw: a file in templates/, and a function that gives its variables."""

    template: str
    variables: Callable[[], Mapping[str, object]]
    shown_in: Medium = field(default=PAGE, init=False)


Block = Paragraph | Bullets | Heading | Diff | Table | Findings | Details | Repeated | Drawing


@record
class Section(_Shown):
    """A titled part of a report. With no title it continues the section before it.

    It is left out where none of its blocks is shown. Give costly `blocks` as a generator, which runs only
    if the section is shown.
    """

    title: str
    blocks: Iterable[Block]
    # Follows the title in a terminal, where it can stand in for column headings.
    hint: str = ""


def visible(blocks: Iterable[Block], medium: Medium) -> Iterator[Block]:
    """Drops the blocks and columns that `medium` does not show, and the blocks that are empty."""
    for block in blocks:
        if medium not in block.shown_in:
            continue
        match block:
            case Details():
                if inner := list(visible(block.blocks, medium)):
                    yield replace(block, blocks=inner)
            case Repeated():
                if groups := [list(visible(group, medium)) for group in block.groups]:
                    yield replace(block, groups=groups)
            case Table(rows=[]) | Bullets(items=[]) | Findings(cards=[]) | Paragraph(lines=[] | [""]):
                pass
            case Table():
                yield _visible_columns(block, medium)
            case _:
                yield block


def _visible_columns(table: Table, medium: Medium) -> Table:
    shown = [medium in column.shown_in for column in table.columns]
    if all(shown):
        return table

    def narrowed(row: Row) -> Row:
        return Row(*compress(row.cells, shown), notes=row.notes, urgent=row.urgent)

    return replace(
        table,
        columns=list(compress(table.columns, shown)),
        rows=list(map(narrowed, table.rows)),
        total=table.total and narrowed(table.total),
    )
