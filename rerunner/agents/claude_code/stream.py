"""Reads Claude Code's event stream. Its exit code and its `subtype` both mislead, so neither decides."""

from __future__ import annotations

from collections import Counter
from typing import Any

from rerunner.agents.calls import call_of
from rerunner.agents.evidence import Evidence, as_amount, as_count, as_dict, as_dicts, as_text, json_lines
from rerunner.agents.observation import Ending, Observation, Tokens, ending_for_status
from rerunner.agents.shell_reads import files_read, is_plain_read

Event = dict[str, Any]
_LIMITS = {"error_max_turns": "turns", "error_max_budget_usd": "budget"}
_TOUCHING_TOOLS = ("Read", "Edit", "Write")
_TOKEN_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def read(evidence: Evidence) -> Observation:
    events = list(json_lines(evidence.stdout))
    # A background task makes several results. Cost accumulates over them; turns do not.
    results = [event for event in events if event.get("type") == "result"]
    last = results[-1] if results else {}
    answers = [
        message
        for event in events
        if event.get("type") == "assistant"
        and (message := as_dict(event.get("message"))).get("model") != "<synthetic>"
    ]
    calls = [block for answer in answers for block in as_dicts(answer.get("content")) if _is_call(block)]
    failed = _failed_calls(events)
    worked = [call for call in calls if as_text(call.get("id")) not in failed]
    ending, stopped_by, error = _ending(evidence, events, last, answered=bool(answers))
    denials = [denial for result in results for denial in as_dicts(result.get("permission_denials"))]
    return Observation(
        ending=ending,
        stopped_by=stopped_by,
        error=error,
        used=tuple(dict.fromkeys(filter(None, map(_invoked, worked)))),
        touched=_paths(evidence, [path for call in calls for path in _touches(call)]),
        opened=_paths(evidence, [path for call in worked for path in _opens(call)]),
        calls=tuple(call_of(evidence, call["name"], call.get("input")) for call in calls),
        tools=dict(Counter(call["name"] for call in calls)),
        turns=_turns(results, answers),
        tokens=_tokens(last),
        cost_usd=as_amount(last.get("total_cost_usd")),
        models=tuple(dict.fromkeys(filter(None, (as_text(answer.get("model")) for answer in answers)))),
        mcp_servers=_servers(events),
        denied_tools=tuple(dict.fromkeys(as_text(denial.get("tool_name")) for denial in denials)),
    )


def _ending(
    evidence: Evidence, events: list[Event], result: Event, answered: bool
) -> tuple[Ending, str | None, str | None]:
    if limit := _LIMITS.get(as_text(result.get("subtype"))):
        return "limit", limit, None
    errors = result.get("errors")
    said = as_text(result.get("result")) or ("; ".join(map(str, errors)) if isinstance(errors, list) else "")
    if result.get("terminal_reason") == "api_error":
        return ending_for_status(as_count(result.get("api_error_status")), said), None, said[:500]
    if evidence.exit_code is None:
        if events and events[-1].get("subtype") == "api_retry":
            status = as_count(events[-1].get("error_status"))
            return ending_for_status(status, ""), None, "the time ran out while the provider was failing"
        if answered:
            return "limit", "timeout", None
        return "crashed", "timeout", "the time ran out before the model answered"
    if not result:
        return "crashed", None, evidence.exit_message()
    if result.get("is_error"):
        return "crashed", None, said[:500] or f"the agent stopped with {result.get('subtype')}"
    if not answered:
        return "crashed", None, "the agent never called the model; a hook may have blocked the prompt"
    return "finished", None, None


def _is_call(block: Event) -> bool:
    return block.get("type") == "tool_use" and isinstance(block.get("name"), str)


def _failed_calls(events: list[Event]) -> set[str]:
    blocks = (block for event in events for block in as_dicts(as_dict(event.get("message")).get("content")))
    return {as_text(block.get("tool_use_id")) for block in blocks if block.get("is_error")}


def _invoked(call: Event) -> str:
    field = {"Skill": "skill", "Agent": "subagent_type", "Task": "subagent_type"}.get(call["name"])
    return as_text(as_dict(call.get("input")).get(field)).lstrip("/") if field else ""


def _touches(call: Event) -> list[object]:
    arguments = as_dict(call.get("input"))
    if call["name"] in _TOUCHING_TOOLS:
        return [arguments.get("file_path")]
    return _opens(call) if is_plain_read(as_text(arguments.get("command"))) else []


def _opens(call: Event) -> list[object]:
    arguments = as_dict(call.get("input"))
    if call["name"] == "Bash":
        return [*files_read(as_text(arguments.get("command")))]
    return [arguments.get("file_path")] if call["name"] == "Read" else []


def _paths(evidence: Evidence, paths: list[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(evidence.in_workspace, paths))))


def _turns(results: list[Event], answers: list[Event]) -> int:
    if not results:
        return len({as_text(answer.get("id")) for answer in answers})
    # At the turn limit it counts the turn that it was refused.
    refused = sum(result.get("subtype") == "error_max_turns" for result in results)
    return max(0, sum(as_count(result.get("num_turns")) or 0 for result in results) - refused)


def _tokens(result: Event) -> Tokens | None:
    # `usage` leaves out subagents; `modelUsage` does not.
    if not isinstance(by_model := result.get("modelUsage"), dict):
        return None
    models = as_dicts(list(by_model.values()))
    return Tokens(*(sum(as_count(model.get(field)) or 0 for model in models) for field in _TOKEN_FIELDS))


def _servers(events: list[Event]) -> dict[str, bool] | None:
    starts = [event for event in events if event.get("subtype") == "init"]
    if not starts:
        return None
    servers = as_dicts(starts[-1].get("mcp_servers"))
    return {as_text(server.get("name")): server.get("status") == "connected" for server in servers}
