"""Path patterns as .gitignore reads them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from rerunner.repo.tree import Tree, is_within, join, parents

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_IGNORE_FILE_BYTES = 1024 * 1024


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """As in git, `!` cannot take back a file whose folder has matched."""
    return bool(patterns) and any(_compile(patterns).match_file(step) for step in _steps(path))


def matches_from_root(pattern: str, path: str) -> bool:
    """For a task's paths, where `README.md` means the root's and `[id]` may well be a folder's name."""
    plain = pattern.removeprefix("./").strip("/")
    return is_within(path, plain) or (any(char in plain for char in "*?[") and matches((f"/{plain}",), path))


def is_ignored(tree: Tree, path: str) -> bool:
    """Whether the tree's own .gitignore files cover `path`, as a file or as a folder."""
    rules = [(directory, lines) for directory in parents(path) if (lines := _ignore_lines(tree, directory))]
    for step in (*_steps(path), f"{path}/"):
        # The nearest file with an opinion decides.
        opinions = (
            _compile(lines).check_file(step[len(directory) :].lstrip("/")).include
            for directory, lines in reversed(rules)
            if len(step) > len(join(directory, ""))
        )
        if next((opinion for opinion in opinions if opinion is not None), False):
            return True
    return False


def _steps(path: str) -> list[str]:
    return [*(f"{directory}/" for directory in parents(path)[1:]), path]


@lru_cache(maxsize=256)
def _ignore_lines(tree: Tree, directory: str) -> tuple[str, ...]:
    file = join(directory, ".gitignore")
    if not tree.is_file(file) or tree.size(file) > MAX_IGNORE_FILE_BYTES:
        return ()
    return tuple(tree.read(file).decode("utf-8-sig", errors="replace").splitlines())


@lru_cache(maxsize=1024)
def _compile(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    valid = []
    for pattern in patterns:
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error):
            # A malformed pattern matches nothing, and the others still count.
            continue
        valid.append(pattern)
    return GitIgnoreSpec.from_lines(valid)
