"""Isolates a run by a clean environment and clean-up alone. It works anywhere and stops no hostile code."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath

from rerunner.agents.interface import RunPaths
from rerunner.common.processes import Command
from rerunner.runs.isolation.sandbox import Sandbox, SandboxDir, Visibility


class PlainProcess:
    """The sandbox that runs each command as an ordinary child process."""

    name = "process"

    def guard(self, scratch: Path) -> AbstractContextManager[None]:
        return nullcontext()

    def run_paths(self, directory: Path) -> RunPaths:
        return RunPaths(PurePosixPath(directory))

    def hand_over(self, sandbox_dir: SandboxDir) -> None:
        pass

    def command(
        self, sandbox_dir: SandboxDir, argv: Sequence[str], cwd: PurePosixPath, lingers: bool
    ) -> Command:
        return Command(tuple(argv), Path(cwd))


def create(view: Visibility, scratch: Path) -> Sandbox:
    return PlainProcess()
