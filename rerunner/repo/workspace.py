"""Builds a run's workspace: a new repository with one commit, and nothing that tells which side it is."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from rerunner.common.records import record
from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.listing import EXECUTABLE, FILE, SUBMODULE, Entry
from rerunner.repo.names import USUAL_BRANCH, Names
from rerunner.repo.objects import reading
from rerunner.repo.submodules import Entries, Submodules, find_submodules, pinned
from rerunner.repo.tree import Tree, parents

_TIME = 1_700_000_000
_NAME, _EMAIL = "Developer", "developer@example.invalid"
# None of the user's or the machine's git settings, which no cache key describes.
NEUTRAL = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_ATTR_NOSYSTEM": "1",
    # Where git looks for the user's `attributes` and `ignore`.
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_AUTHOR_DATE": f"{_TIME} +0000",
    "GIT_COMMITTER_DATE": f"{_TIME} +0000",
}
# A copy has new inodes and change times; were those compared, every `git status` would read every file.
_CONFIG = f"""[core]\ncheckStat = minimal\ntrustctime = false
[user]\nname = {_NAME}\nemail = {_EMAIL}\n[gc]\nauto = 0\n"""


@record(eq=False)
class Snapshot:
    """Files of the repository at `source`. Nothing is read from its working tree."""

    source: Path
    entries: Mapping[str, Entry]
    # For files with no object id, as git would store them.
    contents: Mapping[str, bytes] = field(default_factory=dict)
    # Holds the objects of files that are not committed.
    store: Path | None = None
    # None: whichever are checked out when the workspace is built.
    submodules: Submodules | None = None
    # In no cache key: a new release's tag is no reason to pay for the runs again.
    names: Names = field(default_factory=Names)


class SnapshotTree(Tree):
    """A snapshot as a loader reads it. `sibling` is any tree of the same repository."""

    def __init__(self, snapshot: Snapshot, sibling: Tree) -> None:
        super().__init__(snapshot.source, snapshot.entries, sibling._objects)
        self._contents = snapshot.contents

    def read(self, path: str) -> bytes:
        return self._contents[path] if path in self._contents else super().read(path)

    def size(self, path: str) -> int:
        return len(self._contents[path]) if path in self._contents else super().size(path)


def overlay(
    code: Mapping[str, Entry], context: Mapping[str, Entry], is_context: Callable[[str], bool]
) -> dict[str, Entry]:
    """Returns the files of `code` with its context files replaced by those of `context`."""
    laid = {path: entry for path, entry in context.items() if is_context(path)}
    folders = {folder for path in laid for folder in parents(path)}
    kept = {
        path: entry
        for path, entry in code.items()
        if not (is_context(path) or path in folders or any(folder in laid for folder in parents(path)))
    }
    return kept | laid


def build_workspace(snapshot: Snapshot, directory: Path) -> None:
    """Makes `directory` a repository that holds the snapshot.

    Every file is checked out by git, so the tree's own `.gitattributes` treats them all alike.
    """

    def here(*args: str, stdin: bytes = b"") -> str:
        return git_text(directory, *args, stdin=stdin, env=NEUTRAL)

    directory.mkdir(parents=True)
    object_format = git_text(snapshot.source, "rev-parse", "--show-object-format")
    here("init", "-q", f"--initial-branch={USUAL_BRANCH}", "--template=", f"--object-format={object_format}")
    with (directory / ".git" / "config").open("a") as config:
        config.write(_CONFIG)
    submodules = snapshot.submodules
    if submodules is None:
        submodules = find_submodules(snapshot.source, snapshot.entries)
    stored = _copy_objects(snapshot.source, snapshot.entries, submodules, directory, store=snapshot.store)
    for path, (mode, oid) in snapshot.entries.items():
        if not oid and mode != SUBMODULE:
            made = here("hash-object", "-w", "--stdin", stdin=snapshot.contents[path])
            stored[path] = Entry(EXECUTABLE if mode == EXECUTABLE else FILE, made)
    rows = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in stored.items())
    here("update-index", "-z", "--index-info", stdin=os.fsencode(rows))
    here("checkout-index", "--all")
    # One old time for all: a fresh one would mark the changed files, and make git doubt its index.
    for path in stored:
        if os.path.lexists(file := os.path.join(directory, path)):
            os.utime(file, (_TIME, _TIME), follow_symlinks=False)
    here("commit", "-q", "--allow-empty", "-m", "Initial commit")
    _name_commit(directory, snapshot.names)


def _name_commit(directory: Path, names: Names) -> None:
    """Points the default branch, `origin`'s copy of it and the tags at HEAD. No remote is set up."""

    def here(*args: str, stdin: str = "") -> str:
        return git_text(directory, *args, stdin=os.fsencode(stdin), env=NEUTRAL)

    commit, branch = here("rev-parse", "HEAD"), USUAL_BRANCH
    # A name that git refuses here, such as `HEAD` or one too long for a file, is done without.
    if names.branch != branch:
        with suppress(GitError):
            if names.branch.partition("/")[0] != "HEAD":
                here("branch", "--move", "--", names.branch)
                branch = names.branch
    here("update-ref", f"refs/remotes/origin/{branch}", commit)
    here("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{branch}")
    for rank, tag in enumerate(names.tags):
        # Annotated, for a bare `git describe`, which takes the newest. The real message is not copied.
        tagger = f"{_NAME} <{_EMAIL}> {_TIME - rank} +0000"
        with suppress(GitError):
            made = here("mktag", stdin=f"object {commit}\ntype commit\ntag {tag}\ntagger {tagger}\n\n{tag}\n")
            here("update-ref", f"refs/tags/{tag}", made)


def _copy_objects(
    root: Path,
    entries: Entries,
    submodules: Submodules,
    directory: Path,
    prefix: str = "",
    store: Path | None = None,
) -> dict[str, Entry]:
    """Copies just these files' objects. Each of `submodules` becomes plain files."""
    stored = {prefix + path: entry for path, entry in entries.items() if entry.oid}
    if objects := {entry.oid for entry in stored.values() if entry.mode != SUBMODULE}:
        wanted = "".join(f"{oid}\n" for oid in objects).encode()
        packing = ("pack-objects", "-q", "--stdout", "--window=0")
        pack = git(root / prefix, *packing, stdin=wanted, env=reading(store))
        git(directory, "index-pack", "--stdin", stdin=pack, env=NEUTRAL)
    for path, commit in pinned(entries, prefix):
        if (path, commit) in submodules:
            del stored[path]
            stored |= _copy_objects(root, submodules[path, commit], submodules, directory, f"{path}/")
    return stored
