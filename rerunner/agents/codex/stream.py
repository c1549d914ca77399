"""Reads Codex's event stream. Only `turn.failed` is a failure: an `error` is a warning or a retry."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from rerunner.agents.calls import AgentAccount, Call, ToolGuide, with_account
from rerunner.agents.codex import inner_calls
from rerunner.agents.observation import Observation, Tokens, ending_for_status, normal_exit, timed_out_exit
from rerunner.agents.output import AgentOutput, first_words
from rerunner.agents.shell import without_shell
from rerunner.agents.shell_reads import files_read
from rerunner.common.values import (
    Table,
    as_count,
    as_dict,
    as_dicts,
    as_text,
    as_texts,
    distinct,
    json_lines,
    last_of_type,
)

_TOOLS = {"command_execution": "exec_command", "file_change": "apply_patch", "web_search": "web_search"}
_STATUS = re.compile(r"status:? (\d{3})\b")
_SKILL = re.compile(r"(?:^|/)skills/(?:.+/)?([^/]+)/SKILL\.md$")


def observe(output: AgentOutput, inner: Sequence[Call] | None = None) -> Observation:
    """Reads how the run ended and what the agent did. `inner` are the calls that its programs made."""
    events = list(json_lines(output.stdout))
    # An item is told when it starts and again when it completes.
    told = filter(None, (as_dict(event, "item") for event in events))
    items = list({as_text(item, "id"): item for item in told}.values())
    calls = [
        Call(tool, _arguments(item), worked=item.get("exit_code") == 0)
        for item in items
        if (tool := _tool(item))
    ]
    read = [
        path for call in calls if call.worked for path in files_read(call.argument("command", "exec_command"))
    ]
    opened = output.paths(read)
    tokens = _tokens(last_of_type(events, "turn.completed"))
    seen = replace(
        _ending(output, events, answered=any(item.get("type") != "error" for item in items), tokens=tokens),
        # It has no tool for skills: it uses one by reading it.
        used=distinct(hit[1] for path in opened if (hit := _SKILL.search(path))),
        touched=output.paths([*read, *(path for item in items for path in _changed(item))]),
        opened=opened,
        tokens=tokens,
    )
    return with_account(seen, output, AgentAccount(calls, _answer(items), _GUIDE, inner))


def _ending(output: AgentOutput, events: list[Table], answered: bool, tokens: Tokens | None) -> Observation:
    if failed := last_of_type(events, "turn.failed"):
        said = as_text(failed, "error", "message") or "the turn failed"
        # Where it names no status, the gateway has seen whether the provider was to blame.
        status = _STATUS.search(said)
        return Observation(
            ending_for_status(int(status[1]), said) if status else "crashed", error=first_words(said)
        )
    if output.exit_code is None:
        return timed_out_exit(answered)
    if output.exit_code or not last_of_type(events, "turn.completed"):
        return Observation("crashed", error=output.exit_message())
    return normal_exit(answered or bool(tokens and tokens.output))


def _tool(item: Table) -> str | None:
    if item.get("type") == "mcp_tool_call":
        return inner_calls.mcp_name(as_text(item, "server"), as_text(item, "tool"))
    return _TOOLS.get(as_text(item, "type"))


def _arguments(item: Table) -> Table:
    named = {
        "command": without_shell(as_text(item, "command")),
        "path": " ".join(_changed(item)),
        "query": as_text(item, "query"),
    }
    return named if any(named.values()) else as_dict(item, "arguments")


def _changed(item: Table) -> list[str]:
    return [as_text(change, "path") for change in as_dicts(item.get("changes"))]


def _tokens(completed: Table) -> Tokens | None:
    if not (usage := as_dict(completed, "usage")):
        return None
    kinds = ("input", "output", "cached_input", "cache_write_input")
    whole, output, read, written = (as_count(usage.get(f"{kind}_tokens")) or 0 for kind in kinds)
    return Tokens(max(0, whole - read - written), output, read, written)


def _answer(items: list[Table]) -> str:
    return as_text(last_of_type(items, "agent_message"), "text")


def _script(call: Call) -> str:
    """The model writes `cmd` and the stream `command`. An older model's `shell` takes a list of words."""
    if call.tool in ("shell", "local_shell") and isinstance(words := call.arguments.get("command"), list):
        return without_shell(shlex.join(as_texts(words)))
    return call.argument("cmd", "exec_command") or call.argument("command", "exec_command", "shell_command")


def _invoked(call: Call) -> str:
    return (as_text(call.arguments, "agent_type") or "default") if call.tool == "spawn_agent" else ""


_GUIDE = ToolGuide(
    script=_script,
    invoked=_invoked,
    subagent_tools=("spawn_agent",),
    program_tools=("exec",),
    denial_openings={
        "Command blocked by PreToolUse": "hook",
        "Tool call blocked by PreToolUse": "hook",
        "patch rejected": "sandbox",
    },
    success_openings={"spawn_agent": ("{",), "exec": ("Script completed", "Script running")},
)
