"""Which of the changed paths matter to an agent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rerunner.context.loader import Loader
from rerunner.context.model import Context
from rerunner.context.references import links, mentioned_paths
from rerunner.repo.sides import Sides
from rerunner.repo.tree import parents


def in_context(sides: Sides, loader: Loader, contexts: Sequence[Context], paths: Iterable[str]) -> set[str]:
    """Those of `paths` that the agent loads, runs or is configured by, in any of `contexts`."""
    files = {item.path for context in contexts for item in context.items}
    folders = {folder for context in contexts for folder in context.folders}
    for reference in (reference for context in contexts for reference in context.references):
        files.add(reference.path)
        if reference.target and not reference.skipped:
            files.add(reference.target)
            files.update(side.tree.follow(reference.target)[0] or "" for side in (sides.base, sides.head))
            if reference.kind == "symlink" and loader.owns(reference.path):
                folders.add(reference.target)
    return {
        path for path in paths if path in files or loader.owns(path) or not folders.isdisjoint(parents(path))
    }


def named_and_gone(sides: Sides, contexts: Sequence[Context], paths: Iterable[str]) -> set[str]:
    """Those of `paths` that head lacks, and that the context names, or whose vanished folder it names."""
    head = sides.head.tree
    deleted = [path for path in paths if path not in head.entries]
    if not deleted:
        return set()
    named: set[str | None] = {reference.target for context in contexts for reference in context.references}
    for item in {item for context in contexts for item in context.items}:
        named |= mentioned_paths(item)
        for link in links(item):
            named |= {link.target, link.target and sides.base.tree.resolve(link.target)}
    return {
        path
        for path in deleted
        if any(
            not named.isdisjoint(_endings(place))
            for place in (*parents(path), path)
            if not head.is_dir(place)
        )
    }


def _endings(path: str) -> list[str]:
    """Text often names a path from some folder down."""
    names = path.split("/")
    return ["/".join(names[start:]) for start in range(len(names))]
