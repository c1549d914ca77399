"""Finds rules and subagents that lie in the right folder, with an extension that the agent does not read."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from rerunner.context.model import ContextItem, Problem
from rerunner.repo.tree import Tree

MARKDOWN = (".md", ".mdc", ".mdx", ".markdown")
_NOTES = ("readme", "license", "changelog", "index", "agents", "claude")


def unread_files(
    tree: Tree,
    items: Sequence[ContextItem],
    agent: str,
    folder: str,
    extension: str,
    mistaken: Sequence[str] = MARKDOWN,
    fix: str = "",
) -> Iterator[Problem]:
    """Reports each file in `folder` that has one of the `mistaken` extensions in place of `extension`."""
    if not (names := list(tree.walk(folder))):
        return
    used = [item for item in items if item.when != "never"]
    loaded = {item.path for item in used}
    for name in names:
        stem, ending = posixpath.splitext(name)
        if ending == extension or ending.lower() not in mistaken or tree.is_symlink(name):
            continue
        path, base = tree.resolve_file(name), posixpath.basename(name)
        # The folder is a link to another agent's, or the file is the source of one that does load.
        if path != name or path in loaded or tree.resolve_file(stem + extension):
            continue
        is_note = base.startswith(("_", ".")) or posixpath.basename(stem).lower() in _NOTES
        # A file that the context names is there to be opened on demand.
        if is_note or any(base in item.text for item in used):
            continue
        yield Problem(
            kind="no-effect",
            path=name,
            message=f"{agent} reads only `{extension}` files in `{folder}/`, so it never loads this one.",
            fix=fix or f"Rename it to `{posixpath.basename(stem)}{extension}`.",
            certain=False,
            identity=f"extension {base}",
            cause=f"extension in {folder}",
            across_files=True,
        )
