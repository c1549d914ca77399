"""What a scripted model can ask for. Each agent turns an action into a call of its own tools."""

from __future__ import annotations

from dataclasses import field
from typing import Any

from rerunner.common.records import record


@record
class Read:
    """Reads a file."""

    path: str


@record
class Write:
    """Writes a file."""

    path: str
    text: str


@record
class Shell:
    """Runs a shell command."""

    command: str


@record
class UseSkill:
    """Uses a skill."""

    name: str
    # An installed skill's SKILL.md, for an agent that uses a skill by reading it. Cache keys hold the repr.
    file: str | None = field(default=None, repr=False)


@record
class StartSubagent:
    """Gives a subagent a prompt."""

    name: str
    prompt: str


Action = Read | Write | Shell | UseSkill | StartSubagent


@record
class ScriptedCall:
    """Calls one of the agent's tools by its own name, with its own input."""

    name: str
    # A text is for a tool that takes no JSON, such as one that runs a program's source.
    input: dict[str, Any] | str
    retry: Retry | None = field(default=None, kw_only=True, repr=False)


@record
class Retry:
    """Another way to play a step, for when the tool answers that it cannot."""

    # A regular expression for how that answer begins.
    answer: str
    call: ScriptedCall


@record
class SubagentCall(ScriptedCall):
    """The call that starts a subagent, and how this agent's subagents behave."""

    # The call returns at once, and the subagent works beside the agent.
    is_background: bool = False
    # The tool that a subagent must give its `result` to. None if it answers in text.
    result_tool: str | None = None
