"""Splits a change into its tests and its solution, and turns away what cannot be a task."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from rerunner.authoring.mining.history import MergedChange
from rerunner.common.records import record
from rerunner.common.text import plural
from rerunner.proof.detection import runner_of
from rerunner.proof.runners import RUNNERS
from rerunner.repo.git import git
from rerunner.repo.repository import Repository
from rerunner.repo.tree import Tree, parents

MOST_LINES = 1000
MOST_FILES = 30
_DOCUMENT = re.compile(
    r"\.(?:md|mdx|mdc|rst|adoc)$|(?:^|/)(?:README|CHANGELOG|CHANGES|NEWS|AUTHORS|LICENSE)(?:\.txt)?$"
    r"|^(?:docs?|changelog(?:\.d)?|news)/.*\.(?:txt|png|jpg|svg)$"
)
_LOCK_FILE = re.compile(r"(?:\.lockb?|-lock\.(?:json|yaml)|(?:^|/)go\.sum)$")
_TEST_SUPPORT = re.compile(
    r"(?:^|/)(?:conftest\.py$|test[_-]?(?:helper|util)s?[./]|(?:testdata|__(?:snapshots|mocks|fixtures)__)/)"
)
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|testing|specs?|__tests__|e2e)$")
_UPKEEP = re.compile(
    r"(?:build|chore|ci|docs|perf|refactor|style|tests?)(?:\([^)]*\))?:"
    r"|(?:bump|refactor|(?:re)?format|lint|clean ?up)\b",
    re.IGNORECASE,
)
_INLINE = "its tests are inside source files, so they cannot be held back from an agent"


class Unfit(Exception):
    """A change cannot become a task. The message says why."""


@record
class Candidate:
    """A merged change that may become a task, split into its tests and its solution."""

    change: MergedChange
    tests: tuple[str, ...]
    # Fixtures and helpers that changed with the tests.
    support: tuple[str, ...]
    solution: tuple[str, ...]
    solution_lines: int

    @property
    def check_files(self) -> tuple[str, ...]:
        """The files that are hidden from the agent and copied in for the check."""
        return (*self.tests, *self.support)


def candidate_from(repository: Repository, change: MergedChange) -> Candidate:
    """Splits a change into tests and solution, or raises Unfit."""
    lines = _changed_lines(repository, change)
    if not lines:
        raise Unfit("it changes no file")
    if all(_DOCUMENT.search(path) for path in lines):
        raise Unfit("it changes only docs, and no tests")
    touched_tests = [path for path in lines if runner_of(path)]
    if not touched_tests:
        inline = _adds_inline_test(repository, change, lines)
        raise Unfit(_INLINE if inline else "it adds or changes no tests")
    after = repository.tree(change.commit)
    tests = tuple(filter(after.is_file, touched_tests))
    if not tests:
        raise Unfit("it only deletes tests")
    others = [path for path in lines if path not in touched_tests]
    support = {path for path in others if _supports_tests(path, after)}
    solution = tuple(path for path in others if path not in support and not _DOCUMENT.search(path))
    if not solution:
        raise Unfit("it changes only tests, so there is nothing to solve")
    size = sum(lines[path] for path in solution if not _LOCK_FILE.search(path))
    if size > MOST_LINES or len(solution) > MOST_FILES:
        raise Unfit(f"it is too large: {plural(size, 'line')} in {plural(len(solution), 'file')}")
    return Candidate(change, tests, tuple(sorted(filter(after.is_file, support))), solution, size)


def small_and_recent_first(newest_first: list[Candidate]) -> list[Candidate]:
    """Ranks candidates by size and age. Being ten candidates older counts like being twice the size.

    Upkeep comes last, since its tests mostly pass before it too.
    """

    def rank(pair: tuple[int, Candidate]) -> tuple[bool, int]:
        age, candidate = pair
        return bool(_UPKEEP.match(candidate.change.subject)), (candidate.solution_lines + 20) * (10 + age)

    return [candidate for _, candidate in sorted(enumerate(newest_first), key=rank)]


def _changed_lines(repository: Repository, change: MergedChange) -> dict[str, int]:
    output = git(repository.root, "diff-tree", "-r", "-z", "--numstat", change.before, change.commit)
    records = (record.split("\t", 2) for record in os.fsdecode(output).split("\0")[:-1])
    # A binary file has "-" for its counts.
    return {path: sum(int(count) for count in counts if count != "-") for *counts, path in records}


def _adds_inline_test(repository: Repository, change: MergedChange, paths: Collection[str]) -> bool:
    for runner in RUNNERS.values():
        if runner.inline_test and (sources := [path for path in paths if path.endswith(runner.extensions)]):
            patch = git(
                repository.root, "diff-tree", "-p", change.before, change.commit, "--", *sources[:MOST_FILES]
            )
            added = re.findall(r"(?m)^\+.*", patch.decode(errors="replace"))
            if any(map(runner.inline_test.search, added)):
                return True
    return False


def _supports_tests(path: str, tree: Tree) -> bool:
    """Whether a file is a fixture or a helper of tests.

    A folder named `testing` that holds no tests is part of the product.
    """
    return bool(_TEST_SUPPORT.search(path)) or any(
        _TEST_FOLDER.search(folder) and any(map(runner_of, tree.under(folder))) for folder in parents(path)
    )
