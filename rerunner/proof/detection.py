"""Which test runners a repository uses, and how to start them. Nothing is run."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.proof.runners import RUNNERS
from rerunner.proof.runners.runner import Framework, ReadsFile, text_of
from rerunner.repo.git import GitError, git_text

# Other people's code, build output, and data that only looks like tests.
_SKIPPED = frozenset(
    {
        ".git",
        "node_modules",
        "vendor",
        "dist",
        "__pycache__",
        ".venv",
        "venv",
        ".tox",
        "site-packages",
        "testdata",
    }
)


@record
class Detection:
    """A test runner that a repository uses, with the evidence and its test files."""

    id: str
    evidence: tuple[str, ...]
    test_files: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "evidence": list(self.evidence), "testFiles": list(self.test_files)}


def detect(paths: Collection[str], read: ReadsFile) -> list[Detection]:
    """Finds the test runners that these files call for."""
    own = set(filter(is_own, paths))
    found = []
    for runner in RUNNERS.values():
        tests = sorted(path for path in own if _holds_tests(runner, path, read))
        evidence = runner.evidence(own, read) + ([f"test files:{len(tests)}"] if tests else [])
        if evidence:
            found.append(Detection(runner.id, tuple(evidence), tuple(tests)))
    return found


def detect_in(directory: Path) -> list[Detection]:
    """Finds the test runners of any folder. In a git repository, ignored files do not count."""
    if not directory.is_dir():
        raise RerunnerError(f"{directory} is not a directory. Give --repo a checkout.")
    paths = [path for path in _listed(directory) or _walk(directory) if os.path.isfile(directory / path)]
    return detect(paths, lambda path: (directory / path).read_bytes())


def detection_json(directory: Path) -> dict[str, Any]:
    """Returns a folder's test runners in their published JSON form."""
    runners = [detection.as_json() for detection in detect_in(directory)]
    return {"repo": str(directory.resolve()), "runners": runners}


def runner_of(path: str) -> str | None:
    """Returns the id of the runner whose test file this is. None for a source file with tests inside it."""
    owners = (runner.id for runner in RUNNERS.values() if runner.test_file.fullmatch(path))
    return next(owners, None) if is_own(path) else None


def test_command(runner_id: str, files: Sequence[str], read: ReadsFile, name: str | None = None) -> str:
    """The shell command, run from the root, for these test files; for every test if there are none."""
    return RUNNERS[runner_id].command(files, read, name)


def is_own(path: str) -> bool:
    """Whether a file is the project's own, and not a dependency, build output or test data."""
    return _SKIPPED.isdisjoint(path.split("/"))


def _holds_tests(runner: Framework, path: str, read: ReadsFile) -> bool:
    if not path.endswith(runner.extensions):
        return False
    if runner.test_file.fullmatch(path):
        return True
    return bool(runner.inline_test and runner.inline_test.search(text_of(read, path)))


def _listed(directory: Path) -> list[str]:
    try:
        listing = git_text(directory, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except GitError:
        return []
    return listing.split("\0")[:-1]


def _walk(directory: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(directory):
        folders[:] = [name for name in folders if name not in _SKIPPED]
        yield from (os.path.relpath(os.path.join(folder, name), directory) for name in names)
