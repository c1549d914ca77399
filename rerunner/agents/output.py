"""An agent's raw output and logs, and safe ways to read them: the agent can forge or break them."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from rerunner.agents.interface import RunPaths
from rerunner.common.files import read_at_most
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.common.values import distinct

MAX_LOG_BYTES = 64 * 2**20
_MAX_PATH_CHARACTERS = 4096
# NUL, and the lone surrogates that JSON can spell and that stand for no byte.
_IN_NO_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


@record
class AgentOutput:
    """What a finished agent left behind: its exit code, its output and the run's directory."""

    # None when we stopped it at the time limit.
    exit_code: int | None
    stdout: str
    stderr: str
    run_paths: RunPaths
    cwd: str
    # Where `run_paths.root` really is.
    directory: Path

    def logs(self, folder: PurePosixPath, pattern: str) -> Iterator[str]:
        """The text of the plain files that match, never through a link out of the run's directory."""
        for path in sorted(self._real(folder).glob(pattern)):
            try:
                if not Path(os.path.realpath(path)).is_relative_to(self.directory):
                    continue
                with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as log:
                    if stat.S_ISREG(os.fstat(log.fileno()).st_mode):
                        yield read_at_most(log, MAX_LOG_BYTES).decode("utf-8-sig", errors="replace")
            except OSError:
                continue

    def paths(self, named: Iterable[object]) -> tuple[str, ...]:
        """Converts the agent's paths to workspace-relative ones, and drops those outside."""
        return distinct(in_workspace(path, self.run_paths.workspace, self.cwd) for path in named)

    def is_directory(self, path: str) -> bool:
        """Whether a workspace-relative path is a directory."""
        return os.path.isdir(self._real(self.run_paths.workspace / path))

    def exit_message(self) -> str:
        """Describes how the agent exited, with its last lines of output."""
        code = self.exit_code or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        said = last_lines(last_words(self.stderr, 2000), 3) or last_lines(last_words(self.stdout, 300), 1)
        return f"the agent {how}: {said}" if said else f"the agent {how}"

    def _real(self, place: PurePosixPath) -> Path:
        return self.directory / place.relative_to(self.run_paths.root)


def first_words(text: str, most: int = 500) -> str:
    """Shortens `text` to its start, cutting between words: half of a secret would escape masking."""
    if len(text) <= most:
        return text
    return text[: max(0, *(text.rfind(mark, 0, most + 1) for mark in ' \t\n"'))] + "…"


def last_words(text: str, most: int) -> str:
    """Shortens `text` to its end, cutting between words."""
    return first_words(text[-most - 1 :][::-1], most)[::-1]


def in_workspace(path: object, workspace: PurePosixPath, cwd: str = "") -> str | None:
    """`path` from the workspace's root, or None when it is no path in there."""
    if not isinstance(path, str) or not 0 < len(path) <= _MAX_PATH_CHARACTERS or _IN_NO_NAME.search(path):
        return None
    full = posixpath.normpath(posixpath.join(workspace, cwd, path))
    return full.removeprefix(f"{workspace}/") if full.startswith(f"{workspace}/") else None
