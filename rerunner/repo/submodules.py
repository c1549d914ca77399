"""The files of submodules, as far as the checkout has them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from rerunner.repo.git import GitError, git_text
from rerunner.repo.listing import SUBMODULE, Entry

Entries = Mapping[str, Entry]
# By path from the top repository's root, and commit. A submodule that is not here stays empty.
Submodules = Mapping[tuple[str, str], Entries]


def find_submodules(root: Path, *trees: Entries, prefix: str = "") -> Submodules:
    """Reads the files of the submodules that are checked out for all `trees` that have them.

    One that is filled on one side alone would skew a review.
    """
    commits: dict[str, set[str]] = {}
    for tree in trees:
        for path, commit in pinned(tree, prefix):
            commits.setdefault(path, set()).add(commit)
    found: dict[tuple[str, str], Entries] = {}
    for path, wanted in commits.items():
        files = {(path, c): each for c in wanted if (each := _files(root / path, c)) is not None}
        if len(files) == len(wanted):
            found |= files
            found |= find_submodules(root, *files.values(), prefix=f"{path}/")
    return found


def pinned(entries: Entries, prefix: str = "") -> list[tuple[str, str]]:
    """The path and commit of each submodule among `entries`."""
    return [(prefix + path, oid) for path, (mode, oid) in entries.items() if mode == SUBMODULE and oid]


def states(entries: Entries, submodules: Submodules, prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Each submodule at any depth, and whether it is filled."""
    for path, commit in sorted(pinned(entries, prefix)):
        yield path, (path, commit) in submodules
        yield from states(submodules.get((path, commit), {}), submodules, f"{path}/")


def _files(directory: Path, commit: str) -> Entries | None:
    if directory.resolve() != directory or not (directory / ".git").exists():
        return None
    try:
        rows = git_text(directory, "ls-tree", "-r", "-z", commit).split("\0")[:-1]
    except GitError:
        return None
    fields = ((row.partition("\t")[2], row.partition("\t")[0].split()) for row in rows)
    return {path: Entry(mode, oid) for path, (mode, _, oid) in fields}
