"""What a forge does before a job starts: the pull request's refs, and a checkout of one commit."""

import os
import tempfile
from pathlib import Path

from tests.support.repos import PROJECT, Repo, clean_env

FORGE_TOOLS = PROJECT / ".tools" / "forge"
# pip's settings for installing from the wheels that `make test` downloads.
WHEELHOUSE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(PROJECT / ".tools" / "wheels")}

BASE = {"CLAUDE.md": "Be brief.\n\n@docs/testing.md\n", "docs/testing.md": "Test it.\n", "app.txt": "1\n"}
BREAK = {"docs/testing.md": None, "docs/guide.md": "Test it.\n"}
FIX = {"CLAUDE.md": "Be brief.\n\n@docs/guide.md\n"}
UNRELATED = {"app.txt": "2\n"}


def push(repo, forge):
    """Tells the forge of the branch's tip, and makes its test merge."""
    forge.base_sha, forge.head_sha = repo.git("rev-parse", "main", "feature").split()
    forge.merge_sha = repo.git("commit-tree", "-p", "main", "-p", "feature", "-m", "Merge", "feature^{tree}")
    repo.git("update-ref", f"refs/pull/{forge.number}/head", forge.head_sha)
    repo.git("update-ref", f"refs/pull/{forge.number}/merge", forge.merge_sha)


def shallow_checkout(repo, commit):
    checkout = Repo(Path(tempfile.mkdtemp(dir=repo.path.parent), "app"))
    checkout.git("remote", "add", "origin", repo.path.as_uri())
    # act copies no empty folder, and git needs .git/refs.
    checkout.git("fetch", "-q", "--depth=1", "origin", f"{commit}:refs/remotes/origin/job")
    checkout.git("checkout", "-q", "--detach", commit)
    return checkout


def tool_env(scratch):
    env = clean_env(scratch, TMPDIR=str(scratch))
    return {**env, "PATH": os.pathsep.join([str(FORGE_TOOLS / "bin"), env["PATH"]])}
