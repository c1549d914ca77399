"""Source text, cut into the stretches that the page colours."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

_COLOURS = {"+": "in", "-": "out"}


def lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").expandtabs(4).rstrip("\n").split("\n")


def stretches(source: Sequence[str], is_diff: bool) -> list[tuple[str, list[str]]]:
    """Neighbours of one colour share an element: a span for each line makes a big report slow to open."""
    if not is_diff:
        return [("", list(source))]
    alike = groupby(_coloured(source), key=lambda pair: pair[0])
    return [(colour, [line for _, line in pairs]) for colour, pairs in alike]


def _coloured(diff: Sequence[str]) -> Iterator[tuple[str, str]]:
    """`--- ` names a file only before its first hunk. After that it is a removed line."""
    in_header = False
    for line in diff:
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        yield "meta" if in_header or line.startswith("@@") else _COLOURS.get(line[:1], ""), line
