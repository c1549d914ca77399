"""Copies a few commits into a new repository, without the checkout's settings, hooks, remotes or history."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from rerunner.repo.fetching import Fetcher
from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.listing import SUBMODULE
from rerunner.repo.names import names_at, save_names
from rerunner.repo.repository import Repository

_NEUTRAL = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}


def copy_commits(source: Repository, refs: Iterable[str], base: str, head: str, directory: Path) -> None:
    """Copies `refs`, `base` and `head` into a new repository at `directory`.

    In the copy, `base` and `head` have the merge base that they have in `source`.
    """
    commits = {ref: sha for ref in (*refs, base, head) if (sha := source.find_commit(ref))}
    base, head = source.commit(base), source.commit(head)
    try:
        fork = git_text(source.root, "merge-base", base, head)
    except GitError:
        fork = base
    grafted = {base, head} - {fork}
    _copy(source, {*commits.values(), fork}, directory)
    _cut_history(directory, {*commits.values(), fork} - grafted)
    save_names(directory, {commit: names_at(source, commit) for commit in {*commits.values(), fork}})
    for commit in grafted:
        # git refuses a graft that changes nothing.
        if Fetcher(source, {}).parents(commit) != [fork]:
            git(directory, "replace", "--graft", commit, fork, env=_NEUTRAL)
    git(directory, "update-ref", "--no-deref", "HEAD", head, env=_NEUTRAL)
    for ref, sha in commits.items():
        # A suite may name a commit by a tag or a branch.
        if not sha.startswith(ref.lower()) and ref != "HEAD":
            with suppress(GitError):
                name = ref if ref.startswith("refs/") else f"refs/tags/{ref}"
                git(directory, "update-ref", name, sha, env=_NEUTRAL)


def _copy(source: Repository, commits: Collection[str], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    object_format = git_text(source.root, "rev-parse", "--show-object-format")
    git(directory, "init", "-q", "--template=", f"--object-format={object_format}", env=_NEUTRAL)
    objects = git(source.root, "rev-list", "--objects", "--no-object-names", "--no-walk", *commits, "--")
    pack = git(source.root, "pack-objects", "-q", "--stdout", "--window=0", stdin=objects)
    git(directory, "index-pack", "--stdin", stdin=pack, env=_NEUTRAL)
    for path, wanted in _submodules(source, commits).items():
        inner = source.root / path
        if inner.resolve() != inner or not (inner / ".git").exists() or ".git" in Path(path).parts:
            continue
        with Repository(inner) as submodule:
            if present := [commit for commit in wanted if submodule.find_commit(commit)]:
                _copy(submodule, present, directory / path)
                _cut_history(directory / path, present)


def _submodules(source: Repository, commits: Iterable[str]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for commit in commits:
        for path, entry in source.tree(commit).entries.items():
            if entry.mode == SUBMODULE:
                found[path].add(str(entry.oid))
    return found


def _cut_history(directory: Path, commits: Iterable[str]) -> None:
    """Marks these commits as the edge of a shallow clone."""
    (directory / ".git" / "shallow").write_text("".join(f"{commit}\n" for commit in commits))
