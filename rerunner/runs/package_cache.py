"""Keeps what base's set-ups downloaded, for the next set-up and the next review.

<cache>/packages/<key>.tar    one repository's caches, replaced whole, and dated by its first download
"""

from __future__ import annotations

import hashlib
import os
import platform
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from rerunner.common.files import remove
from rerunner.repo.git import git_text
from rerunner.runs.cache import MAX_AGE_S
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.options import RunOptions

# For all repositories together.
MOST_BYTES = 4 * 2**30
# A job's checkout may be at another path each time.
_REPOSITORY_VARIABLES = ("GITHUB_REPOSITORY", "CI_PROJECT_PATH")


class PackageCache:
    """The download caches as one review sees them. With no cache folder, they last for that review."""

    def __init__(self, inputs: ReviewInputs, options: RunOptions) -> None:
        self._inputs, self._options = inputs, options
        self._folder = options.cache and options.cache / "packages"
        self._fed: Path | None = None

    def newest(self) -> Path | None:
        """The archive that the next set-up starts from."""
        if self._fed or not self._folder:
            return self._fed
        _prune(self._folder)
        return next((file for file in self._files(self._folder) if os.path.isfile(file)), None)

    def feed(self, archive: Path) -> None:
        """Takes the archive that a set-up on base left, if it left one."""
        if not archive.is_file():
            return
        self._fed = archive
        if not self._folder or archive.stat().st_size > MOST_BYTES:
            return
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder, prefix=".draft-") as scratch:
                draft = Path(shutil.copy2(archive, scratch))
                _prune(self._folder, newcomer=(file := self._files(self._folder)[0], draft.stat().st_size))
                draft.replace(file)

    def _files(self, folder: Path) -> list[Path]:
        """The archive that this review writes, then the one that every review of the repository may read."""
        root, environ = self._inputs.repository.root, self._options.environ
        name = next(filter(None, map(environ.get, _REPOSITORY_VARIABLES)), None)
        # Wheels that were built in one image may not load in another.
        shared = (
            name or (root / git_text(root, "rev-parse", "--git-common-dir")).resolve(),
            (platform.system(), platform.machine(), environ.get("RERUNNER_IMAGE_ID")),
        )
        keys = [(shared, _chosen_by_head(self._inputs)), (shared, [])]
        return [folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.tar" for key in keys]


def _chosen_by_head(inputs: ReviewInputs) -> list[str]:
    """What base's set-ups run that base does not have. Their downloads serve only reviews with the same.

    Head's suite runs on both sides, so it could otherwise write to the cache through base.
    """
    ours, theirs = (
        {ascii((task.setup, task.start_from)) for task in suite.tasks if task.setup}
        | {ascii((task.setup, None)) for task in suite.tasks if task.setup}
        | {ascii((trigger.setup, None)) for trigger in suite.triggers if trigger.setup}
        for suite in (inputs.suite, inputs.base.suite)
    )
    code = inputs.changed - inputs.relevant if inputs.suite.compare == "context" else ()
    return sorted([*(ours - theirs), *(ascii((path, inputs.head.tree.entries.get(path))) for path in code)])


def _prune(folder: Path, newcomer: tuple[Path | None, int] = (None, 0)) -> None:
    """Deletes what has expired, and then the oldest archives until the rest, with `newcomer`, fit."""
    replaced, total = newcomer
    # Another review may be pruning too.
    with suppress(OSError):
        dated = [(path, path.lstat()) for path in folder.iterdir() if path != replaced]
        for path, facts in sorted(dated, key=lambda each: -each[1].st_mtime):
            if time.time() - facts.st_mtime > MAX_AGE_S or (
                path.suffix == ".tar" and total + facts.st_size > MOST_BYTES
            ):
                remove(path)
            else:
                total += facts.st_size
