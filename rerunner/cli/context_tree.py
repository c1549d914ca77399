"""Draws one agent's context as a tree. One layout serves a terminal and a pipe."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rerunner.common.masking import mask
from rerunner.common.text import plural, printable
from rerunner.context.model import BYTES_PER_TOKEN, Context, Item

# Pieces of text, each with its style.
Line = list[tuple[str, str]]

_SECTIONS = {
    "start": ("At the start", "green", "in every session"),
    "touch": ("On touch", "yellow", "once a matching file is read or edited"),
    "use": ("On use", "cyan", "only the description until it is used"),
    "configuration": ("Configuration", "blue", "not counted in the tokens"),
    "never": ("Never loads", "red", ""),
}
_KIND_LABELS = {"instructions": "", "import": "", "mcp_server": "MCP server"}
# A longer name pushes its own row out, and not the whole column.
_WIDEST_NAME = 40
_NARROWEST_REASON = 20


@dataclass(frozen=True)
class View:
    cwd: str
    # Of a terminal. In a pipe nothing is wrapped or left out.
    width: int | None
    most_rows: int | None


@dataclass(frozen=True)
class _Row:
    item: Item
    branch: str
    # What carries the branch on below the row.
    trunk: str

    @property
    def label(self) -> str:
        item = self.item
        kind = "" if item.name == item.path else _KIND_LABELS.get(item.kind, item.kind)
        if item.kind == "setting":
            return _text(f"{item.name} = {item.detail}" if item.detail else item.name)
        return _text(f"{kind} {item.name}" if kind else item.name)


def draw(title: str, context: Context, view: View) -> Iterator[Line]:
    at_start = sum(item.start_tokens for item in context.items)
    yield [(title, "bold"), (_text(f", started in {view.cwd or 'the root of the repository'}"), "")]
    if not context.items:
        yield [("It loads nothing from this repository.", "")]
        return
    estimate = f" (all counts are estimated, at {BYTES_PER_TOKEN} bytes a token)"
    yield [(f"~{plural(at_start, 'token')} at every start", "bold"), (estimate, "dim")]
    sections: dict[str, list[Item]] = defaultdict(list)
    for item in context.items:
        sections[item.when if item.is_file or item.when == "never" else "configuration"].append(item)
    for name in filter(sections.__contains__, _SECTIONS):
        yield []
        yield from _section(name, sections[name], set(context.loaded), view)
    problems = [problem for problem in context.problems if not problem.only_when_new]
    if problems:
        yield from ([], [("Problems", "bold red")])
    for problem in problems[: view.most_rows]:
        place = ":".join(str(part) for part in (problem.path, problem.line, problem.column) if part)
        yield [(_text(f"- {place}"), "bold"), (_text(f"  {problem.message} {problem.fix}"), "")]
    if view.most_rows and len(problems) > view.most_rows:
        yield [(f"- {len(problems) - view.most_rows:,} more; --all lists them", "dim")]


def _section(name: str, items: list[Item], loaded: set[str], view: View) -> Iterator[Line]:
    heading, colour, meaning = _SECTIONS[name]
    total = plural(len(items), "item")
    if name in ("start", "touch", "use"):
        total = f"{plural(len(items), 'file')}, ~{plural(sum(item.tokens for item in items), 'token')}"
    yield [(heading, f"bold {colour}"), (f"  {total}", ""), (f"  {meaning}" if meaning else "", "dim")]
    touched = loaded if name == "touch" else set()
    # What --touch loaded comes first, so that it is not folded away.
    rows = list(_rows(sorted(items, key=lambda item: item.path not in touched)))
    shown = rows[: view.most_rows]
    width = min(max(len(row.branch + row.label) for row in shown), _WIDEST_NAME)
    for row in shown:
        yield from _lines(row, width, row.item.path in touched, view)
    if len(shown) < len(rows):
        yield [(f"└─ {len(rows) - len(shown):,} more; --all lists them", "dim")]


def _rows(items: Sequence[Item]) -> Iterator[_Row]:
    """Each import under its importer, if that is in the same section."""
    paths = {item.path for item in items}
    imports: dict[str | None, list[Item]] = defaultdict(list)
    for item in items:
        importer = item.imported_by[0] if item.imported_by else None
        imports[importer if importer in paths else None].append(item)

    def below(importer: str | None, trunk: str) -> Iterator[_Row]:
        children = imports.pop(importer, [])
        for item in children:
            fork, stem = ("└─ ", "   ") if item is children[-1] else ("├─ ", "│  ")
            yield _Row(item, trunk + fork, trunk + stem)
            yield from below(item.path, trunk + stem)

    # After the first round, only files that import each other are left.
    while imports:
        yield from below(None if None in imports else next(iter(imports)), "")


def _lines(row: _Row, width: int, is_touched: bool, view: View) -> Iterator[Line]:
    item = row.item
    tokens = f"~{item.tokens:,}".rjust(8) if item.is_file and item.when != "never" else ""
    label = row.label.ljust(width - len(row.branch))
    head = [(row.branch, "dim"), (label, "green" if is_touched else ""), (tokens, "cyan")]
    used = len(row.branch + label + tokens) + 2
    reason = _reason(item, is_touched)
    if view.width is None or used + len(reason) <= view.width:
        yield [*head, (f"  {reason}", "dim")]
        return
    import textwrap

    indent = used
    if view.width - used < _NARROWEST_REASON:
        yield head
        head, indent = [], len(row.trunk) + 2
    for part in textwrap.wrap(reason, max(view.width - indent, _NARROWEST_REASON), break_on_hyphens=False):
        yield [*(head or [(row.trunk.ljust(indent - 2), "dim")]), (f"  {part}", "dim")]
        head = []


def _reason(item: Item, is_touched: bool) -> str:
    why = f"~{item.start_tokens:,} at the start" if item.when == "use" and item.start_tokens else item.why
    marks = [
        mark for mark, holds in (("loaded by --touch", is_touched), ("cut short", item.truncated)) if holds
    ]
    return _text("; ".join([*marks, why]))


def _text(text: str) -> str:
    return printable(mask(text))
