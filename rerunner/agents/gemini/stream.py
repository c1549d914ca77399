"""Reads Gemini CLI's event stream. It can report success without having asked the model anything."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby, takewhile

from rerunner.agents.calls import AgentAccount, Call, ToolGuide, with_account
from rerunner.agents.observation import Observation, Tokens, ending_for_status, normal_exit, timed_out_exit
from rerunner.agents.output import AgentOutput, first_words
from rerunner.agents.shell_reads import files_read
from rerunner.common.values import (
    Table,
    as_count,
    as_dict,
    as_text,
    distinct,
    json_lines,
    last_of_type,
    of_type,
)

# After an error of the API, the exit code is its status modulo 256.
_STATUSES = {status % 256: status for status in (401, 402, 403, 408, 429, 500, 502, 503, 504)}
# Google answers these with a 400.
_REFUSALS = ("API key not valid", "API key expired", "API_KEY_INVALID", "location is not supported")
_TURN_LIMIT_EXIT = 53


def read(output: AgentOutput) -> Observation:
    """Reads how the run ended and what the agent did."""
    events = list(json_lines(output.stdout))
    result, calls, turns = last_of_type(events, "result"), _calls(events), _turns(events)
    worked = [call for call in calls if call.worked]
    seen = replace(
        _ending(output, events, result, answered=turns > 0),
        used=distinct(map(_invoked, worked)),
        touched=output.paths(
            call.argument("file_path", "read_file", "write_file", "replace") for call in worked
        ),
        opened=output.paths(path for call in worked for path in _opens(call)),
        turns=turns,
        tokens=_tokens(as_dict(result, "stats")),
        models=tuple(as_dict(result, "stats", "models")) or None,
    )
    return with_account(seen, output, AgentAccount(calls, _answer(events), _GUIDE))


def _ending(output: AgentOutput, events: list[Table], result: Table, answered: bool) -> Observation:
    if output.exit_code is None:
        return timed_out_exit(answered)
    if output.exit_code == _TURN_LIMIT_EXIT and answered:
        return Observation("limit", "turns")
    warnings = "; ".join(as_text(event, "message") for event in of_type(events, "error"))
    if output.exit_code or result.get("status") != "success":
        said = as_text(result, "error", "message") or warnings
        status = 401 if any(words in said for words in _REFUSALS) else _STATUSES.get(output.exit_code)
        ending = ending_for_status(status, said) if status else "crashed"
        return Observation(ending, error=first_words(said) or output.exit_message())
    cause = first_words(warnings) or "a hook may have blocked the prompt, or the context is too large"
    return normal_exit(answered, cause)


def _calls(events: list[Table]) -> list[Call]:
    failed = {
        as_text(each, "tool_id") for each in of_type(events, "tool_result") if each.get("status") == "error"
    }
    return [
        Call(tool, as_dict(use, "parameters"), worked=as_text(use, "tool_id") not in failed)
        for use in of_type(events, "tool_use")
        if (tool := as_text(use, "tool_name"))
    ]


def _turns(events: list[Table]) -> int:
    """Counts turns: each stretch of the model's output between tool results is one."""
    by_model = (
        event.get("type") != "tool_result"
        for event in events
        if event.get("type") in ("tool_use", "tool_result") or event.get("role") == "assistant"
    )
    return sum(is_model for is_model, _ in groupby(by_model))


def _invoked(call: Call) -> str:
    return call.argument("name", "activate_skill") or call.argument("agent_name", "invoke_agent")


def _opens(call: Call) -> list[str]:
    return [
        call.argument("file_path", "read_file"),
        *files_read(call.argument("command", "run_shell_command")),
    ]


def _tokens(stats: Table) -> Tokens | None:
    fresh, output, cached = (as_count(stats.get(name)) for name in ("input", "output_tokens", "cached"))
    return None if fresh is None or output is None else Tokens(fresh, output, cached)


def _answer(events: list[Table]) -> str:
    """Joins the pieces of the model's text since its last tool call."""
    last = takewhile(lambda event: event.get("type") not in ("tool_use", "tool_result"), reversed(events))
    return "".join(
        reversed([as_text(event, "content") for event in last if event.get("role") == "assistant"])
    )


_GUIDE = ToolGuide(
    script=lambda call: call.argument("command", "run_shell_command"),
    invoked=_invoked,
    subagent_tools=("invoke_agent",),
    denial_openings={"Tool execution blocked: ": "hook", "Tool execution denied by policy": "rule"},
)
