"""Markdown's structure, as far as loading and references need it. Text has "\\n" line ends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from rerunner.common.records import record

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# The parser's time grows with lines and marks, and far faster on hostile text. Past these, a rough reading
# takes over, which knows only fences, comments, indented code, code spans and plain links.
MAX_PARSED_CHARACTERS = 500_000
MAX_PARSED_MARKS = 25_000
MAX_INLINE_MARKS = 2000
MAX_UNCLOSED_BRACKETS = 20
_INLINE_MARKS = "*_`[]<\\&"
_MARKS = f"{_INLINE_MARKS}\n>+-"
_ROUGH_BREAK = re.compile(
    r"^ {0,3}(?:(`{3}|~{3})(?:.*?\n {0,3}\1[^\n]*|.*)|(?P<comment><!--(?:.*?-->[^\n]*|.*)))"
    r"|\n\n(?: {4}|\t)[^\n]*(?:\n(?: {4}|\t)[^\n]*){0,1000}",
    re.DOTALL | re.MULTILINE,
)
MAX_ROUGH_BLOCKS = 20_000
_ROUGH_SPAN = re.compile(r"`[^`\n]+`")
_ROUGH_LINK = re.compile(r"\]\(([^\s()\[\]]{1,1024})\)")
# The agents close frontmatter at the first three dashes, even in the middle of a line.
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)---[ \t]*", re.DOTALL)


@record
class MarkdownBlock:
    """A paragraph, heading or HTML block. Code blocks are left out."""

    content: str
    # Where its lines lie in the file's text.
    start: int
    end: int
    # The number of its first line.
    line: int
    is_html: bool
    in_list_item: bool


@record
class Inline:
    """The plain text and the links of one block."""

    # Stretches of text that no emphasis, code span, tag or escape interrupts.
    runs: tuple[str, ...]
    # Destinations of links and images, percent-encoded.
    links: tuple[str, ...] = ()


class Locator:
    """Gives the line and column of things found in a block, when asked in the order they stand."""

    def __init__(self, text: str, block: MarkdownBlock) -> None:
        self._text, self._block = text, block
        self._at, self._line = block.start, block.line
        self._next = block.start
        self._line_start = text.rfind("\n", 0, block.start)

    def find(self, written: str) -> tuple[int, int | None]:
        """Returns the line and column of the next `written`. The column is None if it is not found."""
        at = self._text.find(written, self._next, self._block.end)
        if at < 0:
            return self._line, None
        self._line += self._text.count("\n", self._at, at)
        self._line_start = max(self._line_start, self._text.rfind("\n", self._at, at))
        self._at, self._next = at, at + len(written)
        return self._line, at - self._line_start


def split_frontmatter(text: str) -> tuple[str | None, str]:
    """The frontmatter, if any, and the rest."""
    found = _FRONTMATTER.match(text)
    return (found[1], text[found.end() :]) if found else (None, text)


@lru_cache(maxsize=1024)
def _parse(text: str) -> tuple[tuple[MarkdownBlock, ...], dict[str, Any]]:
    _, body = split_frontmatter(text)
    skipped = text.count("\n", 0, len(text) - len(body))
    if _is_huge(text):
        return tuple(_rough_blocks(text, len(text) - len(body), skipped + 1)), {}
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
            found.append(
                MarkdownBlock(token.content, starts[first], starts[last], first + 1, is_html, in_item)
            )
    return tuple(found), definitions


@lru_cache(maxsize=1024)
def _is_huge(text: str) -> bool:
    return len(text) > MAX_PARSED_CHARACTERS or sum(map(text.count, _MARKS)) > MAX_PARSED_MARKS


def _rough_blocks(text: str, at: int, line: int) -> Iterator[MarkdownBlock]:
    """Comments, and the stretches of prose between them and code. The last one takes whatever is left."""
    for found in islice(_ROUGH_BREAK.finditer(text, at), MAX_ROUGH_BLOCKS):
        yield MarkdownBlock(
            text[at : found.start()], at, found.start(), line, is_html=False, in_list_item=False
        )
        line += text.count("\n", at, found.start())
        if found["comment"]:
            yield MarkdownBlock(found[0], found.start(), found.end(), line, is_html=True, in_list_item=False)
        at, line = found.end(), line + found[0].count("\n")
    yield MarkdownBlock(text[at:], at, len(text), line, is_html=False, in_list_item=False)


def blocks(text: str) -> tuple[MarkdownBlock, ...]:
    """Lists a text's paragraphs, headings and HTML blocks."""
    return _parse(text)[0]


def inline(text: str, block: MarkdownBlock) -> Inline:
    """Splits one of the blocks of `text` into plain text and links."""
    marks = sum(map(block.content.count, _INLINE_MARKS))
    if not marks:
        return Inline((block.content,))
    unclosed = block.content.count("[") - block.content.count("]")
    if marks > MAX_INLINE_MARKS or unclosed > MAX_UNCLOSED_BRACKETS or _is_huge(text):
        prose = _ROUGH_SPAN.sub(" ", block.content)
        return Inline((prose,), tuple(dict.fromkeys(_ROUGH_LINK.findall(prose))))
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
