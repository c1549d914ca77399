"""Reads the edited files and the added lines from the git diff of an agent's work."""

from __future__ import annotations

import codecs
import re

from rerunner.common.records import record

# What `execute` puts in place of the middle of a long output.
LEFT_OUT = re.compile(r"\n\[[\d,]+ bytes left out\]\n")
_HEADER = "diff --git "
_RENAME = re.compile(r"(?:rename from|rename to|copy to) (.+)")


@record
class Edits:
    """What an agent changed in its workspace."""

    # A renamed file is here under both names.
    paths: tuple[str, ...]
    added: dict[str, tuple[str, ...]]
    has_all_paths: bool
    has_all_lines: bool


def read_diff(diff: str) -> Edits:
    paths: dict[str, None] = {}
    added: dict[str, list[str]] = {}
    pieces = LEFT_OUT.split(diff)
    for piece in pieces:
        # After a gap, lines belong to no known file until the next header. The last line may be a part.
        path, in_hunks = None, False
        for line in piece.split("\n")[:-1]:
            if line.startswith(_HEADER):
                path, in_hunks = _unrenamed_path(line.removeprefix(_HEADER)), False
                paths |= {path: None} if path else {}
            elif line.startswith("@@"):
                in_hunks = True
            elif in_hunks and path and line.startswith("+"):
                added.setdefault(path, []).append(line[1:].removesuffix("\r"))
            elif not in_hunks and (renamed := _RENAME.fullmatch(line)):
                path = _unquoted(renamed[1])
                paths[path] = None
    is_whole = len(pieces) == 1
    return Edits(tuple(paths), {path: tuple(lines) for path, lines in added.items()}, is_whole, is_whole)


def _unrenamed_path(names: str) -> str | None:
    """The path in `a/path b/path`. It may hold spaces, so the line is split in the middle."""
    middle = len(names) // 2
    old, new = _unquoted(names[:middle]), _unquoted(names[middle + 1 :])
    return new[2:] if old[2:] == new[2:] else None


def _unquoted(name: str) -> str:
    """Git quotes an unusual name as C does."""
    if not re.fullmatch(r'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"', name):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
