"""The length that Claude Code's documentation recommends for a CLAUDE.md. Nothing is lost past it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rerunner.context.model import Item, Problem
from rerunner.repo.tree import Tree, join, parent

RECOMMENDED_LINES = 200


def overlong(tree: Tree, files: Iterable[Item]) -> Iterator[Problem]:
    for item in {item.path: item for item in files if item.when != "never"}.values():
        lines = item.text.rstrip("\n").count("\n") + 1
        if lines > RECOMMENDED_LINES and tree.resolve_file(join(parent(item.path), "CLAUDE.md")) == item.path:
            yield Problem(
                kind="size",
                path=item.path,
                line=RECOMMENDED_LINES + 1,
                message=f"The file now has {lines:,} lines, past the {RECOMMENDED_LINES} "
                "recommended for Claude Code. That alone loses nothing.",
                fix="Move what only some tasks need into a skill, or into a rule with `paths`.",
                certain=False,
                only_when_new=True,
                identity="recommended length",
            )
