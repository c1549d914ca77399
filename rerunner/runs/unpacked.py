"""Unpacks an agent's program once for a review, where it would otherwise do so in each run's fresh HOME."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rerunner import agents
from rerunner.agents.interface import RunPaths
from rerunner.common.waits import waiting_for
from rerunner.runs.ready_agents import ReadyAgent, ask_program
from rerunner.runs.worker.recycling import FileSignatures, manifest


class UnpackedPrograms:
    """One read-only copy of each such program, for all runs. Nothing of it outlasts the review."""

    def __init__(self, ready: Sequence[ReadyAgent], scratch: Path, search_path: str) -> None:
        self._copies: dict[str, tuple[Path, FileSignatures]] = {}
        for agent in ready:
            if (variable := _variable(agent)) and agent.command not in self._copies:
                folder = scratch / f"program-{len(self._copies)}"
                folder.mkdir()
                with waiting_for(f"unpacking {agents.find(agent.name).title}"):
                    ask_program(
                        Path(agent.command), "--version", {"PATH": search_path, variable: str(folder)}
                    )
                # Whatever the umask, a run's own user must be able to read it.
                subprocess.run(["chmod", "-R", "a=rX", folder], check=True, capture_output=True)
                self._copies[agent.command] = folder, manifest(folder)

    @property
    def folders(self) -> tuple[Path, ...]:
        """What the sandbox must show to the runs."""
        return tuple(folder for folder, _ in self._copies.values())

    def variables(self, agent: ReadyAgent, run_paths: RunPaths) -> dict[str, str]:
        """Tells a run where its program is. If the shared copy was altered, the run unpacks its own."""
        if not (variable := _variable(agent)):
            return {}
        folder, as_unpacked = self._copies[agent.command]
        # `process` isolation cannot keep a run from writing there.
        with suppress(OSError):
            if manifest(folder) == as_unpacked:
                return {variable: str(folder)}
        # Not in HOME, where a `setup` could have left one.
        return {variable: str(run_paths.notes / "program")}


def _variable(agent: ReadyAgent) -> str:
    return agents.find(agent.name).unpack_variable if agent.runner else ""
