"""A clean environment and clean-up, and nothing more. It works anywhere and stops no hostile code."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath

from rerunner.agents.interface import Places
from rerunner.common.processes import Command
from rerunner.runs.isolation.sandbox import Room, Sandbox, View


class PlainProcess:
    name = "process"

    def guard(self, scratch: Path) -> AbstractContextManager[None]:
        return nullcontext()

    def places(self, directory: Path) -> Places:
        return Places(PurePosixPath(directory))

    def hand_over(self, room: Room) -> None:
        pass

    def command(self, room: Room, argv: Sequence[str], cwd: PurePosixPath, lingers: bool) -> Command:
        return Command(tuple(argv), Path(cwd))


def create(view: View, scratch: Path) -> Sandbox:
    return PlainProcess()
