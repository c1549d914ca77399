"""Builds the worked example as a real repository."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.common.files import resource

BRANCH = "tidy-handbook"
# Stored files carry this suffix where an agent, or Rerunner, would otherwise take them for its own.
_DISGUISE = ".in"
# No user's config, ignore rules or attributes; a fixed author and date give the same commits everywhere.
_GIT_ENV = {
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    **{
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", "Ada"), ("EMAIL", "ada@example.com"), ("DATE", "2025-04-01T09:00:00Z"))
    },
}


def build_example(
    directory: Path, handbook: tuple[str, str] | None = None, suite: Path | None = None
) -> None:
    """Make `directory` a repository with the service on `main`, and the pull request checked out.

    For another agent, `handbook` gives the instruction file's old and new name, and `suite` another suite.
    """
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise RerunnerError(f"{directory} is in the way of the example. Choose a new or empty directory.")
    if not shutil.which("git"):
        raise RerunnerError("git is not installed. Install it and put it on PATH.")
    example = resource("examples", "worked")
    _copy(example / "base", directory)
    patch = (example / "pull-request.patch").read_text(encoding="utf-8")
    if handbook:
        old, new = (directory / name for name in handbook)
        # An import starts from the folder of the file that holds it.
        imports = "@docs/", f"@{'../' * handbook[1].count('/')}docs/"
        old.write_bytes(old.read_bytes().replace(imports[0].encode(), imports[1].encode()))
        os.renames(old, new)
        patch = patch.replace(*handbook).replace(*imports)
    if suite:
        shutil.copyfile(suite, directory / "rerunner.toml")
    with _own_git_environment():
        from git import Repo

        with Repo.init(directory, expand_vars=False, initial_branch="main") as repo:
            repo.git.add(all=True)
            repo.git.commit(message="Add the Ledger service")
            repo.git.checkout(b=BRANCH)
            (file := directory / ".git" / "pull-request.patch").write_text(patch, encoding="utf-8")
            repo.git.apply(file, index=True)
            repo.git.commit(message="Tidy the handbook and add a release skill")


def _copy(source: Path, directory: Path) -> None:
    for file in filter(Path.is_file, source.rglob("*")):
        target = directory.joinpath(
            *(part.removesuffix(_DISGUISE) for part in file.relative_to(source).parts)
        )
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)


@contextmanager
def _own_git_environment() -> Iterator[None]:
    """Swaps our environment for one with no user's git settings.

    GitPython can add to git's environment but not take from it.
    """
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update({k: v for k, v in saved.items() if not k.startswith("GIT_")} | _GIT_ENV)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)
