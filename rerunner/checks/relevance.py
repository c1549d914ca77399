"""Decides which changed files matter: those that start a review, and those read only on demand."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rerunner.common.masking import mask
from rerunner.common.text import listed
from rerunner.context.change import NotTested
from rerunner.context.loader import Loader
from rerunner.context.model import Context
from rerunner.context.reading_list import told_to_read
from rerunner.context.relevance import in_context, removed_but_named
from rerunner.repo.patterns import matches
from rerunner.repo.sides import Sides
from rerunner.repo.tree import parent, parents
from rerunner.suite.records import Suite


@dataclass(frozen=True)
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
    for rules, pair in loaded:
        # A task that starts lower down can load other settings, with other scripts.
        starts = {task.cwd for task in suite.tasks} - {""}
        lower = [rules.load(side.tree, cwd) for cwd in starts for side in (sides.base, sides.head)]
        relevant |= in_context(
            (sides.base.tree, sides.head.tree), rules, [pair.base, pair.head, *lower], heeded, published
        )
        named |= removed_but_named(sides, [pair.base, pair.head], heeded - relevant)
    return frozenset(relevant), frozenset(named - relevant)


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
