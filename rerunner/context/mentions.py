"""Finds the paths that a context file mentions in code spans, code blocks and prose."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Literal
from urllib.parse import unquote

from rerunner.common.records import record
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, parent, parents

Markup = Literal["span", "fence", "prose"]

# Longer lines are data, and longer words are no paths.
MAX_LINE_CHARACTERS, MAX_PATH_CHARACTERS = 5000, 500
# Past any of these, the rest of a file is not read.
MAX_MENTIONS, MAX_LINES, MAX_CHARACTERS = 3000, 20_000, 500_000
_NAME = re.compile(r"[\w-]+")
_FENCE = re.compile(r"[ \t>]*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_SPAN = re.compile(r"(?<!`)(`{1,3})([^`]+)\1")
# `(shop)` and `[id]` are folders in some web frameworks.
_WORD = re.compile(r"(?:[\w.@+/~$*{}<>\\-]|(?<=/)\([\w.-]+\)(?=/)|(?<=/)\[{1,2}[\w.-]+\]{1,2})+")
_NOT_A_MENTION = re.compile(r"\w{2,20}://\S+|(?:\[[^\[\]]*)?\]\([^()]*\)|^ {0,3}\[[^\]]+\]: .*")
_ROOT_VARIABLE = re.compile(r"\$\{?\w*(?:(?:PROJECT|SKILL)_(?:DIR|ROOT)|REPO_ROOT)\}?/")
_FILE_IN_SPAN = re.compile(r"`[^`\n/]*/[^`\n]*\w\.[A-Za-z]")
# Chinese and Japanese put no space after a file's name.
_NEXT_WORDS = re.compile(r"(?<=\.[a-z]{2})[^\x00-\x7f][^/.]*$|(?<=\.[a-z]{3})[^\x00-\x7f][^/.]*$")
_NOT_LITERAL = re.compile(r"[~$*{}<>\\]")


@record
class Mention:
    """A word that may be a path, and where it stands."""

    written: str
    # 1-based.
    line: int
    column: int
    markup: Markup
    # The heading that it stands under.
    section: str

    @property
    def path(self) -> str:
        return posixpath.normpath(self.written).lstrip("/")


@record
class MarkdownLine:
    """One line of a Markdown file, with its heading and whether it is in a code block."""

    number: int
    # With comments blanked out.
    text: str
    in_fence: bool
    section: str
    # What its code block says that it is written in, in lower case.
    language: str = ""

    def markup(self, offset: int) -> Markup:
        """Tells whether `offset` lies in a code block, a code span or prose."""
        if self.in_fence:
            return "fence"
        spans = _spans(self.text)
        begun = bisect_right(spans, offset, key=lambda span: span[0])
        return "span" if begun and offset < spans[begun - 1][1] else "prose"


class NameFilter:
    """A quick test, by file name, that rules out texts that cannot mention any of some paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        names = (_NAME.findall(path.rpartition("/")[2]) for path in paths)
        self._names = {parts[0] for parts in names if parts}

    def may_be_in(self, text: str) -> bool:
        return (
            not self._names.isdisjoint(_NAME.findall(unquote(text[:MAX_CHARACTERS])))
            if self._names
            else False
        )


def deleted_paths(head: Tree, deleted: str) -> list[str]:
    """Lists a deleted file and the folders that went with it."""
    return [place for place in (*parents(deleted), deleted) if not head.is_dir(place)]


def mentions(text: str, watch: NameFilter | None = None) -> Iterator[Mention]:
    """Yields a text's mentions, bar links and URLs. `watch` skips most that cannot be one of its paths."""
    return islice(_mentions(lines(text), watch), MAX_MENTIONS)


def paths_in_spans(text: str) -> Iterator[Mention]:
    """Yields the mentions that stand in a code span and have a folder, from lines that name a file so."""
    if not _FILE_IN_SPAN.search(text):
        return iter(())
    likely = (line for line in lines(text) if not line.in_fence and _FILE_IN_SPAN.search(line.text))
    found = (
        mention for mention in _mentions(likely, None) if mention.markup == "span" and "/" in mention.path
    )
    return islice(found, MAX_MENTIONS)


def _mentions(text_lines: Iterable[MarkdownLine], watch: NameFilter | None) -> Iterator[Mention]:
    for line in text_lines:
        if watch and not watch.may_be_in(line.text):
            continue
        for offset, written in _words(line):
            if len(written) <= MAX_PATH_CHARACTERS and (not watch or watch.may_be_in(written)):
                yield Mention(written, line.number, offset + 1, line.markup(offset), line.section)


def possible_targets(mention: Mention, file: str) -> list[str]:
    """Lists the paths that a mention may name: from the folder of `file`, then from each above it."""
    folders = [""] if mention.written.startswith("/") else (parent(file), *parents(parent(file))[::-1])
    places = (repo_path(folder, mention.written.lstrip("/")) for folder in folders)
    return list(dict.fromkeys(filter(None, places)))


def lines(text: str) -> Iterator[MarkdownLine]:
    """Yields a text's lines, with comments blanked out."""
    fence, language, section, in_comment = "", "", "", False
    for number, line in enumerate(_lines_within_limits(text), 1):
        if not line or len(line) > MAX_LINE_CHARACTERS:
            continue
        if not in_comment and (mark := _FENCE.match(line)):
            if not fence:
                fence, language = mark[1], mark[2].strip().lower()
            elif mark[1].startswith(fence) and not mark[2].strip():
                fence = language = ""
            continue
        if not fence and (in_comment or line.lstrip().startswith("<!--")):
            _, closed, rest = line.partition("-->")
            line, in_comment = rest.rjust(len(line)), not closed
        if not fence and line.startswith("#"):
            section = line
        yield MarkdownLine(number, line, bool(fence), section, language)


def _lines_within_limits(text: str) -> list[str]:
    """Splits off the whole lines that fit the limits. A path cut short would name another."""
    return f"{text}\n"[:MAX_CHARACTERS].split("\n", MAX_LINES)[:-1]


def _words(line: MarkdownLine) -> Iterator[tuple[int, str]]:
    text = _NOT_A_MENTION.sub(lambda hit: " " * len(hit[0]), line.text)
    spans = set() if line.in_fence else set(_spans(text))
    for start, end in sorted(spans):
        # A name with spaces.
        if re.fullmatch(r"[\w.-]+/[\w./-]* [\w ./-]+", text[start:end]):
            yield start, text[start:end]
    for word in _WORD.finditer(text):
        start, written = word.start(), word[0]
        if (start, word.end()) not in spans:
            if "/" not in written and "." not in written:
                continue
            start += len(written) - len(written.lstrip("*"))
            written = _NEXT_WORDS.sub("", written.strip("*").rstrip("."))
        if variable := _ROOT_VARIABLE.match(written):
            start, written = start + variable.end(), written[variable.end() :]
        if not written.strip("./") or written[0] == "@" or _NOT_LITERAL.search(written):
            continue
        if "/" in written or "." in written or (start, word.end()) in spans:
            yield start, written


@lru_cache(maxsize=16)
def _spans(line: str) -> tuple[tuple[int, int], ...]:
    return tuple(span.span(2) for span in _SPAN.finditer(line))
