"""A scripted action as a tool call, for an agent with one tool each to read, write and run commands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rerunner.gateway.actions import Action, Read, ScriptedCall, Write


@dataclass(frozen=True, eq=False)
class ScriptedTools:
    """The names of an agent's read, write and shell tools. Call it to turn an action into a tool call."""

    read: str
    write: str
    shell: str
    path_argument: str = "file_path"
    # Those that the shell tool requires beside the command.
    shell_arguments: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, action: Action, workspace: PurePosixPath) -> ScriptedCall:
        if isinstance(action, Read):
            return ScriptedCall(self.read, {self.path_argument: str(workspace / action.path)})
        if isinstance(action, Write):
            return ScriptedCall(
                self.write, {self.path_argument: str(workspace / action.path), "content": action.text}
            )
        return ScriptedCall(self.shell, {"command": action.command, **self.shell_arguments})
