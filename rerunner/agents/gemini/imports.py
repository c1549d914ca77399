"""Finds `@path` imports as Gemini CLI does: by characters, with no regard for Markdown but its backticks."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from rerunner.common.records import record

_IMPORT = re.compile(r"(?<![^ \t\n])@([A-Za-z./][^ \t\n]*)")
_BACKTICKS = re.compile("`{1,64}")
# It imports from these too, though their authors hardly mean it to.
_QUOTED = re.compile(
    r"^ *~~~.*?(?:^ *~~~|\Z)|<!--.*?(?:-->|\Z)|^(?: {4}|\t)(?![ \t]*[-*+] )[^\n]*", re.M | re.S
)
_Span = tuple[int, int]


@record
class Import:
    """One `@path` in a file's text."""

    written: str
    line: int
    # Of the path, after the `@`.
    column: int
    incidental: bool
    # Why it is taken for plain text, as a clause.
    hidden: str | None


def find_imports(text: str, has_bom: bool) -> Iterator[Import]:
    """Yields a text's imports, bar those in code spans and backtick fences."""
    if not _IMPORT.search(text):
        return
    code, quoted = list(_code(text)), [found.span() for found in _QUOTED.finditer(text)]
    strays = {span for span in code if text[span[0] + 1] != "`" and text.find("\n\n", *span) >= 0}
    line, line_start, seen = 1, 0, 0
    for found in _IMPORT.finditer(text):
        at = found.start()
        line += text.count("\n", seen, at)
        line_start, seen = text.rfind("\n", seen, at) + 1 or line_start, at
        hidden = "it comes straight after a byte order mark" if has_bom and at == 0 else None
        if span := _around(code, at):
            if span not in strays:
                continue
            hidden = "a stray backtick before it pairs with one after it, which makes it code"
        yield Import(found[1], line, at - line_start + 2, _around(quoted, at) is not None, hidden)


def _code(text: str) -> Iterator[_Span]:
    """Yields the spans that Gemini CLI takes for code.

    From a run of backticks to the next as long. Failing that, fewer of its backticks open the span.
    """
    at = 0
    while run := _BACKTICKS.search(text, at):
        at = run.end()
        for length in range(len(run[0]), 0, -1):
            if (closing := text.find("`" * length, run.start() + length)) >= 0:
                at = closing + length
                yield run.start(), at
                break


def _around(spans: list[_Span], at: int) -> _Span | None:
    index = bisect_right(spans, at, key=lambda span: span[0]) - 1
    return spans[index] if index >= 0 and at < spans[index][1] else None
