"""Fetches the commits that a CI job's shallow checkout lacks. It adds objects, and moves no ref."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

from rerunner.common.errors import RerunnerError
from rerunner.common.waits import waiting_for
from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.repository import Repository

_DEPTHS = (2, 50, 1000, 2**31 - 1)
_QUIET = (
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--refmap=",
)


class Fetcher:
    """Fetches commits from `origin` on demand, with the forge's credentials if the checkout's fail."""

    def __init__(self, repository: Repository, credentials: Mapping[str, str]) -> None:
        self._repository, self._credentials = repository, credentials
        self._problem = ""

    def has(self, sha: str, *refs: str | None) -> bool:
        """Whether the commit is here, after fetching it if it is missing: by id, or else through `refs`."""
        for name in filter(None, (sha, *refs)):
            if self._repository.find_commit(sha):
                break
            self._fetch(1, name)
        return self._repository.find_commit(sha) is not None

    def require(self, sha: str, *refs: str | None) -> None:
        """Like `has`, but raises if the commit cannot be had."""
        if not self.has(sha, *refs):
            raise RerunnerError(
                f"commit {sha} is not in the checkout and could not be fetched ({self._problem}). "
                "Give the job read access to the repository, or check out its full history."
            )

    def tip(self, branch: str) -> str | None:
        """The commit that `branch` has on the server, fetched. None if it cannot be had."""
        ref = f"refs/heads/{branch}"
        for line in self._on_origin("ls-remote", "--", "origin", ref).splitlines():
            sha, _, name = line.partition("\t")
            if name == ref and self.has(sha, ref):
                return sha
        return None

    def names(self) -> tuple[str | None, dict[str, str]]:
        """The server's default branch, and the commit of each of its tags. Nothing is fetched."""
        default, tags = None, {}
        for line in self._on_origin("ls-remote", "--symref", "--", "origin", "HEAD", "refs/tags/*").split(
            "\n"
        ):
            target, _, name = line.partition("\t")
            if name == "HEAD" and target.startswith("ref: refs/heads/"):
                default = target.removeprefix("ref: refs/heads/")
            elif name.startswith("refs/tags/"):
                # An annotated tag's commit follows it, under the same name and `^{}`.
                tags[name.removeprefix("refs/tags/").removesuffix("^{}")] = target
        return default, tags

    def deepen(self, sha: str, count: int) -> None:
        """Fetches `count` more commits of a shallow clone's history, and cuts none that it has."""
        self._on_origin("fetch", *_QUIET, f"--deepen={count}", "--", "origin", sha)

    def parents(self, sha: str) -> list[str]:
        """Reads a commit's parents from the commit itself: at a shallow clone's edge, git shows none."""
        header = git_text(self._repository.root, "cat-file", "commit", sha).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def merge_base(self, base: str, head: str) -> str:
        """Returns the merge base, and deepens a shallow clone until it holds one."""
        for depth in (None, *_DEPTHS):
            if depth:
                self._fetch(depth, base, head)
            with suppress(GitError):
                return git_text(self._repository.root, "merge-base", base, head)
            if not self._repository.is_shallow():
                break
        raise RerunnerError(f"{base[:12]} and {head[:12]} have no merge base. {self._problem}".strip())

    def _fetch(self, depth: int, *names: str) -> None:
        # A depth would make a full clone shallow.
        limit = [f"--depth={depth}"] if self._repository.is_shallow() else []
        self._on_origin("fetch", *_QUIET, *limit, "--", "origin", *names)

    def _on_origin(self, *words: str) -> str:
        """Runs a git command that talks to `origin`. Returns its output, or nothing if it fails."""
        # A checkout that kept its own credentials needs none of ours, and two would be refused.
        for env in ({}, self._credentials) if self._credentials else ({},):
            try:
                with waiting_for(f"git {words[0]}"):
                    return os.fsdecode(git(self._repository.root, *words, env=env))
            except GitError as error:
                self._problem = str(error).splitlines()[-1]
        return ""
