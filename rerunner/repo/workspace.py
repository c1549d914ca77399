"""Builds a repository of its own from a list of files: one commit, and nothing that tells the side."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.tree import EXECUTABLE, SUBMODULE, Entry, Tree, parents

_TIME = 1_700_000_000
_NAME, _EMAIL = "Developer", "developer@example.invalid"
_NEUTRAL = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_AUTHOR_DATE": f"{_TIME} +0000",
    "GIT_COMMITTER_DATE": f"{_TIME} +0000",
}
# A copy has new inodes and change times; were those compared, every `git status` would read every file.
_CONFIG = f"""[core]\ncheckStat = minimal\ntrustctime = false
[user]\nname = {_NAME}\nemail = {_EMAIL}\n[gc]\nauto = 0\n"""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Files of the repository at `source`. An entry with no object id is read from its working tree."""

    source: Path
    entries: Mapping[str, Entry]
    # For entries with no object id, in place of the working tree's.
    contents: Mapping[str, bytes] = field(default_factory=dict)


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
    """`code` with its own context taken out and that of `context` laid over it."""
    laid = {path: entry for path, entry in context.items() if is_context(path)}
    folders = {folder for path in laid for folder in parents(path)}
    kept = {
        path: entry
        for path, entry in code.items()
        if not (is_context(path) or path in folders or any(folder in laid for folder in parents(path)))
    }
    return kept | laid


def build_workspace(snapshot: Snapshot, directory: Path) -> None:
    def here(*args: str, stdin: bytes = b"") -> None:
        git(directory, *args, stdin=stdin, env=_NEUTRAL)

    directory.mkdir(parents=True)
    object_format = git_text(snapshot.source, "rev-parse", "--show-object-format")
    here("init", "-q", "--initial-branch=main", "--template=", f"--object-format={object_format}")
    with (directory / ".git" / "config").open("a") as config:
        config.write(_CONFIG)
    stored = _copy_objects(snapshot, directory)
    rows = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in stored.items())
    here("update-index", "-z", "--index-info", stdin=os.fsencode(rows))
    here("checkout-index", "--all")
    on_disk = [path for path, entry in snapshot.entries.items() if not entry.oid and entry.mode != SUBMODULE]
    for path in on_disk:
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        if path in snapshot.contents:
            (directory / path).touch(
                0o777 if snapshot.entries[path].mode == EXECUTABLE else 0o666, exist_ok=False
            )
            (directory / path).write_bytes(snapshot.contents[path])
        else:
            shutil.copy(snapshot.source / path, directory / path, follow_symlinks=False)
    # One old time for all: a fresh one would mark the changed files, and make git doubt its index.
    for path in (*stored, *on_disk):
        if os.path.lexists(file := os.path.join(directory, path)):
            os.utime(file, (_TIME, _TIME), follow_symlinks=False)
    here(
        "update-index", "--add", "-z", "--stdin", stdin=os.fsencode("".join(f"{path}\0" for path in on_disk))
    )
    here("commit", "-q", "--allow-empty", "-m", "Initial commit")


def _copy_objects(snapshot: Snapshot, directory: Path) -> dict[str, Entry]:
    """Copies just these files' objects. A submodule that is checked out becomes plain files."""
    stored = {path: entry for path, entry in snapshot.entries.items() if entry.oid}
    if objects := {entry.oid for entry in stored.values() if entry.mode != SUBMODULE}:
        wanted = "".join(f"{oid}\n" for oid in objects).encode()
        pack = git(snapshot.source, "pack-objects", "-q", "--stdout", "--window=0", stdin=wanted)
        git(directory, "index-pack", "--stdin", stdin=pack, env=_NEUTRAL)
    for path, entry in list(stored.items()):
        if entry.mode == SUBMODULE and (inner := _submodule(snapshot.source / path, str(entry.oid))):
            del stored[path]
            stored |= {f"{path}/{name}": file for name, file in _copy_objects(inner, directory).items()}
    return stored


def _submodule(directory: Path, commit: str) -> Snapshot | None:
    if directory.resolve() != directory or not (directory / ".git").exists():
        return None
    try:
        rows = git_text(directory, "ls-tree", "-r", "-z", commit).split("\0")[:-1]
    except GitError:
        return None
    fields = ((row.partition("\t")[2], row.partition("\t")[0].split()) for row in rows)
    return Snapshot(directory, {path: Entry(mode, oid) for path, (mode, _, oid) in fields})
