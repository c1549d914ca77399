"""Which folder, if any, a job may take earlier runs from."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rerunner.ci.inputs import Inputs
from rerunner.repo.git import GitError, git


def with_trusted_cache(inputs: Inputs, warn: Callable[[str], None]) -> Inputs:
    """Returns `inputs` with its cache folder made, or with no cache if the folder cannot be trusted.

    Call it before anything can fail: the forge saves the folder however the job ends.
    """
    if not inputs.cache:
        return inputs
    try:
        fault = _evict_committed(inputs.cache, inputs.repo)
        if not fault:
            inputs.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            return inputs
    except (OSError, GitError) as error:
        fault = str(error)
    warn(f"the cache in {inputs.cache} is not used: {fault}.")
    return replace(inputs, cache=None)


def _evict_committed(folder: Path, checkout: Path) -> str | None:
    """Deletes committed files from the cache folder, and says why it cannot be used, if so.

    Committed entries are made-up runs. Left there, they would be saved, and be read on the next push.
    """
    root = checkout.resolve()
    top = next((parent for parent in reversed(folder.parents) if parent.resolve() == root), None)
    if top is None:
        return "it is the checkout, or a link into it" if folder.resolve().is_relative_to(root) else None
    inside = folder.relative_to(top)
    listed = git(root, "ls-files", "-z", "--", str(inside))
    committed = [root / os.fsdecode(name) for name in listed.split(b"\0") if name]
    for path in committed:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.parent.resolve() == path.parent:
            path.unlink(missing_ok=True)
    if committed:
        return "files are committed there. Remove them from the repository"
    return "a link leads to it" if folder.resolve() != root / inside else None
