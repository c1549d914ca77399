"""Finds the eval files that a repository already has, and writes the fewest patterns that name them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rerunner.common.records import record
from rerunner.repo.patterns import is_too_intricate
from rerunner.repo.tree import Tree, parent
from rerunner.suite.evals.expansion import with_evals
from rerunner.suite.evals.plugin_cases import case_folders
from rerunner.suite.read import read_suite
from rerunner.suite.records import SUITE_FILE, Suite

_CANDIDATE = re.compile(r"(^|/)((evals|triggers)/[^/]+|[^/]*(trigger|eval)[^/]*)\.json$")
_NOT_OURS = re.compile(
    r"(^|/)(node_modules|vendor|third[_-]party|_*fixtures?_*|testdata|templates?|[^/]*-workspace)/"
)
_SKILL_NAME = re.compile(r"[^/]+(?=/evals/)")
_PLUGIN_NAME = re.compile(r"(?<=plugins/)[^/]+(?=/skills/)")
_LIST_NAME = re.compile(r"(?<=triggers/)[^/]+(?=\.json$)")


@record
class ExistingEvals:
    """The value for a suite's `evals`, and what it comes to."""

    patterns: tuple[str, ...] = ()
    cases: int = 0
    trigger_lists: int = 0
    # Files that cannot be read, which the patterns exclude.
    unreadable: tuple[str, ...] = ()


def existing_evals(tree: Tree) -> ExistingEvals:
    files = (path for path in tree.entries if path.endswith(".json") and _CANDIDATE.search(path))
    places = [path for path in (*sorted(files), *case_folders(tree, "")) if _may_be_named(path)]
    if not places:
        return ExistingEvals()
    found, _ = _expanded(tree, places)
    sources = {task.source for task in found.tasks} | {trigger.source for trigger in found.triggers}
    patterns = sorted(set(_patterns(filter(None, sources))))
    suite, unreadable = _expanded(tree, patterns)
    excluded = (f"!{path if path.endswith('.json') else _case_folder(path)}" for path in unreadable)
    return ExistingEvals((*patterns, *excluded), len(suite.tasks), len(suite.triggers), unreadable)


def _may_be_named(path: str) -> bool:
    return path.isprintable() and not (
        path.startswith("!") or _NOT_OURS.search(path) or is_too_intricate(path)
    )


def _expanded(tree: Tree, patterns: list[str]) -> tuple[Suite, tuple[str, ...]]:
    suite, faults = with_evals(replace(read_suite(b"", SUITE_FILE), evals=tuple(patterns)), tree)
    return suite, tuple(dict.fromkeys(fault.path for fault in faults))


def _case_folder(file: str) -> str:
    return parent(file).removesuffix("/graders")


def _patterns(sources: Iterable[str]) -> Iterator[str]:
    """A `*` stands for a skill's name, so that the next skill's evals need no edit of the suite."""
    for source in sources:
        if not source.endswith(".json"):
            yield parent(parent(source)) or parent(source)
            continue
        # At the top, a `*` would take in every folder of the repository.
        top, slash, rest = source.partition("/")
        general = top + _SKILL_NAME.sub("*", slash + rest, count=1)
        yield _LIST_NAME.sub("*", _PLUGIN_NAME.sub("*", general))
