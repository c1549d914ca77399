"""Finds renames: which deleted file became which added one, by git's own measure of likeness."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.listing import SUBMODULE
from rerunner.repo.tree import Tree

# Past this many candidates on each side, git pairs only files that kept their content or their name.
MAX_RENAME_CANDIDATES = 2000
_FIND = ("-z", "--name-status", "--diff-filter=R", "-M", f"-l{MAX_RENAME_CANDIDATES}")
# A split index would leave its shared half in the user's .git.
_UNSPLIT = ("-c", "core.splitIndex=false")


def into_stored(root: Path, base_sha: str, head_sha: str | None) -> dict[str, str]:
    """Returns the renames from a commit to another, or with None to the index, from old path to new."""
    command, *sides = (
        ("diff-tree", "-r", base_sha, head_sha) if head_sha else ("diff-index", "--cached", base_sha)
    )
    try:
        return _pairs(git(root, command, *_FIND, *sides, "--"))
    except GitError:
        # A partial clone may lack a large file. Exact renames need no content.
        return _pairs(git(root, command, *_FIND, "-M100%", *sides, "--"))


def into_working_tree(
    base: Tree, head: Tree, deleted: Collection[str], added: Collection[str]
) -> dict[str, str]:
    """Returns the renames from base to the working tree.

    git sees no untracked file, so it is shown them in a scratch index and a scratch object store.
    """
    import tempfile

    root = base.root
    store = root / git_text(root, "rev-parse", "--git-path", "objects")
    with tempfile.TemporaryDirectory(prefix="rerunner-renames-") as scratch:
        old = {"GIT_OBJECT_DIRECTORY": scratch, "GIT_INDEX_FILE": f"{scratch}/old"}
        new = {"GIT_OBJECT_DIRECTORY": scratch, "GIT_INDEX_FILE": f"{scratch}/new"}
        _stage(base, deleted, old)
        gone = git_text(root, *_UNSPLIT, "write-tree", "--missing-ok", env=old)
        # Any id will do: the entry has no timestamps, so git reads the file from disk.
        _stage(head, added, new, unknown_oid=gone)
        Path(scratch, "info").mkdir()
        Path(scratch, "info", "alternates").write_bytes(os.fsencode(store) + b"\n")
        return _pairs(git(root, "diff-index", *_FIND, gone, env=new))


def _stage(tree: Tree, paths: Collection[str], env: Mapping[str, str], unknown_oid: str = "") -> None:
    entries = ((path, tree.entries[path]) for path in paths)
    lines = "".join(
        f"{mode} {oid or unknown_oid}\t{path}\0" for path, (mode, oid) in entries if mode != SUBMODULE
    )
    git(tree.root, *_UNSPLIT, "update-index", "-z", "--index-info", stdin=os.fsencode(lines), env=env)


def _pairs(output: bytes) -> dict[str, str]:
    words = os.fsdecode(output).split("\0")
    return dict(zip(words[1::3], words[2::3], strict=True))
