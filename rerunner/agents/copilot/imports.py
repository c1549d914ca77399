"""Finds the `@path` imports of an instruction file, as Copilot CLI does: line by line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

# A code span that is not closed runs to the end of its line.
_SPAN_OR_IMPORT = re.compile(r"""`+|(?<![A-Za-z0-9._+-])@(?=([^\s`'"<>]{1,1024}))""")


class Import(NamedTuple):
    """An `@path`, without its `@`. Line and column are from 1."""

    written: str
    line: int
    column: int


def find_imports(text: str) -> Iterator[Import]:
    """Yields each import outside code. A word with neither a dot nor a slash is none."""
    fence = None
    for number, line in enumerate(text.split("\n") if "@" in text else (), 1):
        opening = line.lstrip()[:3]
        if opening in ("```", "~~~") and fence in (None, opening):
            fence = None if fence else opening
        elif not fence and "@" in line:
            yield from _in_line(line, number)


def _in_line(line: str, number: int) -> Iterator[Import]:
    span = None
    for found in _SPAN_OR_IMPORT.finditer(line):
        if found[1] is None:
            span = None if span == found[0] else span or found[0]
        elif not span and re.search(r"[./]", written := found[1].rstrip(".,;:!?)]}")):
            yield Import(written, number, found.start(1) + 1)
