"""Reads Cursor's documented event stream. It names no loaded file, and has no turn count and no cost."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

from rerunner.agents.calls import call_of
from rerunner.agents.evidence import Evidence, as_count, as_dict, as_text, json_lines, json_object
from rerunner.agents.observation import Ending, Observation, Tokens, ending_for_status
from rerunner.agents.shell_reads import files_read

Event = dict[str, Any]
_TOOL_SUFFIX = "ToolCall"
_TOKEN_FIELDS = ("input", "output", "cacheread", "cachewrite")
# No exit codes or error texts are documented, so these are the words that services commonly use.
_STATUS = re.compile(r"(?:http|status|code|error)\W{0,3}([45]\d\d)\b", re.IGNORECASE)
_REFUSED = re.compile(
    r"unauthori[sz]ed|authenticat|invalid.{0,20}api.key|api.key.{0,20}invalid", re.IGNORECASE
)
_PROVIDER = re.compile(
    r"rate.limit|usage limit|too many requests|resource.exhausted|unavailable|overloaded|network error"
    r"|connection (?:lost|failed|error|reset|refused)|\bE(?:CONN\w+|TIMEDOUT|NOTFOUND|AI_AGAIN)\b",
    re.IGNORECASE,
)


class _Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    worked: bool


def observe(evidence: Evidence) -> Observation:
    events = list(json_lines(evidence.stdout))
    result: Event = next((event for event in reversed(events) if event.get("type") == "result"), {})
    calls = _calls(events)
    answered = bool(calls or result.get("result")) or any(
        event.get("type") == "assistant" for event in events
    )
    ending, error = _ending(evidence, result, answered)
    models = (as_text(event.get("model")) for event in events if event.get("subtype") == "init")
    return Observation(
        ending=ending,
        stopped_by="timeout" if evidence.exit_code is None and ending != "finished" else None,
        error=error,
        touched=_paths(
            evidence, [c.arguments.get("path") for c in calls if c.tool in ("read", "write", "edit")]
        ),
        opened=_paths(evidence, [path for call in calls if call.worked for path in _opens(call)]),
        calls=tuple(call_of(evidence, call.tool, call.arguments) for call in calls),
        tools=dict(Counter(call.tool for call in calls)),
        tokens=_tokens(as_dict(result.get("usage"))),
        models=tuple(dict.fromkeys(filter(None, models))),
    )


def _ending(evidence: Evidence, result: Event, answered: bool) -> tuple[Ending, str | None]:
    if evidence.exit_code is None and not result:
        return ("limit", None) if answered else ("crashed", "the time ran out before the model answered")
    if result and not result.get("is_error") and not evidence.exit_code:
        return ("finished", None) if answered else ("crashed", "the agent never called the model")
    said = as_text(result.get("result"))[-500:] if result.get("is_error") else ""
    return _failure(f"{said}\n{evidence.stderr[-2000:]}"), said or evidence.exit_message()


def _failure(said: str) -> Ending:
    if status := _STATUS.search(said):
        return ending_for_status(int(status[1]), said)
    return "refused" if _REFUSED.search(said) else "provider" if _PROVIDER.search(said) else "crashed"


def _calls(events: list[Event]) -> list[_Call]:
    """Each has an event when it starts and one when it completes. The tool's name is a key."""
    calls: dict[object, _Call] = {}
    for index, event in enumerate(events):
        identity = as_text(event.get("call_id")) or index
        for key, value in as_dict(event.get("tool_call")).items():
            if key != "function" and not key.endswith(_TOOL_SUFFIX):
                continue
            body = as_dict(value)
            tool = (as_text(body.get("name")) if key == "function" else key.removesuffix(_TOOL_SUFFIX)) or key
            arguments = as_dict(body.get("args")) or json_object(as_text(body.get("arguments"))) or {}
            earlier = calls[identity].arguments if identity in calls else {}
            calls[identity] = _Call(tool, arguments or earlier, "success" in as_dict(body.get("result")))
    return list(calls.values())


def _opens(call: _Call) -> list[object]:
    if call.tool == "shell":
        return [*files_read(as_text(call.arguments.get("command")))]
    return [call.arguments.get("path")] if call.tool == "read" else []


def _paths(evidence: Evidence, paths: list[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(evidence.in_workspace, paths))))


def _tokens(usage: Event) -> Tokens | None:
    """The fields' spelling is not documented: `inputTokens` and `input_tokens` both do."""
    counts = {key.lower().replace("_", "").removesuffix("tokens"): as_count(n) for key, n in usage.items()}
    read, written, cache_read, cache_write = map(counts.get, _TOKEN_FIELDS)
    return None if read is None or written is None else Tokens(read, written, cache_read, cache_write)
