"""Reads OpenCode's event stream, which has neither an opening nor a closing event."""

from __future__ import annotations

from dataclasses import replace

from rerunner.agents.calls import AgentAccount, Call, ToolGuide, with_account, with_denials
from rerunner.agents.observation import Observation, Tokens, ending_for_status, normal_exit, timed_out_exit
from rerunner.agents.opencode.permissions import denials
from rerunner.agents.output import AgentOutput, first_words
from rerunner.agents.shell_reads import files_read
from rerunner.common.values import (
    Table,
    as_count,
    as_dict,
    as_text,
    at,
    distinct,
    json_lines,
    last_of_type,
    of_type,
    total,
)


def observe(output: AgentOutput) -> Observation:
    """Reads how the run ended and what the agent did."""
    events = list(json_lines(output.stdout))
    steps, uses = (
        [as_dict(event, "part") for event in of_type(events, kind)] for kind in ("step_finish", "tool_use")
    )
    calls = [
        Call(as_text(use, "tool"), as_dict(use, "state", "input"), at(use, "state", "status") == "completed")
        for use in uses
    ]
    worked = [call for call in calls if call.worked]
    # Its `cost` is left out: that is 0 for a model that it has no price for, and omits subagents.
    seen = replace(
        _ending(output, events, answered=bool(steps or calls)),
        used=distinct(map(_invoked, worked)),
        touched=output.paths(call.argument("filePath", "read") for call in worked),
        opened=output.paths(path for call in worked for path in _opens(call)),
        turns=len(steps),
        tokens=_tokens([step.get("tokens") for step in steps]) if steps else None,
    )
    return with_denials(
        with_account(
            seen, output, AgentAccount(calls, as_text(last_of_type(events, "text"), "part", "text"), _GUIDE)
        ),
        list(denials(output, uses)),
    )


def _ending(output: AgentOutput, events: list[Table], answered: bool) -> Observation:
    if output.exit_code is None:
        return timed_out_exit(answered)
    # It also reports errors that it gets over, such as a skill that it cannot read.
    last = events[-1] if events else {}
    if last.get("type") == "error":
        return _failure(output, as_dict(last, "error"))
    if output.exit_code and at(last, "part", "reason") != "stop":
        return Observation("crashed", error=output.exit_message())
    return normal_exit(answered, "a plugin may have blocked the prompt")


def _failure(output: AgentOutput, error: Table) -> Observation:
    said = first_words(as_text(error, "data", "message") or as_text(error, "name"))
    if error.get("name") != "APIError":
        return Observation("crashed", error=said or output.exit_message())
    status = as_count(at(error, "data", "statusCode"))
    return Observation(ending_for_status(status, said + as_text(error, "data", "responseBody")), error=said)


def _opens(call: Call) -> list[str]:
    return [call.argument("filePath", "read"), *files_read(call.argument("command", "bash"))]


def _tokens(counts: list[object]) -> Tokens:
    output = total(counts, "output") + total(counts, "reasoning")
    return Tokens(
        total(counts, "input"), output, total(counts, "cache", "read"), total(counts, "cache", "write")
    )


def _invoked(call: Call) -> str:
    return call.argument("name", "skill") or call.argument("subagent_type", "task")


_GUIDE = ToolGuide(
    script=lambda call: call.argument("command", "bash"),
    invoked=_invoked,
    subagent_tools=("task",),
    denial_openings={
        "The user has specified a rule which prevents you": "rule",
        "The user rejected permission": "approval",
    },
    success_openings={"skill": ("<skill_content",), "task": ("<task", "task_id")},
)
