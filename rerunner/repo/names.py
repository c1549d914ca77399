"""The default branch and the tags that a workspace's one commit is given, so that git answers as at home."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.repo.fetching import Fetcher
from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.repository import Repository
from rerunner.repo.sides import default_ref

USUAL_BRANCH = "main"
# What tools ask `git describe` for: any tag, one with a digit (setuptools-scm), and a plain version.
_KINDS = (("*",), ("*[0-9]*",), ("v[0-9]*.[0-9]*", "[0-9]*.[0-9]*"))
# In the git folder of a CI job's checkout, or of its clean copy, which lack the refs and the history.
_RECORD = "rerunner-names.json"
# How many more commits a shallow checkout fetches, step by step, in search of a tag.
_DEEPER = (50, 250, 1000)


@record
class Names:
    """What a commit is called in a workspace."""

    branch: str = USUAL_BRANCH
    # The nearest first. Others follow only if it is no version, as `nightly` is not.
    tags: tuple[str, ...] = ()


def names_at(repository: Repository, ref: str | None) -> Names:
    """Finds the default branch, and the nearest tags that `ref` descends from."""
    commit = repository.find_commit(ref) if ref else None
    with suppress(OSError, ValueError, LookupError, TypeError):
        branch, *tags = json.loads(_git_path(repository.root, _RECORD).read_bytes())[commit]
        return Names(str(branch), tuple(map(str, tags)))
    return Names(_branch(repository) or USUAL_BRANCH, _nearest(repository.root, commit) if commit else ())


def save_names(root: Path, names: Mapping[str, Names]) -> None:
    """Stores commits' names in the repository at `root`, for `names_at` to give."""
    rows = {commit: [each.branch, *each.tags] for commit, each in names.items()}
    _git_path(root, _RECORD).write_text(json.dumps(rows), encoding="ascii")


def learn_from_origin(repository: Repository, fetcher: Fetcher, refs: Iterable[str], target: str) -> None:
    """Records the names that `origin` has for these commits, since a CI job's checkout has few or none.

    `target` is the pull request's branch, which stands in for a default that cannot be found.
    """
    default, tags = fetcher.names()
    branch = default or _branch(repository) or target
    found = {}
    for commit in filter(None, map(repository.find_commit, refs)):
        nearest = _nearest_among(repository, commit, tags)
        for more in _DEEPER:
            if nearest or not tags or not repository.is_shallow():
                break
            fetcher.deepen(commit, more)
            nearest = _nearest_among(repository, commit, tags)
        found[commit] = Names(branch, nearest or _nearest(repository.root, commit))
    # A checkout that cannot be written to still has its own refs to go by.
    with suppress(OSError):
        save_names(repository.root, found)


def _branch(repository: Repository) -> str | None:
    try:
        ref = default_ref(repository)
    except RerunnerError:
        return None
    return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]


def _nearest(root: Path, commit: str) -> tuple[str, ...]:
    tags: list[str] = []
    for patterns in _KINDS:
        if not any(fnmatchcase(tag, pattern) for tag in tags for pattern in patterns):
            matching = (f"--match={pattern}" for pattern in patterns)
            try:
                tags.append(git_text(root, "describe", "--tags", "--abbrev=0", *matching, commit))
            except GitError:
                break
    return tuple(tags)


def _nearest_among(repository: Repository, commit: str, tags: Mapping[str, str]) -> tuple[str, ...]:
    """Like `_nearest`, for tags that the repository has no refs for. They are made in a temporary one."""
    if not tags:
        return ()
    root = repository.root
    with suppress(GitError, OSError), tempfile.TemporaryDirectory(prefix="rerunner-tags-") as folder:
        history, view = set(git_text(root, "rev-list", commit, "--").split()), Path(folder)
        object_format = git_text(root, "rev-parse", "--show-object-format")
        git(view, "init", "-q", "--template=", f"--object-format={object_format}")
        (view / ".git/objects/info/alternates").write_bytes(os.fsencode(_git_path(root, "objects")) + b"\n")
        if repository.is_shallow():
            shutil.copyfile(_git_path(root, "shallow"), view / ".git/shallow")
        rows = (f"create refs/tags/{name}\0{sha}\0" for name, sha in tags.items() if sha in history)
        git(view, "update-ref", "-z", "--stdin", stdin=os.fsencode("".join(rows)))
        return _nearest(view, commit)
    return ()


def _git_path(root: Path, name: str) -> Path:
    return root.absolute() / git_text(root, "rev-parse", "--git-path", name)
