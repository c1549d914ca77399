"""Which of the changed paths matter to an agent."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from rerunner.context.loader import Loader
from rerunner.context.mentions import NameFilter, deleted_paths, mentions, possible_targets
from rerunner.context.model import Context, ContextItem, Reference
from rerunner.context.package_scripts import lost_scripts, script_calls
from rerunner.context.references import links
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree, parents


def in_context(
    trees: Sequence[Tree],
    loader: Loader,
    contexts: Sequence[Context],
    paths: Iterable[str],
    published: Collection[str] = (),
) -> set[str]:
    """Those of `paths` that the agent loads, runs or is configured by, in any of `contexts`.

    A `published` path, such as a plugin's `.mcp.json`, does not count by its name alone.
    """
    files = {
        item.path for context in contexts for item in context.items if item.path not in context.documented
    }
    folders = {folder for context in contexts for folder in context.folders}
    for reference in (reference for context in contexts for reference in context.references):
        files.add(reference.path)
        if reference.target and not reference.skipped:
            files.add(reference.target)
            files.update(tree.follow(reference.target)[0] or "" for tree in trees)
            if reference.kind == "symlink" and loader.owns(reference.path):
                folders.add(reference.target)
    return {
        path
        for path in paths
        if path in files
        or (loader.owns(path) and path not in published)
        or not folders.isdisjoint(parents(path))
    }


def removed_but_named(sides: Sides, contexts: Sequence[Context], paths: Collection[str]) -> set[str]:
    """Those of `paths` whose loss takes away a file, a folder or a package script that the context names."""
    base, head = sides.base.tree, sides.head.tree
    # Most items are the same on both sides.
    items = {(item.path, item.text): item for context in contexts for item in context.items}.values()
    found = {
        path
        for path in paths
        if (lost := lost_scripts(base, head, path))
        and any(call.name in lost for item in items for call in script_calls(item.text))
    }
    losses = {path: deleted_paths(head, path) for path in paths if path not in head.entries}
    if not losses:
        return found
    references = [reference for context in contexts for reference in context.references]
    named = _named(
        base, items, references, NameFilter(place for places in losses.values() for place in places)
    )
    return found | {
        path
        for path, places in losses.items()
        if any(not named.isdisjoint(_endings(place)) for place in places)
    }


def _named(
    base: Tree, items: Iterable[ContextItem], references: Iterable[Reference], watch: NameFilter
) -> set[str]:
    """Paths as they are written, and where each led on base."""
    targets = {reference.target for reference in references}
    named: set[str] = set()
    for item in items:
        if item.is_file and watch.may_be_in(item.text):
            targets.update(link.target for link in links(item))
            for mention in mentions(item.text, watch):
                named.add(mention.path)
                targets.update(possible_targets(mention, item.path))
    for target in filter(None, targets):
        place, symlinks = base.follow(target)
        named.update((place or target, *symlinks))
    return named


def _endings(path: str) -> list[str]:
    """Lists a path's suffixes, since text often names a path from some folder down."""
    names = path.split("/")
    return ["/".join(names[start:]) for start in range(len(names))]
