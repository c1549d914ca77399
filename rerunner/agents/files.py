"""Helpers for any agent's loader: find files in a tree and turn them into context items."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

from rerunner.context.change import ItemKind, When
from rerunner.context.files import text_or_empty
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem, estimate_tokens
from rerunner.repo.tree import Tree


def file_item(
    tree: Tree, kind: ItemKind, path: str, why: str, when: When = "start", sent: Callable[[str], str] = str
) -> ContextItem:
    """Builds the context item for a file. `sent` picks the part of its text that reaches the model."""
    return _item(kind, path, why, when, sent, text_or_empty(tree, path), tree.size(path))


@lru_cache(maxsize=8192)
def _item(
    kind: ItemKind, path: str, why: str, when: When, sent: Callable[[str], str], text: str, size: int
) -> ContextItem:
    """Most files are the same on both sides."""
    tokens = estimate_tokens(sent(text))
    return ContextItem(
        kind=kind,
        name=path,
        path=path,
        when=when,
        why=why,
        bytes=size,
        tokens=tokens,
        start_tokens=tokens if when == "start" else 0,
        text=text,
    )


def body_of(text: str) -> str:
    """Returns a Markdown text without its frontmatter."""
    return split_frontmatter(text)[1].strip()


def files_under(tree: Tree, folder: str, ending: str) -> Iterator[tuple[str, str]]:
    """Each file's name from `folder`, without `ending`, and its real path."""
    names = [named for named in tree.walk(folder) if named.endswith(ending)]
    tree.read_ahead(names)
    for named in names:
        if path := tree.resolve_file(named):
            yield named[len(folder) + 1 :].removesuffix(ending), path


def with_contents(tree: Tree, paths: list[str]) -> list[str]:
    """`paths`, and every entry below those of them that are directories or link to one."""
    return [*paths, *(file for path in paths for file in tree.under(tree.resolve(path) or path))]
