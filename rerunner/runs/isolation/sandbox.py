"""What every kind of isolation provides."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Protocol

from rerunner.agents.interface import RunPaths
from rerunner.common.processes import Command


@dataclass(frozen=True)
class Visibility:
    """What a run may see of this machine, beside the system directories."""

    # Toolchains, to be read only.
    visible: tuple[Path, ...]
    # The checkout, the real home, the report and the cache.
    hidden: tuple[Path, ...]
    # The agent may start a sandbox of its own inside ours.
    nests: bool = False


@dataclass(frozen=True)
class SandboxDir:
    """One run's place: its real directory, and a number that no other run of the review has."""

    directory: Path
    serial: int


class Sandbox(Protocol):
    """Made in the main process and sent to each worker."""

    @property
    def name(self) -> str: ...

    def guard(self, scratch: Path) -> AbstractContextManager[None]:
        """Held for the whole review."""

    def run_paths(self, directory: Path) -> RunPaths: ...

    def hand_over(self, sandbox_dir: SandboxDir) -> None:
        """Makes the room's files the run's own."""

    def command(
        self, sandbox_dir: SandboxDir, argv: Sequence[str], cwd: PurePosixPath, lingers: bool
    ) -> Command:
        """With `lingers`, what the command leaves running may live until the run ends."""


class Unavailable(Exception):
    """This kind of isolation does not work here. The message says why."""
