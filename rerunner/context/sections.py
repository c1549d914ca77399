"""Splits an instruction file at its headings, into the sections that reports and `covers` name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rerunner.context.markdown import blocks

_TOP, _ORDER = "(top)", "(order of sections)"
_HASHED = re.compile(r"^ {0,3}(#{1,6})[ \t]+(.+)", re.MULTILINE)
_UNDERLINE = re.compile(r" {0,3}(?:(=+)|-+)[ \t]*$", re.MULTILINE)


class _Heading(NamedTuple):
    """A Markdown heading and its offset in the text."""

    at: int
    level: int
    title: str


class PlacedSection(NamedTuple):
    """A section, the number of its first line, and the titles above it with its own last."""

    name: str
    line: int
    text: str
    headings: tuple[str, ...]


def placed_sections(path: str, text: str) -> Iterator[PlacedSection]:
    """Yields the sections of a text with "\\n" line ends, less the blank ones."""
    outline = list(_headings(text))
    repeated = [title for title, n in Counter(h.title for h in outline).items() if n > 1]
    line, above = 1, list[_Heading]()
    for heading, (title, part) in zip([None, *outline], _cut(text, outline, repeated).items(), strict=True):
        if heading:
            above = [*(parent for parent in above if parent.level < heading.level), heading]
        if part.strip():
            name = f"{path} §{title}" if outline else path
            yield PlacedSection(name, line, part, tuple(each.title for each in above))
        line += part.count("\n")


class SectionSplit:
    """Both sides of a Markdown file by section. `names` holds the sections that changed."""

    def __init__(self, path: str, base: bytes, head: bytes) -> None:
        self._newline = "\r\n" if b"\r\n" in (head or base) else "\n"
        texts = [data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n") for data in (base, head)]
        outlines = [list(_headings(text)) for text in texts]
        repeated = {
            title for outline in outlines for title, n in Counter(h.title for h in outline).items() if n > 1
        }
        self._base, self._head = old, new = [
            _cut(text, outline, repeated) for text, outline in zip(texts, outlines, strict=True)
        ]
        # A section gains a blank line when another is added below it.
        changed = [t for t in {**new, **old} if old.get(t, "").rstrip() != new.get(t, "").rstrip()]
        if [title for title in old if title in new] != [title for title in new if title in old]:
            changed.append(_ORDER)
        self._path, self._has_headings = path, any(outlines)
        self.names = {title: self._name(title) for title in changed}

    def _name(self, title: str) -> str:
        return f"{self._path} §{title}" if self._has_headings else self._path

    def every_name(self) -> list[str]:
        """Names the sections that either side has, changed or not."""
        sections = (*self._head.items(), *self._base.items())
        return list(dict.fromkeys(self._name(title) for title, text in sections if text.strip()))

    def reworded(self) -> dict[str, str]:
        """The sections whose words differ, by name, each with the text of both sides."""
        texts = {title: (self._base.get(title, ""), self._head.get(title, "")) for title in self.names}
        return {
            self.names[t]: f"{old}\n{new}" for t, (old, new) in texts.items() if old.split() != new.split()
        }

    def restore(self, keys: Collection[str]) -> bytes:
        """Returns head's text with the sections in `keys` restored to base."""
        leading, other = (self._base, self._head) if _ORDER in keys else (self._head, self._base)
        order, at = list(leading), 0
        for title in other:
            if title not in leading:
                order.insert(at, title)
            at = order.index(title) + 1
        *texts, last = [
            text for title in order if (text := (self._base if title in keys else self._head).get(title))
        ] or [""]
        # Without the blank line, an underlined heading would swallow the paragraph above it.
        joined = "".join(_ended(text, after) for text, after in zip(texts, [*texts, last][1:], strict=True))
        return (joined + last).replace("\n", self._newline).encode(errors="surrogateescape")


def sections_of(data: bytes) -> dict[str, str]:
    """A file's sections by title. Each runs to the next heading of any level."""
    return SectionSplit("", b"", data)._head


def without_sections(data: bytes, titles: Collection[str]) -> bytes:
    """Returns a file's text less the sections with these titles."""
    return SectionSplit("", b"", data).restore(titles)


def _ended(text: str, following: str) -> str:
    """Ends a section with the line breaks that the following heading needs."""
    ending = "\n" if _HASHED.match(following) else "\n\n"
    return text if text.endswith(ending) else text.rstrip("\n") + ending


def _headings(text: str) -> Iterator[_Heading]:
    """Yields a Markdown text's headings, outside code, HTML and lists."""
    for block in blocks(text):
        if block.is_html or block.in_list_item:
            continue
        hashed = list(_HASHED.finditer(text, block.start, block.end))
        for hit in hashed:
            title = hit[2].strip()
            bare = title.rstrip("#")
            yield _Heading(hit.start(), len(hit[1]), bare.rstrip() if bare.endswith(" ") else title)
        underline = _UNDERLINE.match(text, block.end)
        if underline and not hashed and not text.startswith(">", block.start):
            yield _Heading(block.start, 1 if underline[1] else 2, " ".join(block.content.split()))


def _cut(text: str, outline: list[_Heading], repeated: Collection[str]) -> dict[str, str]:
    """Splits a text into sections by title. A repeated title gets its parent's, and then a number."""
    starts = [*(heading.at for heading in outline), len(text)]
    sections = {_TOP: text[: starts[0]]}
    above: list[_Heading] = []
    seen = Counter[str]()
    for heading, end in zip(outline, starts[1:], strict=True):
        above = [parent for parent in above if parent.level < heading.level]
        title = name = (
            f"{above[-1].title} > {heading.title}" if above and heading.title in repeated else heading.title
        )
        while name in sections or name == _ORDER:
            seen[title] += 1
            name = f"{title} ({seen[title] + 1})"
        sections[name] = text[heading.at : end]
        above.append(heading)
    return sections
