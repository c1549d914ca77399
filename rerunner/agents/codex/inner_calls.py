"""Finds the calls made inside Codex's JavaScript tool, `exec`, which no model request shows.

The session logs have those that ran, a subagent's too. One that was denied is only on stderr.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

from rerunner.agents.calls import Call
from rerunner.agents.output import MAX_LOG_BYTES, AgentOutput
from rerunner.agents.programs import unescaped, written_commands
from rerunner.agents.shell import without_shell
from rerunner.common.values import Table, as_dict, as_text, as_texts, json_lines, strings

SESSION_LOGS = "codex/sessions/**/*.jsonl"
# A call that the model makes itself has the model's id.
_INNER_ID = "exec-"
_LOG_ENTRY = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z +", re.MULTILINE)
_TOOL_ERROR = "ERROR codex_core::tools::router: error="
_REJECTED = re.compile(r"`(.*)` rejected: ", re.DOTALL)
_BLOCKED = "blocked by PreToolUse hook"


def ran(output: AgentOutput) -> list[Call] | None:
    """The inner calls that were carried out. None if the logs are missing or too long to read."""
    logs = list(output.logs(output.run_paths.notes, SESSION_LOGS))
    if not logs or any(len(log.encode()) >= MAX_LOG_BYTES for log in logs):
        return None
    items = (as_dict(line, "payload", "item") for log in logs for line in json_lines(log))
    inner = {as_text(item, "id"): item for item in items if as_text(item, "id").startswith(_INNER_ID)}
    return list(filter(None, map(_call, inner.values())))


def refused(output: AgentOutput) -> Iterator[tuple[Call | None, str]]:
    """Each call that stderr says was denied, inner or not, and the message. None if it names no call."""
    for entry in _LOG_ENTRY.split(output.stderr):
        said = entry.removeprefix(_TOOL_ERROR).strip() if entry.startswith(_TOOL_ERROR) else ""
        if _BLOCKED in said:
            yield None, said
        elif "Rejected(" in said:
            # The reason is quoted inside a quoted message.
            rejected = _REJECTED.search(unescaped(unescaped(said)))
            yield (_command(without_shell(rejected[1])) if rejected else None), said


def unaccounted(output: AgentOutput, known: Sequence[Call]) -> Iterator[Call]:
    """The commands that programs spell out and reached, but that are not among the `known` calls."""
    scripts = {call.argument("command", "exec_command") for call in known}
    for log in output.logs(output.run_paths.notes, SESSION_LOGS):
        entries = [as_dict(line, "payload") for line in json_lines(log)]
        results = {as_text(each, "call_id"): each["output"] for each in entries if "output" in each}
        for entry in (each for each in entries if each.get("name") == "exec"):
            missing = [each for each in written_commands(as_text(entry, "input")) if each not in scripts]
            said = next((text for text in strings(results.get(as_text(entry, "call_id"))) if " " in text), "")
            yield from map(_command, missing[:1] if said.startswith("Script failed") else missing)


def mcp_name(server: str, tool: str) -> str:
    """An MCP tool's name as the model is given it."""
    return re.sub(r"\W", "_", f"mcp__{server}__{tool}", flags=re.ASCII)


def _command(script: str) -> Call:
    return Call("exec_command", {"command": script}, worked=False)


def _call(item: Table) -> Call | None:
    kind, worked = item.get("type"), item.get("status") == "completed"
    if kind == "CommandExecution":
        script = without_shell(shlex.join(as_texts(item.get("command"))))
        return Call("exec_command", {"command": script}, worked)
    if kind == "FileChange":
        return Call("apply_patch", {"path": " ".join(as_dict(item, "changes"))}, worked)
    if kind == "McpToolCall":
        return Call(
            mcp_name(as_text(item, "server"), as_text(item, "tool")), as_dict(item, "arguments"), worked
        )
    return None
