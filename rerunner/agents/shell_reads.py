"""Which files a shell command reads, as far as its text shows."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase

from rerunner.agents.shell import SimpleCommand, simple_commands
from rerunner.repo.tree import Tree, join

_READERS = {"cat", "head", "tail", "nl", "less", "more", "bat", "tac"}
# Their first argument is a pattern or a script.
_SEARCHERS = {"sed", "grep", "rg", "awk"}


def files_read(script: str, folder: str = "") -> list[str]:
    """Lists the paths and globs that a script reads, absolute or from where `folder` starts."""
    return [
        posixpath.join(command.folder or "", name)
        for command in simple_commands(script, folder) or ()
        for name in _names(command)
        if command.folder is not None or name.startswith("/")
    ]


def _names(command: SimpleCommand) -> list[str]:
    if command.program not in _READERS | _SEARCHERS:
        return []
    words = enumerate(command.words[1:], 1)
    operands = [(place, word) for place, word in words if not word.startswith("-") and not word.isdecimal()]
    files = operands[1:] if command.program in _SEARCHERS else operands
    return [*(word for place, word in files if place not in command.expanded), *command.inputs]


def files_matching(tree: Tree, pattern: str) -> Iterator[str]:
    """The real files that a shell would put for `pattern`, which starts from the tree's root."""
    if path := tree.resolve_file(pattern):
        yield path
        return
    if not set(pattern) & set("*?["):
        return
    found = [""]
    for step in pattern.split("/"):
        found = [join(folder, name) for folder in found for name in _children(tree, folder, step)]
    yield from filter(None, map(tree.resolve_file, found))


def _children(tree: Tree, folder: str, step: str) -> list[str]:
    if (real := tree.resolve(folder)) is None:
        return []
    if tree.resolve(join(real, step)) is not None:
        return [step]
    names = (name for name in tree.children(real) if step.startswith(".") or not name.startswith("."))
    return [name for name in names if fnmatchcase(name, step)]
