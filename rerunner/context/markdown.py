"""Markdown's structure, as far as loading and references need it. Text has "\\n" line ends."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Inline parsing is slow on a giant paragraph; past this it is taken as plain text.
MAX_INLINE_CHARACTERS = 100_000
# The agents close frontmatter at the first three dashes, even in the middle of a line.
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)---[ \t]*", re.DOTALL)


@dataclass(frozen=True)
class Block:
    """A paragraph, heading or HTML block. Code blocks are left out."""

    content: str
    # Where its lines lie in the file's text.
    start: int
    end: int
    # The number of its first line.
    line: int
    is_html: bool
    in_list_item: bool


@dataclass(frozen=True)
class Inline:
    # Stretches of text that no emphasis, code span, tag or escape interrupts.
    runs: tuple[str, ...]
    # Destinations of links and images, percent-encoded.
    links: tuple[str, ...] = ()


class Locator:
    """Gives the line and column of things found in a block, when asked in the order they stand."""

    def __init__(self, text: str, block: Block) -> None:
        self._text, self._block = text, block
        self._at, self._line = block.start, block.line
        self._next = block.start

    def find(self, written: str) -> tuple[int, int | None]:
        at = self._text.find(written, self._next, self._block.end)
        if at < 0:
            return self._line, None
        self._line += self._text.count("\n", self._at, at)
        self._at, self._next = at, at + len(written)
        return self._line, at - self._text.rfind("\n", 0, at)


def split_frontmatter(text: str) -> tuple[str | None, str]:
    """The frontmatter, if any, and the rest."""
    found = _FRONTMATTER.match(text)
    return (found[1], text[found.end() :]) if found else (None, text)


@lru_cache(maxsize=1024)
def _parse(text: str) -> tuple[tuple[Block, ...], dict[str, Any]]:
    _, body = split_frontmatter(text)
    skipped = text.count("\n", 0, len(text) - len(body))
    starts = [0, *(newline.end() for newline in re.finditer("\n", text)), len(text)]
    starts[skipped] = len(text) - len(body)
    definitions: dict[str, Any] = {}
    tokens = _parser(inline=False).parse(body, definitions)
    found = []
    containers: list[str] = []
    for token in tokens:
        if token.nesting > 0:
            containers.append(token.type)
        elif token.nesting < 0:
            containers.pop()
        elif token.type in ("inline", "html_block") and token.map:
            first, last = (skipped + line for line in token.map)
            in_item = containers[-2:] == ["list_item_open", "paragraph_open"]
            is_html = token.type == "html_block"
            found.append(Block(token.content, starts[first], starts[last], first + 1, is_html, in_item))
    return tuple(found), definitions


def blocks(text: str) -> tuple[Block, ...]:
    return _parse(text)[0]


def inline(text: str, block: Block) -> Inline:
    """What one of the blocks of `text` is made of."""
    if len(block.content) > MAX_INLINE_CHARACTERS:
        return Inline((block.content,))
    runs, links = [""], []
    for token in _parser(inline=True).parseInline(block.content, _parse(text)[1])[0].children or ():
        if token.type == "text":
            runs[-1] += token.content
        elif token.type == "softbreak":
            runs[-1] += "\n"
        elif token.type == "text_special" and (token.info == "entity" or token.content == token.markup):
            runs[-1] += token.markup
        else:
            runs.append("")
            if token.type in ("link_open", "image"):
                links.append(str(token.attrs.get("href") or token.attrs.get("src") or ""))
    return Inline(tuple(filter(None, runs)), tuple(links))


@cache
def _parser(*, inline: bool) -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["text_join"] if inline else ["text_join", "inline"])
