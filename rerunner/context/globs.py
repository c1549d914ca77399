"""Expands and matches shell-style globs, with braces and `**` across folders."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from glob import escape

from rerunner.common.errors import RerunnerError

MAX_EXPANSIONS = 1000
MAX_NAME_PATTERN_CHARACTERS = 1024
MAX_EXPANDED_CHARACTERS = 1_000_000
# Which braces expand. A shell wants a comma in them.
SHELL_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
ANY_BRACES = re.compile(r"\{([^{}]+)\}")
_ESCAPE_OR_NEGATION = re.compile(r"\\(.)|\[!")


def expand_braces(pattern: str, source: str, braces: re.Pattern[str] = SHELL_BRACES) -> list[str]:
    """`*.{ts,js}` as `*.ts` and `*.js`. `source` is the file that holds the pattern."""
    done: list[str] = []
    pending = [pattern]
    work = 0
    while pending:
        current = pending.pop()
        choice = braces.search(current)
        options = choice[1].split(",") if choice else []
        work += len(current) * (len(options) + 1)
        if len(done) + len(pending) + len(options) > MAX_EXPANSIONS or work > MAX_EXPANDED_CHARACTERS:
            raise RerunnerError(
                f"{source}: braces expand to over {MAX_EXPANSIONS:,} patterns or "
                f"{MAX_EXPANDED_CHARACTERS:,} characters. Use `*` instead."
            )
        if choice:
            before, after = current[: choice.start(1) - 1], current[choice.end(1) + 1 :]
            pending += [before + option.strip() + after for option in reversed(options)]
        else:
            done.append(current)
    return list(dict.fromkeys(done))


def is_glob(text: str) -> bool:
    """Whether `text` has a wildcard or a brace."""
    return any(char in text for char in "*?[{")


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
        if len(part) > MAX_NAME_PATTERN_CHARACTERS:
            return False
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
        if not reached:
            return False
    return len(names) in reached


def scope_matches(patterns: tuple[str, ...], path: str) -> bool:
    """Whether `path` matches .gitignore-style patterns, in any letter case, without long backtracking."""
    names = path.lower().split("/")
    for depth in range(1, len(names) + 1):
        step, is_folder = "/".join(names[:depth]), depth < len(names)
        last = next((each for each in reversed(patterns) if _step_matches(each, step, is_folder)), "!")
        # `!` cannot take back a file whose folder has matched.
        if not last.startswith("!"):
            return True
    return False


def _step_matches(pattern: str, step: str, is_folder: bool) -> bool:
    if pattern.startswith("#") or (pattern.endswith("/") and not is_folder):
        return False
    glob = pattern.lower().removeprefix("!").removesuffix("/")
    glob = glob.removeprefix("/") if "/" in glob else f"**/{glob}"
    return glob_matches(_ESCAPE_OR_NEGATION.sub(_literal, glob), step)


def _literal(found: re.Match[str]) -> str:
    """Rewrites an escape or `[!` for `fnmatch`. To the agents, the `!` of `[!a]` is one of the set."""
    return "[\0!" if found[1] is None else escape(found[1])
