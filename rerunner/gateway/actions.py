"""What a scripted model can ask for. Each agent turns an action into a call of its own tools."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Read:
    """Reads a file."""

    path: str


@dataclass(frozen=True)
class Write:
    """Writes a file."""

    path: str
    text: str


@dataclass(frozen=True)
class Shell:
    """Runs a shell command."""

    command: str


@dataclass(frozen=True)
class UseSkill:
    """Uses a skill."""

    name: str
    # An installed skill's SKILL.md, for an agent that uses a skill by reading it. Cache keys hold the repr.
    file: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class StartSubagent:
    """Gives a subagent a prompt."""

    name: str
    prompt: str


Action = Read | Write | Shell | UseSkill | StartSubagent


@dataclass(frozen=True)
class ScriptedCall:
    """Calls one of the agent's tools by its own name, with its own input."""

    name: str
    # A text is for a tool that takes no JSON, such as one that runs a program's source.
    input: dict[str, Any] | str
    retry: Retry | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True)
class Retry:
    """Another way to play a step, for when the tool answers that it cannot."""

    # A regular expression for how that answer begins.
    answer: str
    call: ScriptedCall


@dataclass(frozen=True)
class SubagentCall(ScriptedCall):
    """The call that starts a subagent, and how this agent's subagents behave."""

    # The call returns at once, and the subagent works beside the agent.
    is_background: bool = False
    # The tool that a subagent must give its `result` to. None if it answers in text.
    result_tool: str | None = None
