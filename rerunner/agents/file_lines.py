"""Splits repository files and tool output into normalized lines, so that they can be compared."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from rerunner.agents.files import body_of
from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.text import without_colour
from rerunner.context.files import text_or_empty
from rerunner.repo.tree import Tree

# How much of a repository is looked for in output that does not say where it came from.
MAX_SEARCHED_FILES, MAX_SEARCHED_BYTES = 3000, 8 * 2**20
_MAX_SEARCHED_FILE_BYTES = 256 * 2**10
PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst", ".adoc")
# Tools cut long lines.
_LINE_CHARACTERS = 200
_HAS_WORD = re.compile(r"\w")
# What ends a line number, a file's name or a label that a tool puts in front of a line.
_END_OF_PREFIX = re.compile(r'\A\s*\d+[-.) ]|\A[-+<>]|-\d+-|[:=] ?"|[:\t→│|]')
_MOST_PREFIXES = 4


@record
class FileLines:
    """The normalized lines of one file."""

    # Each line that has a word in it, in order.
    ordered: tuple[str, ...]
    every: frozenset[str]
    # Without frontmatter, which agents take off.
    body: frozenset[str]


class TreeLines:
    """A cache of the normalized lines of a tree's files."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._files: dict[str, FileLines] = {}
        self._searched: list[str] | None = None

    def of(self, path: str) -> FileLines:
        """Returns a file's lines, or none if it is empty, binary, too large or unreadable."""
        if path not in self._files:
            text = ""
            with suppress(RerunnerError):
                text = text_or_empty(self._tree, path)
            self._files[path] = _file_lines("" if "\0" in text else text)
        return self._files[path]

    def searched(self) -> list[str]:
        """Lists the files to search for, within the limits: prose first, then from the root down."""
        if self._searched is None:
            paths = filter(self._tree.is_file, self._tree.entries)
            ranked = sorted(paths, key=lambda path: (not path.endswith(PROSE), path.count("/"), path))
            self._searched = list(self._within_budget(ranked[:MAX_SEARCHED_FILES]))
        return self._searched

    def _within_budget(self, paths: list[str]) -> Iterator[str]:
        left = MAX_SEARCHED_BYTES
        for path in paths:
            with suppress(RerunnerError):
                if (size := self._tree.size(path)) <= min(left, _MAX_SEARCHED_FILE_BYTES):
                    left -= size
                    yield path


@lru_cache(maxsize=4)
def tree_lines(tree: Tree) -> TreeLines:
    """Returns the shared line cache of a tree."""
    return TreeLines(tree)


# Base and head share most of their files.
@lru_cache(maxsize=2 * MAX_SEARCHED_FILES)
def _file_lines(text: str) -> FileLines:
    ordered = tuple(lines_in(text))
    every = frozenset(ordered)
    body = every.intersection(lines_in(body_of(text))) if text.startswith("---") else every
    return FileLines(ordered, every, body or every)


def lines_in(text: str) -> Iterator[str]:
    """Yields each line that has a word in it, normalized."""
    return map(_plain, filter(_HAS_WORD.search, text.split("\n")))


def lines_shown(output: str) -> set[str]:
    """Every line that `output` may be showing: as it stands, and after each possible prefix."""
    lines = without_colour(output).split("\n")
    # A tool may answer in JSON.
    lines += [piece for line in lines if "\\n" in line for piece in _unescaped(line).split("\n")]
    shown = set()
    for line in lines:
        shown.add(_plain(line))
        # In a list, what follows a colon describes a file and is not the file: `- release: Tag it.`
        if not line.startswith("- "):
            ends = zip(_END_OF_PREFIX.finditer(line, 0, 400), range(_MOST_PREFIXES), strict=False)
            shown.update(_plain(line[end.end() :]) for end, _ in ends)
    return shown


def letters_only(text: str) -> str:
    """Drops all but word characters and folds case, to match text that was wrapped or joined."""
    return re.sub(r"\W+", "", text).casefold()


def total_length(lines: Iterable[str]) -> int:
    """Counts the characters in `lines`."""
    return sum(map(len, lines))


def _unescaped(line: str) -> str:
    return re.sub(
        r'\\([nrt"\\])', lambda found: {"n": "\n", "r": "", "t": "\t"}.get(found[1], found[1]), line
    )


def _plain(line: str) -> str:
    return " ".join(line[: 10 * _LINE_CHARACTERS].split())[:_LINE_CHARACTERS]
