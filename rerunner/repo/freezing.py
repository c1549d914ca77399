"""Takes uncommitted files into a scratch object store, as `git add` would take them into the real one."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.tree import SUBMODULE, Entry, Tree

# A split index would leave its shared half in the user's .git, and `safecrlf` would refuse mixed line ends.
_OPTIONS = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.looseCompression=1")


def on_disk_only(tree: Tree) -> list[str]:
    """Lists the files whose content git has not stored: untracked, or edited."""
    return [path for path, (mode, oid) in tree.entries.items() if not oid and mode != SUBMODULE]


def store_files(tree: Tree, index: Mapping[str, Entry], store: Path) -> bytes:
    """Adds the files that are on disk only, and lists the whole tree as `ls-files --stage` does.

    git converts line ends and applies filters here, so a file gets the id that a commit would give it.
    """
    root = tree.root
    env = {"GIT_OBJECT_DIRECTORY": str(store), "GIT_INDEX_FILE": str(store / "index")}

    def update(*args: str, lines: list[str]) -> None:
        given = os.fsencode("".join(f"{line}\0" for line in lines))
        git(root, *_OPTIONS, "update-index", "-z", *args, stdin=given, env=env)

    (store / "info").mkdir()
    objects = root / git_text(root, "rev-parse", "--git-path", "objects")
    (store / "info" / "alternates").write_bytes(os.fsencode(objects) + b"\n")
    # What the index holds decides whether line ends are converted, and the mode where the disk keeps none.
    known = [f"{mode} {oid}\t{path}" for path, (mode, oid) in index.items() if path in tree.entries]
    try:
        update("--index-info", lines=known)
        update("--add", "--remove", "--replace", "--stdin", lines=on_disk_only(tree))
    except GitError as error:
        raise RerunnerError(
            f"an uncommitted file cannot be read ({error}). Make it readable, or have git ignore it."
        ) from None
    return git(root, *_OPTIONS, "ls-files", "--stage", "-z", env=env)
