"""Reads OpenCode's event stream, which has neither an opening nor a closing event."""

from __future__ import annotations

from collections import Counter
from typing import Any

from rerunner.agents.calls import call_of
from rerunner.agents.evidence import Evidence, as_count, as_dict, as_text, json_lines
from rerunner.agents.observation import Ending, Observation, Tokens, ending_for_status
from rerunner.agents.shell_reads import files_read

Part = dict[str, Any]
_DENIALS = ("prevents you from using this specific tool call", "rejected permission")


def observe(evidence: Evidence) -> Observation:
    events = list(json_lines(evidence.stdout))
    steps, calls = (
        [as_dict(event.get("part")) for event in events if event.get("type") == kind]
        for kind in ("step_finish", "tool_use")
    )
    worked = [call for call in calls if _state(call).get("status") == "completed"]
    denied = [
        call for call in calls if any(words in as_text(_state(call).get("error")) for words in _DENIALS)
    ]
    ending, error = _ending(evidence, events, answered=bool(steps or calls))
    # Its `cost` is left out: that is 0 for a model that it has no price for, and omits subagents.
    return Observation(
        ending=ending,
        stopped_by="timeout" if evidence.exit_code is None else None,
        error=error,
        used=_distinct(
            [_argument(call, "skill", "name") or _argument(call, "task", "subagent_type") for call in worked]
        ),
        touched=_distinct([evidence.in_workspace(_argument(call, "read", "filePath")) for call in calls]),
        opened=_distinct([evidence.in_workspace(path) for call in worked for path in _opens(call)]),
        calls=tuple(
            call_of(evidence, as_text(call.get("tool")), _state(call).get("input")) for call in calls
        ),
        tools=dict(Counter(as_text(call.get("tool")) for call in calls)),
        turns=len(steps),
        tokens=_tokens(steps),
        denied_tools=_distinct([as_text(call.get("tool")) for call in denied]),
    )


def _ending(evidence: Evidence, events: list[Part], answered: bool) -> tuple[Ending, str | None]:
    if evidence.exit_code is None:
        return ("limit", None) if answered else ("crashed", "the time ran out before the model answered")
    # It also reports errors that it gets over, such as a skill that it cannot read.
    if events and events[-1].get("type") == "error":
        error = as_dict(events[-1].get("error"))
        data = as_dict(error.get("data"))
        said = (as_text(data.get("message")) or as_text(error.get("name")))[:500]
        if error.get("name") != "APIError":
            return "crashed", said or evidence.exit_message()
        return ending_for_status(
            as_count(data.get("statusCode")), said + as_text(data.get("responseBody"))
        ), said
    stopped = bool(events) and as_dict(events[-1].get("part")).get("reason") == "stop"
    if evidence.exit_code and not stopped:
        return "crashed", evidence.exit_message()
    return ("finished", None) if answered else ("crashed", "the agent never called the model")


def _state(call: Part) -> Part:
    return as_dict(call.get("state"))


def _argument(call: Part, tool: str, name: str) -> str:
    return as_text(as_dict(_state(call).get("input")).get(name)) if call.get("tool") == tool else ""


def _opens(call: Part) -> list[str]:
    return [_argument(call, "read", "filePath"), *files_read(_argument(call, "bash", "command"))]


def _distinct(names: list[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))


def _tokens(steps: list[Part]) -> Tokens | None:
    counts = [as_dict(step.get("tokens")) for step in steps]
    caches = [as_dict(count.get("cache")) for count in counts]

    def total(tables: list[Part], *keys: str) -> int:
        return sum(as_count(table.get(key)) or 0 for table in tables for key in keys)

    output = total(counts, "output", "reasoning")
    return (
        Tokens(total(counts, "input"), output, total(caches, "read"), total(caches, "write"))
        if steps
        else None
    )
