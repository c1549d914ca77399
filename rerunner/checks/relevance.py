"""Decides which changed files matter: those that start a review, and those read only on demand."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.common.text import listed
from rerunner.context.change import NotTested
from rerunner.context.files import text_or_empty
from rerunner.context.loader import Loader
from rerunner.context.model import Context
from rerunner.context.reading_list import told_to_read
from rerunner.context.relevance import in_context, removed_but_named
from rerunner.repo.patterns import matches
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree, join, parent, parents
from rerunner.suite.records import Suite


@record
class AgentContexts:
    """One agent's context on both sides, loaded from the repository's root."""

    base: Context
    head: Context


def suite_changed(sides: Sides, path: str) -> bool:
    behind_links = (side.tree.follow(path)[0] for side in (sides.base, sides.head))
    return not sides.changed.isdisjoint((path, *behind_links))


def relevant_and_named(
    sides: Sides,
    suite: Suite,
    loaded: Iterable[tuple[Loader, AgentContexts]],
    published: frozenset[str] = frozenset(),
) -> tuple[frozenset[str], frozenset[str]]:
    """The changed paths that can change what an agent does, and those gone that the context only names."""
    heeded = {path for path in sides.changed if not matches(suite.ignore_paths, path)}
    relevant = {path for path in heeded if matches(suite.paths, path)}
    if suite_changed(sides, suite.path):
        relevant.add(suite.path)
    named: set[str] = set()
    trees = (sides.base.tree, sides.head.tree)
    # Custom agents that load alike share a loader.
    pairs = dict(loaded)
    for rules, pair in pairs.items():
        if undecided := heeded - relevant:
            relevant |= in_context(trees, rules, [pair.base, pair.head], undecided, published)
            named |= removed_but_named(sides, [pair.base, pair.head], undecided - relevant)
    # A task that starts lower down can load other settings, with other scripts.
    starts = sorted({task.cwd for task in suite.tasks} - {""})
    for rules in pairs:
        if undecided := heeded - relevant:
            distinct = _distinct_starts(trees, rules, starts, undecided)
            lower = [rules.load(tree.seen_from(cwd), cwd) for cwd in distinct for tree in trees]
            relevant |= in_context(trees, rules, lower, undecided, published)
    return frozenset(relevant), frozenset(named - relevant)


def _distinct_starts(
    trees: Sequence[Tree], rules: Loader, starts: Iterable[str], changed: Iterable[str]
) -> Iterator[str]:
    """Leaves out each start that can reach no other of the `changed` paths than a sibling does.

    With no changed path in it and nothing that points out of it, it reaches them only through what is above.
    """
    holders = {folder for path in changed for folder in (*parents(path), path)}
    covered: set[str] = set()
    for cwd in starts:
        if cwd in holders or any(_may_point_out(tree, rules, cwd) for tree in trees):
            yield cwd
        elif parent(cwd) not in covered:
            covered.add(parent(cwd))
            yield cwd


def _may_point_out(tree: Tree, rules: Loader, folder: str) -> bool:
    """Whether `folder` has a symlink, configuration, or a text of the agent's that may hold an import."""
    return tree.follow(folder)[0] != folder or any(
        tree.is_symlink(path)
        or path == join(folder, ".env")
        or (rules.owns(path) and (not path.endswith(".md") or "@" in text_or_empty(tree, path)))
        for path in tree.under(folder)
    )


def files_to_read(sides: Sides, suite: Suite, pairs: Sequence[AgentContexts]) -> dict[str, str]:
    """The changed files that head's context tells the agent to read, and where it does."""
    items = [item for pair in pairs for item in pair.head.items]
    loadable = {item.path for item in items}
    changed = [
        path
        for path in (() if sides.is_audit else sides.changed)
        if path in sides.head.tree.entries and path not in loadable and not matches(suite.ignore_paths, path)
    ]
    return told_to_read(sides.head.tree, items, changed) if changed else {}


def on_demand_files(
    sides: Sides, pairs: Sequence[AgentContexts], relevant: frozenset[str], to_read: Iterable[str]
) -> tuple[str, ...]:
    """`to_read`, and the changed files that a skill bundles."""
    loadable = {item.path for pair in pairs for item in pair.head.items}
    skills = {parent(item.path) for pair in pairs for item in pair.head.items if item.kind == "skill"} - {""}
    kept = (path for path in relevant - loadable if path in sides.head.tree.entries)
    return tuple(
        map(mask, sorted({*to_read, *(path for path in kept if skills.intersection(parents(path)))}))
    )


def untested_reading(suite: Suite, to_read: dict[str, str]) -> tuple[str, tuple[NotTested, ...]]:
    """Says that files which the agent is told to read have changed, though they start no runs."""
    paths = sorted(to_read)
    task = "" if suite.tasks else "a task, and "
    line = f"paths = {json.dumps(paths[:3], ensure_ascii=False)}"
    fix = f"To have it tested, add {task}`{line}` at the top of {suite.path}."
    told = f"`{to_read[paths[0]]}` tells the agent to read {'it' if len(paths) == 1 else 'the first'}"
    note = mask(f"{listed(paths, 3)} changed and was not tested: {told}, but nothing loads it. {fix}")
    # With no task, no run would have been due.
    unseen = (NotTested(mask(path), mask(f"`{to_read[path]}` tells the agent to read it")) for path in paths)
    return note, tuple(unseen) if suite.tasks else ()


def untested_for_others(
    suite: Suite, paths: Sequence[str], others: Sequence[str]
) -> tuple[str, tuple[NotTested, ...]]:
    """Says that changed files start no runs, since only agents that do no task read them."""
    running = suite.running(())
    why = f"it reaches only {listed(others)}, and the tasks are done by {listed(running)}"
    fix = f"Add `agents = {json.dumps([*running, *others])}` at the top of `{suite.path}`."
    note = mask(f"No runs are due for {listed(paths, 3)}: the change reaches no agent that does the tasks.")
    return note, tuple(NotTested(mask(path), why, fix) for path in paths)
