"""Selects the files that a variant's workspace starts with."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rerunner import agents
from rerunner.repo import renames
from rerunner.repo.listing import Entry
from rerunner.repo.names import names_at
from rerunner.repo.submodules import find_submodules, pinned, states
from rerunner.repo.tree import is_within
from rerunner.repo.workspace import Snapshot, overlay
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.records import SIDES
from rerunner.runs.variants import Variant
from rerunner.suite.records import SUITE_FILE

_PROSE = (".md", ".mdx", ".mdc", ".rst", ".adoc")


def snapshot(inputs: ReviewInputs, variant: Variant, start: str | None, solution: frozenset[str]) -> Snapshot:
    """Takes a variant's own files, or lays its context over other code, where `solution` is left as is."""
    repository, entries = inputs.repository, _entries(inputs, variant, start, solution)
    others = [
        _entries(inputs, other, start, solution)
        for other in inputs.variants
        if other is not variant and pinned(entries)
    ]
    submodules = find_submodules(repository.root, entries, *others)
    # Never head's: a tag on the change would tell the sides apart, and a later one would date the solution.
    names = names_at(repository, start or inputs.base_commit)
    return Snapshot(repository.root, entries, store=repository.store, submodules=submodules, names=names)


def submodule_states(snapshot: Snapshot) -> list[tuple[str, bool]]:
    """Lists a snapshot's submodules, each with whether its files are available."""
    return list(states(snapshot.entries, snapshot.submodules or {}))


def empty_submodule_notes(snapshots: Iterable[Snapshot]) -> list[str]:
    """Returns a note that names the submodules whose files the runs lacked, if any."""
    empty = sorted({path for each in set(snapshots) for path, filled in submodule_states(each) if not filled})
    if not empty:
        return []
    names = ", ".join(f"`{path}`" for path in empty[:5]) + (" and more" if empty[5:] else "")
    return [
        f"The runs had no files in the submodule{'s' if empty[1:] else ''} {names}. If the tasks need them, "
        "run `git submodule update --init --recursive`, and fetch there the commit that each side names."
    ]


def _entries(
    inputs: ReviewInputs, variant: Variant, start: str | None, solution: frozenset[str]
) -> dict[str, Entry]:
    """Lists the files of a variant's workspace, without the suite."""
    repository, tree = inputs.repository, variant.tree
    if start or (inputs.suite.compare == "context" and variant is inputs.base):
        code, is_context = repository.tree(start) if start else inputs.head.tree, context_test(inputs)
        entries = overlay(code.entries, tree.entries, lambda path: path not in solution and is_context(path))
    else:
        entries = dict(tree.entries)
    # The suite and the eval files would show the agent how it is graded.
    suites = (inputs.suite, inputs.base.suite)
    evals = {task.source for suite in suites for task in suite.tasks}
    evals |= {trigger.source for suite in suites for trigger in suite.triggers}
    for path in {SUITE_FILE, inputs.suite.path, *filter(None, evals)}:
        entries.pop(tree.resolve_file(path) or path, None)
        entries.pop(path, None)
    return entries


def solution_files(inputs: ReviewInputs, start: str, fix: str) -> frozenset[str]:
    """Finds the context files that changed from `start` to `fix`, under their old and later names.

    Prose and an agent's own files are the handbook under test, even if the fix touched them.
    """
    repository, base = inputs.repository, inputs.base_commit
    before, after = (repository.tree(commit).entries for commit in (start, fix))
    paths = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
    until_base = renames.into_stored(repository.root, fix, base) if base else {}
    for moved in (until_base, inputs.renames):
        paths |= {moved[path] for path in paths & moved.keys()}
    is_context, is_agents = context_test(inputs), _agents_own_test(inputs)
    return frozenset(p for p in paths if is_context(p) and not (p.endswith(_PROSE) or is_agents(p)))


def context_test(inputs: ReviewInputs) -> Callable[[str], bool]:
    """Returns a test of whether a path is context for any of the agents, on either side."""
    paths = set(inputs.relevant)
    for context in (inputs.context(name, side) for name in _loaders(inputs) for side in SIDES):
        paths.update(item.path for item in context.items)
        paths.update(path for each in context.references for path in (each.path, each.target) if path)
    is_agents = _agents_own_test(inputs)
    return lambda path: path in paths or is_agents(path)


def _agents_own_test(inputs: ReviewInputs) -> Callable[[str], bool]:
    """Returns a test of whether a path is context by its name or folder, not by being referred to."""
    names = _loaders(inputs)
    folders = {folder for name in names for side in SIDES for folder in inputs.context(name, side).folders}
    owns = [agents.loader(name).owns for name in names]
    return lambda path: any(test(path) for test in owns) or any(is_within(path, f) for f in folders)


def _loaders(inputs: ReviewInputs) -> set[str]:
    """Names the built-in agents whose loading rules the review's agents follow."""
    return set(map(inputs.suite.loads_like, inputs.agents))
