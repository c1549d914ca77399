"""Unpacks an agent's program once for a review, where it would otherwise do so in each run's fresh HOME."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rerunner import agents
from rerunner.agents.interface import RunPaths
from rerunner.common.files import remove
from rerunner.common.waits import waiting_for
from rerunner.runs.ready_agents import ReadyAgent, ask_program
from rerunner.runs.worker.recycling import FileSignatures, manifest


class UnpackedPrograms:
    """One read-only copy of each such program, for all runs. Nothing of it outlasts the review."""

    def __init__(self, ready: Sequence[ReadyAgent], scratch: Path, search_path: str) -> None:
        self._search_path = search_path
        commands = dict.fromkeys(agent.command for agent in ready if _variable(agent))
        # By executable. They exist from the start, since the sandbox is told once what to show.
        self.folders = {command: scratch / f"program-{n}" for n, command in enumerate(commands)}
        for folder in self.folders.values():
            folder.mkdir()
        self._as_unpacked: dict[Path, FileSignatures] = {}

    def variables(self, agent: ReadyAgent, run_paths: RunPaths) -> dict[str, str]:
        """Tells a run where its program is. If the shared copy was altered, the run unpacks its own."""
        if not (variable := _variable(agent)):
            return {}
        folder = self.folders[agent.command]
        # Not before a run is due: a dry run, or a review from the cache, needs no program.
        if folder not in self._as_unpacked:
            self._unpack(agent, variable, folder)
        # `process` isolation cannot keep a run from writing there.
        with suppress(OSError):
            if manifest(folder) == self._as_unpacked[folder]:
                return {variable: str(folder)}
        # Not in HOME, where a `setup` could have left one.
        return {variable: str(run_paths.notes / "program")}

    def _unpack(self, agent: ReadyAgent, variable: str, folder: Path) -> None:
        # Another agent's run may have come first.
        for entry in folder.iterdir():
            remove(entry)
        with waiting_for(f"unpacking {agents.find(agent.name).title}"):
            ask_program(Path(agent.command), "--version", {"PATH": self._search_path, variable: str(folder)})
        # Whatever the umask, a run's own user must be able to read it.
        subprocess.run(["chmod", "-R", "a=rX", folder], check=True, capture_output=True)
        self._as_unpacked[folder] = manifest(folder)


def _variable(agent: ReadyAgent) -> str:
    return agents.find(agent.name).unpack_variable if agent.runner else ""
