"""Finds the published skills and plugins that a change touches, and diffs them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from rerunner.agents.published import EVALS, Catalogue, Published, catalogue
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.common.text import listed
from rerunner.context.change import PUBLISHED, Change
from rerunner.context.diff import diff
from rerunner.context.model import Context
from rerunner.repo.patterns import matches, matches_from_root
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree, is_within, join, parent, parents
from rerunner.suite.records import Suite

_NOTHING = Context(agent=PUBLISHED)


@record
class PublishedPair:
    """One plugin, lone skill or marketplace of head, and what it was on base."""

    base: Context
    head: Context
    # Others of base that held some of its files. A fault that moved in from one of them is not new.
    origins: tuple[Context, ...] = ()


@record
class PublishedReview:
    """What a change does to the repository's published context."""

    changed: frozenset[str] = frozenset()
    # Those to check: what the change touches, or in an audit all.
    pairs: tuple[PublishedPair, ...] = ()
    # Only what differs: a repository may publish hundreds of skills.
    changes: tuple[Change, ...] = ()
    # How many of each `pairs` hold.
    skills: int = 0
    plugins: int = 0


def review_published(sides: Sides, suite: Suite) -> PublishedReview:
    """Works out which changed paths are published, what to check, and the rows of the diff."""
    base = Catalogue() if sides.is_audit else catalogue(sides.base.tree)
    head = catalogue(sides.head.tree)
    installed = {folder for task in suite.tasks for folder in task.install}
    if base == head == Catalogue() and not (installed or suite.evals):
        return PublishedReview()
    heeded = {path for path in sides.changed if not matches(suite.ignore_paths, path)}
    places = installed | {place for side in (base, head) for each in side.published for place in each.places}
    places.update(item.path for side in (base, head) for each in side.marketplaces for item in each.items)
    changed = frozenset(path for path in heeded if path in places or not places.isdisjoint(parents(path)))
    changed |= _eval_files(suite, heeded)
    if not (changed or sides.is_audit):
        return PublishedReview()
    old, new = _touched(base, head, changed), _touched(head, base, changed)
    pairs = [_pair(sides, base, each) for each in new]
    # An entry can lose its folder with no edit to the marketplace's file.
    listings = {each.items[0].path: each for each in base.marketplaces}
    pairs += (PublishedPair(listings.get(each.items[0].path, _NOTHING), each) for each in head.marketplaces)
    skills = len({skill.path for each in new for skill in each.skills})
    plugins = sum(each.plugin is not None for each in new)
    if sides.is_audit:
        return PublishedReview(pairs=tuple(pairs), skills=skills, plugins=plugins)
    old = [_with_scripts(sides.base.tree, each) for each in old]
    new = [_with_scripts(sides.head.tree, each) for each in new]
    roots = {each.items[0].path: each.root or "" for each in (*base.marketplaces, *head.marketplaces)}
    roots |= {
        item.path: each.path for each in (*old, *new) for item in each.context.items if item.path not in roots
    }
    rows = diff(sides, _joined(old, base.marketplaces), _joined(new, head.marketplaces))
    return PublishedReview(
        changed, tuple(pairs), tuple(_changes(rows, [*old, *new], roots, changed)), skills, plugins
    )


def _eval_files(suite: Suite, paths: Collection[str]) -> frozenset[str]:
    """Those of `paths` that define an eval case or trigger list, or did on base, or that a case is given."""
    places = {each.source for each in suite.triggers}
    for task in suite.tasks:
        places.update((task.source, task.scaffold, *(path for path, _ in task.files)))
    return frozenset(
        path
        for path in (paths if suite.evals else ())
        if not places.isdisjoint((path, *parents(path)))
        or any(matches_from_root(pattern, path) for pattern in suite.evals)
    )


def _touched(side: Catalogue, other: Catalogue, changed: Collection[str]) -> list[Published]:
    """Those that hold a changed path, and those that a marketplace now gives other contents or none."""
    around = {*changed, *(folder for path in changed for folder in parents(path))}
    twins = {(each.path, each.plugin): _outline(each) for each in other.published}
    return [
        each
        for each in side.published
        if not each.places.isdisjoint(around) or twins.get((each.path, each.plugin)) != _outline(each)
    ]


def _outline(published: Published) -> object:
    return [each.values for each in published.manifests], [item.path for item in published.context.items]


def _pair(sides: Sides, base: Catalogue, head: Published) -> PublishedPair:
    files = {item.path for item in head.context.items}
    files.update(old for old, new in sides.renames.items() if head.holds(new))

    def likeness(old: Published) -> tuple[bool, bool, int]:
        shared = sum(item.path in files for item in old.context.items)
        return old.path == head.path and old.plugin == head.plugin, old.name == head.name, shared

    related = sorted((old for old in base.published if any(likeness(old))), key=likeness, reverse=True)
    first, *others = [old.with_faults(sides.base.tree) for old in related] or [_NOTHING]
    return PublishedPair(first, head.with_faults(sides.head.tree), tuple(others))


def _with_scripts(tree: Tree, published: Published) -> Published:
    from rerunner.agents.published.faults import hook_script_items

    items = (*published.context.items, *hook_script_items(tree, published.context, published.path))
    return replace(published, context=replace(published.context, items=items))


def _joined(published: Sequence[Published], marketplaces: Sequence[Context]) -> Context:
    """All in one context, so that a skill which moves between plugins is one row."""
    contexts = (*(each.context for each in published), *marketplaces)
    return replace(_NOTHING, items=tuple(item for context in contexts for item in context.items))


def _changes(
    rows: Sequence[Change], touched: Sequence[Published], roots: Mapping[str, str], changed: Collection[str]
) -> Iterator[Change]:
    """The rows that differ. A bundled file shows in its skill's row, or else in one for its plugin."""
    shown = {path for row in rows for path in (row.path, row.renamed_from)}
    skills = (path for row in rows if row.kind == "skill" for path in (row.path, row.renamed_from))
    holders = {parent(path) for path in skills if path}
    # An installed copy has none of these.
    evals = {join(folder, EVALS) for folder in (*holders, *(each.path for each in touched))}
    bundled: dict[str | None, list[str]] = {}
    for path in sorted(set(changed) - shown):
        if evals.isdisjoint(parents(path)):
            folder = next((folder for folder in reversed(parents(path)) if folder in holders), None)
            bundled.setdefault(folder, []).append(path)
    for row in rows:
        files = bundled.get(parent(row.path)) if row.kind == "skill" else None
        if files and row.status in ("unchanged", "changed"):
            row = replace(row, status="changed", detail=_bundled_detail(files, parent(row.path)))
        if row.status != "unchanged":
            yield replace(row, published=roots[row.path])
    for root, plugin in {each.path: each for each in touched if each.plugin}.items():
        if files := [path for path in bundled.get(None, ()) if is_within(path, root) and plugin.holds(path)]:
            detail = _bundled_detail(files, root)
            name = mask(f"files of {plugin.name}")
            yield Change(
                PUBLISHED, "setting", name, files[0], "changed", "use", "use", detail=detail, published=root
            )


def _bundled_detail(paths: Sequence[str], folder: str) -> str:
    names = [path.removeprefix(f"{folder}/") for path in paths]
    return mask(f"bundled: {listed(names, 3)}".replace("`", ""))
