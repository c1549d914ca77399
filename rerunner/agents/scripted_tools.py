"""A scripted action as a tool call, for an agent with one tool for each kind of action."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, field
from pathlib import PurePosixPath

from rerunner.common.records import record
from rerunner.gateway.actions import (
    Action,
    Read,
    Retry,
    ScriptedCall,
    StartSubagent,
    SubagentCall,
    UseSkill,
    Write,
)


@record(eq=False)
class ScriptedTools:
    """An agent's tools for the scripted actions. Call it to turn an action into a tool call."""

    read: str
    write: str
    shell: str
    path_argument: str = "file_path"
    # Those that the shell tool requires beside the command.
    shell_arguments: Mapping[str, object] = field(default_factory=dict)
    _: KW_ONLY
    text_argument: str = "content"
    # A regular expression for the write tool's answer when it cannot make a file. The shell then does.
    cannot_write: str = ""
    # The tool that loads a skill, and its argument for the skill's name.
    skill: tuple[str, str]
    # Takes the subagent's name and its prompt.
    subagent: Callable[[str, str], SubagentCall]

    def __call__(self, action: Action, workspace: PurePosixPath) -> ScriptedCall:
        if isinstance(action, Read):
            return ScriptedCall(self.read, {self.path_argument: str(workspace / action.path)})
        if isinstance(action, Write):
            path = workspace / action.path
            by_shell = self._shell(write_command(path, action.text))
            return ScriptedCall(
                self.write,
                {self.path_argument: str(path), self.text_argument: action.text},
                retry=Retry(self.cannot_write, by_shell) if self.cannot_write else None,
            )
        if isinstance(action, UseSkill):
            tool, argument = self.skill
            return ScriptedCall(tool, {argument: action.name})
        if isinstance(action, StartSubagent):
            return self.subagent(action.name, action.prompt)
        return self._shell(action.command)

    def _shell(self, command: str) -> ScriptedCall:
        return ScriptedCall(self.shell, {"command": command, **self.shell_arguments})


def write_command(path: PurePosixPath, text: str) -> str:
    """A shell command that makes a file's folder, and writes exactly this text to the file."""
    folder, content, file = map(shlex.quote, (str(path.parent), text, str(path)))
    return f"mkdir -p {folder} && printf %s {content} > {file}"
