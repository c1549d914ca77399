"""Matches paths against patterns in .gitignore's syntax."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from rerunner.common.text import decode_utf8
from rerunner.repo.tree import Tree, is_within, join, parents

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_IGNORE_FILE_BYTES, MAX_IGNORE_LINES = 1024 * 1024, 5000
# A pattern becomes a regular expression, whose time on a near miss grows by a power of each of these.
MAX_STARS_IN_A_NAME, MAX_DOUBLE_STARS = 4, 3


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Whether the patterns cover `path`. As in git, `!` cannot take back a file whose folder has matched."""
    return bool(patterns) and any(_compile(patterns).match_file(step) for step in _folders_and_path(path))


def matches_from_root(pattern: str, path: str) -> bool:
    """Whether a task's path pattern covers `path`.

    Here `README.md` means the root's, and `[id]` may well be a folder's name.
    """
    plain = pattern.removeprefix("./").strip("/")
    return is_within(path, plain) or (any(char in plain for char in "*?[") and matches((f"/{plain}",), path))


def is_ignored(tree: Tree, path: str) -> bool:
    """Whether the tree's own .gitignore files cover `path`, as a file or as a folder."""
    rules = [(directory, lines) for directory in parents(path) if (lines := _ignore_lines(tree, directory))]
    return _is_covered(tuple(rules), path)


@lru_cache(maxsize=4096)
def _is_covered(rules: tuple[tuple[str, tuple[str, ...]], ...], path: str) -> bool:
    """Whether .gitignore rules cover `path`.

    `rules` are the folders above `path`, each with the lines of its .gitignore.
    """
    for step in (*_folders_and_path(path), f"{path}/"):
        # The nearest file with an opinion decides.
        opinions = (
            _opinion(lines, step[len(directory) :].lstrip("/"))
            for directory, lines in reversed(rules)
            if len(step) > len(join(directory, ""))
        )
        if next((opinion for opinion in opinions if opinion is not None), False):
            return True
    return False


def _opinion(lines: tuple[str, ...], step: str) -> bool | None:
    spec = _compile_for_folders(lines) if step.endswith("/") else _compile(lines)
    return spec.check_file(step.removesuffix("/")).include


@lru_cache(maxsize=256)
def _compile_for_folders(lines: tuple[str, ...]) -> GitIgnoreSpec:
    # pathspec lets a pattern for files outrank a later one for folders, so that `*` would beat `!*/`.
    return _compile(tuple(line.rstrip().removesuffix("/") for line in lines))


def is_too_intricate(pattern: str) -> bool:
    """Whether a pattern has so many stars that matching it could take very long."""
    names = pattern.split("/")
    stars = (name.count("*") for name in names)
    return max(stars) > MAX_STARS_IN_A_NAME or names.count("**") > MAX_DOUBLE_STARS


def _folders_and_path(path: str) -> list[str]:
    """Lists the folders above `path`, each with its slash, and then `path`."""
    return [*(f"{directory}/" for directory in parents(path)[1:]), path]


@lru_cache(maxsize=256)
def _ignore_lines(tree: Tree, directory: str) -> tuple[str, ...]:
    file = join(directory, ".gitignore")
    if not tree.is_file(file) or tree.size(file) > MAX_IGNORE_FILE_BYTES:
        return ()
    return tuple(decode_utf8(tree.read(file)).splitlines()[:MAX_IGNORE_LINES])


@lru_cache(maxsize=1024)
def _compile(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    compiled: list[Any] = []
    for pattern in filterfalse(is_too_intricate, patterns):
        # A malformed pattern matches nothing, and the others still count.
        with suppress(ValueError, re.error):
            compiled += GitIgnoreSpec.from_lines([pattern]).patterns
    return GitIgnoreSpec(compiled)
