"""Shell-style globs: braces, and `**` across folders."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from rerunner.errors import RerunnerError

MAX_EXPANSIONS = 1000
_INNERMOST_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")


def expand_braces(pattern: str, source: str) -> list[str]:
    """`*.{ts,js}` as `*.ts` and `*.js`. `source` is the file that holds the pattern."""
    done: list[str] = []
    pending = [pattern]
    while pending:
        current = pending.pop()
        if choice := _INNERMOST_CHOICE.search(current):
            before, after = current[: choice.start()], current[choice.end() :]
            pending += [
                before + option + after for option in choice[1].split(",")[: MAX_EXPANSIONS + 1][::-1]
            ]
        else:
            done.append(current)
        if len(done) + len(pending) > MAX_EXPANSIONS:
            raise RerunnerError(
                f"{source}: braces expand to over {MAX_EXPANSIONS:,} patterns. Use `*` instead."
            )
    return list(dict.fromkeys(done))


def split_commas(text: str) -> list[str]:
    """The parts between commas that stand outside braces."""
    parts = []
    depth = start = 0
    for mark in re.finditer("[{},]", text):
        depth += {"{": 1, "}": -1, ",": 0}[mark[0]]
        if mark[0] == "," and depth == 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def glob_matches(pattern: str, path: str) -> bool:
    """Whether the whole of `path` matches, letter case included."""
    names = path.split("/")
    reached = {0}
    for part in pattern.split("/"):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
        if not reached:
            return False
    return len(names) in reached
