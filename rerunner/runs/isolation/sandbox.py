"""What every kind of isolation provides."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import Protocol

from rerunner.agents.interface import RunPaths
from rerunner.common.processes import Command
from rerunner.common.records import record


@record
class Visibility:
    """What a run may see of this machine, beside the system directories."""

    # Toolchains, to be read only.
    visible: tuple[Path, ...]
    # The checkout, the real home, the report and the cache.
    hidden: tuple[Path, ...]
    # The agent may start a sandbox of its own inside ours.
    nests: bool = False


@record
class SandboxDir:
    """One run's real directory, and a serial number that no other run of the review has."""

    directory: Path
    serial: int


class Sandbox(Protocol):
    """Confines a run's commands. It is made in the main process and sent to each worker."""

    @property
    def name(self) -> str: ...

    def guard(self, scratch: Path) -> AbstractContextManager[None]:
        """Returns a context that protects the hidden directories for the whole review."""

    def run_paths(self, directory: Path) -> RunPaths:
        """Gives the paths under which a run in `directory` sees its own files."""

    def hand_over(self, sandbox_dir: SandboxDir) -> None:
        """Makes the directory's files the run's own."""

    def command(
        self, sandbox_dir: SandboxDir, argv: Sequence[str], cwd: PurePosixPath, lingers: bool
    ) -> Command:
        """Wraps `argv` to run confined. With `lingers`, what it leaves running lives until the run ends."""


class Unavailable(Exception):
    """This kind of isolation does not work here. The message says why."""
