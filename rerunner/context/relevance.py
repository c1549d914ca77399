"""Which of the changed paths matter to an agent."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from rerunner.context.loader import Loader
from rerunner.context.mentions import Watch, mentions, readings, vanished
from rerunner.context.model import Context
from rerunner.context.package_scripts import script_calls, scripts_in
from rerunner.context.references import links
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


def named_and_gone(sides: Sides, contexts: Sequence[Context], paths: Collection[str]) -> set[str]:
    """Those of `paths` whose loss takes away a file, a folder or a package script that the context names."""
    base, head = sides.base.tree, sides.head.tree
    items = [item for context in contexts for item in context.items]
    found = {
        path
        for path in paths
        if (lost := scripts_in(base, path).keys() - scripts_in(head, path).keys())
        and any(call.name in lost for item in items for call in script_calls(item.text))
    }
    losses = {path: vanished(head, path) for path in paths if path not in head.entries}
    if not losses:
        return found
    watch = Watch(place for places in losses.values() for place in places)
    targets = {reference.target for context in contexts for reference in context.references}
    written: set[str] = set()
    for item in items:
        if item.is_file and watch.may_be_in(item.text):
            targets.update(link.target for link in links(item))
            for mention in mentions(item.text, watch):
                written.add(mention.path)
                targets.update(readings(mention, item.path))
    for target in filter(None, targets):
        place, symlinks = base.follow(target)
        written.update((place or target, *symlinks))
    return found | {
        path
        for path, places in losses.items()
        if any(not written.isdisjoint(_endings(place)) for place in places)
    }


def _endings(path: str) -> list[str]:
    """Text often names a path from some folder down."""
    names = path.split("/")
    return ["/".join(names[start:]) for start in range(len(names))]
