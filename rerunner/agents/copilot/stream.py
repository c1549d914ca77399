"""Reads Copilot's event stream: one JSON object a line, the last of which is its `result`."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from rerunner.agents.calls import AgentAccount, Call, ToolGuide, with_account, with_denials
from rerunner.agents.copilot import permissions
from rerunner.agents.observation import Observation, ending_for_status, normal_exit, timed_out_exit
from rerunner.agents.output import AgentOutput, first_words
from rerunner.agents.shell_reads import files_read
from rerunner.common.values import (
    Table,
    as_count,
    as_dict,
    as_dicts,
    as_text,
    distinct,
    json_lines,
    last_of_type,
    of_type,
)

# The kinds of `session.error` that come of a model request, even one that got no status.
_MODEL_ERRORS = ("authentication", "authorization", "quota", "rate_limit", "context_limit", "query")


def observe(output: AgentOutput) -> Observation:
    """Reads how the run ended and what the agent did. The gateway counts its tokens."""
    events = list(json_lines(output.stdout))
    # A subagent's events are in the same stream, under its id.
    own = [event for event in events if not event.get("agentId")]
    # It also writes messages of its own, which name no model, to fetch a background command's output.
    messages = [message for message in _data(own, "assistant.message") if "model" in message]
    ended = _calls(events)
    calls = [call for call, _ in ended]
    worked = [call for call in calls if call.worked]
    seen = replace(
        _ending(output, own, answered=bool(messages)),
        used=distinct(map(_invoked, worked)),
        touched=output.paths(call.argument("path", "view") for call in worked),
        opened=output.paths(path for call in worked for path in _opens(call)),
        turns=len(messages),
        mcp_servers=_servers(own),
        failed_hooks=permissions.failed_hooks(output),
    )
    seen = with_denials(seen, list(permissions.denials(output, ended)))
    answer = next(filter(None, (as_text(message, "content") for message in reversed(messages))), "")
    return with_account(seen, output, AgentAccount(calls, answer, _GUIDE))


def only_waits(stdout: str) -> bool:
    """Whether the agent has answered and no subagent is at work, so that only a shell can keep it alive."""
    seen, is_idle = Counter[str](), False
    for event in json_lines(stdout):
        seen[kind := as_text(event, "type")] += 1
        if kind in ("assistant.idle", "assistant.turn_start", "result") and not event.get("agentId"):
            is_idle = kind == "assistant.idle"
    has_subagent = seen["subagent.started"] > seen["subagent.completed"] + seen["subagent.failed"]
    return is_idle and not has_subagent and seen["assistant.turn_start"] <= seen["assistant.turn_end"]


def _data(events: list[Table], kind: str) -> list[Table]:
    return [as_dict(event, "data") for event in of_type(events, kind)]


def _calls(events: list[Table]) -> list[tuple[Call, Table]]:
    """Each call, with the error that it ended in, if any."""
    ends = {as_text(end, "toolCallId"): end for end in _data(events, "tool.execution_complete")}
    calls = []
    for start in _data(events, "tool.execution_start"):
        end = ends.get(as_text(start, "toolCallId"), {})
        call = Call(as_text(start, "toolName"), _arguments(start), end.get("success") is True)
        calls.append((call, as_dict(end, "error")))
    return calls


def _arguments(start: Table) -> Table:
    # `apply_patch` takes its patch as a bare text.
    text = as_text(start, "arguments")
    return {"input": text} if text else as_dict(start, "arguments")


def _servers(events: list[Table]) -> dict[str, bool]:
    servers = as_dicts(as_dict(last_of_type(events, "session.mcp_servers_loaded"), "data").get("servers"))
    return {
        as_text(server, "name"): server.get("status") == "connected"
        for server in servers
        if server.get("status") != "disabled"
    }


def _ending(output: AgentOutput, events: list[Table], answered: bool) -> Observation:
    if output.exit_code is None and not only_waits(output.stdout):
        return timed_out_exit(answered)
    if not output.exit_code:
        return normal_exit(answered)
    error = as_dict(last_of_type(events, "session.error"), "data")
    said = first_words(as_text(error, "message"))
    if error.get("errorType") in _MODEL_ERRORS:
        return Observation(ending_for_status(as_count(error.get("statusCode")), said), error=said)
    return Observation("crashed", error=said or output.exit_message())


def _opens(call: Call) -> list[str]:
    return [call.argument("path", "view"), *files_read(call.argument("command", "bash"))]


def _invoked(call: Call) -> str:
    return call.argument("skill", "skill") or call.argument("agent_type", "task")


_GUIDE = ToolGuide(
    script=lambda call: call.argument("command", "bash"),
    invoked=_invoked,
    denial_openings=permissions.DENIAL_OPENINGS,
    failure_patterns={
        "skill": r'(?!Skill ".*" loaded successfully)',
        "task": r"Unknown agent_type: |Tool 'task' does not exist",
    },
)
