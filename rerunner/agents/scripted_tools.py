"""A scripted action as a tool call, for an agent with one tool for each kind of action."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import PurePosixPath

from rerunner.gateway.actions import Action, Read, ScriptedCall, StartSubagent, SubagentCall, UseSkill, Write


@dataclass(frozen=True, eq=False)
class ScriptedTools:
    """An agent's tools for the scripted actions. Call it to turn an action into a tool call."""

    read: str
    write: str
    shell: str
    path_argument: str = "file_path"
    # Those that the shell tool requires beside the command.
    shell_arguments: Mapping[str, str] = field(default_factory=dict)
    _: KW_ONLY
    text_argument: str = "content"
    # The tool that loads a skill, and its argument for the skill's name.
    skill: tuple[str, str]
    # Takes the subagent's name and its prompt.
    subagent: Callable[[str, str], SubagentCall]

    def __call__(self, action: Action, workspace: PurePosixPath) -> ScriptedCall:
        if isinstance(action, Read):
            return ScriptedCall(self.read, {self.path_argument: str(workspace / action.path)})
        if isinstance(action, Write):
            return ScriptedCall(
                self.write,
                {self.path_argument: str(workspace / action.path), self.text_argument: action.text},
            )
        if isinstance(action, UseSkill):
            tool, argument = self.skill
            return ScriptedCall(tool, {argument: action.name})
        if isinstance(action, StartSubagent):
            return self.subagent(action.name, action.prompt)
        return ScriptedCall(self.shell, {"command": action.command, **self.shell_arguments})
