"""Reads Gemini CLI's event stream. It can report success without having asked the model anything."""

from __future__ import annotations

from collections import Counter
from itertools import groupby
from typing import Any

from rerunner.agents.calls import call_of
from rerunner.agents.evidence import Evidence, as_count, as_dict, as_text, json_lines
from rerunner.agents.observation import Ending, Observation, Tokens, ending_for_status
from rerunner.agents.shell_reads import files_read

Event = dict[str, Any]
_TOUCHING_TOOLS = ("read_file", "write_file", "replace")
_NAME_FIELDS = {"activate_skill": "name", "invoke_agent": "agent_name"}
# After an error of the API, the exit code is its status modulo 256.
_STATUSES = {status % 256: status for status in (401, 402, 403, 408, 429, 500, 502, 503, 504)}
# Google answers these with a 400.
_REFUSALS = ("API key not valid", "API key expired", "API_KEY_INVALID", "location is not supported")
_TURN_LIMIT_EXIT = 53
_MAX_ERROR_CHARACTERS = 500


def read(evidence: Evidence) -> Observation:
    events = list(json_lines(evidence.stdout))
    result = next(reversed(_of_type(events, "result")), {})
    calls = [call for call in _of_type(events, "tool_use") if as_text(call.get("tool_name"))]
    failed = {
        as_text(each.get("tool_id"))
        for each in _of_type(events, "tool_result")
        if each.get("status") == "error"
    }
    worked = [call for call in calls if as_text(call.get("tool_id")) not in failed]
    turns, stats = _turns(events), as_dict(result.get("stats"))
    ending, stopped_by, error = _ending(evidence, events, result, answered=turns > 0)
    touches = [_argument(call, "file_path") for call in worked if call["tool_name"] in _TOUCHING_TOOLS]
    used = (
        _argument(call, _NAME_FIELDS[call["tool_name"]])
        for call in worked
        if call["tool_name"] in _NAME_FIELDS
    )
    return Observation(
        ending=ending,
        stopped_by=stopped_by,
        error=error and error[:_MAX_ERROR_CHARACTERS],
        used=tuple(dict.fromkeys(filter(None, used))),
        touched=_paths(evidence, touches),
        opened=_paths(evidence, [path for call in worked for path in _opens(call)]),
        calls=tuple(call_of(evidence, call["tool_name"], call.get("parameters")) for call in calls),
        tools=dict(Counter(call["tool_name"] for call in calls)),
        turns=turns,
        tokens=_tokens(stats),
        models=tuple(as_dict(stats.get("models"))) or None,
    )


def _ending(
    evidence: Evidence, events: list[Event], result: Event, answered: bool
) -> tuple[Ending, str | None, str | None]:
    if evidence.exit_code is None:
        if answered:
            return "limit", "timeout", None
        return "crashed", "timeout", "the time ran out before the model answered"
    if evidence.exit_code == _TURN_LIMIT_EXIT and answered:
        return "limit", "turns", None
    warnings = [as_text(event.get("message")) for event in _of_type(events, "error")]
    if evidence.exit_code or result.get("status") != "success":
        said = as_text(as_dict(result.get("error")).get("message")) or "; ".join(warnings)
        status = 401 if any(words in said for words in _REFUSALS) else _STATUSES.get(evidence.exit_code)
        ending = ending_for_status(status, said) if status else "crashed"
        return ending, None, said or evidence.exit_message()
    if not answered:
        cause = "; ".join(warnings) or "a hook may have blocked the prompt, or the context is too large"
        return "crashed", None, f"the agent never called the model: {cause}"
    return "finished", None, None


def _of_type(events: list[Event], kind: str) -> list[Event]:
    return [event for event in events if event.get("type") == kind]


def _turns(events: list[Event]) -> int:
    """Each stretch of the model's output between tool results is one turn."""
    by_model = (
        event.get("type") != "tool_result"
        for event in events
        if event.get("type") in ("tool_use", "tool_result") or event.get("role") == "assistant"
    )
    return sum(is_model for is_model, _ in groupby(by_model))


def _argument(call: Event, name: str) -> str:
    return as_text(as_dict(call.get("parameters")).get(name))


def _opens(call: Event) -> list[str]:
    if call["tool_name"] == "run_shell_command":
        return files_read(_argument(call, "command"))
    return [_argument(call, "file_path")] if call["tool_name"] == "read_file" else []


def _paths(evidence: Evidence, paths: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(evidence.in_workspace, paths))))


def _tokens(stats: Event) -> Tokens | None:
    fresh, output, cached = (as_count(stats.get(name)) for name in ("input", "output_tokens", "cached"))
    return None if fresh is None or output is None else Tokens(fresh, output, cached)
