"""Reads Claude Code's event stream. Its exit code and `subtype` can say success after a failure."""

from __future__ import annotations

from dataclasses import replace

from rerunner.agents.calls import AgentAccount, Call, ToolGuide, with_account
from rerunner.agents.claude_code.model_input import conversation_in_logs
from rerunner.agents.claude_code.touches import touched
from rerunner.agents.observation import Observation, Tokens, ending_for_status, normal_exit, timed_out_exit
from rerunner.agents.output import AgentOutput, first_words
from rerunner.agents.shell_reads import files_read
from rerunner.common.values import (
    Table,
    as_amount,
    as_count,
    as_dict,
    as_dicts,
    as_text,
    as_texts,
    at,
    distinct,
    json_lines,
    last_of_type,
    of_type,
    total,
)

_LIMITS = {"error_max_turns": "turns", "error_max_budget_usd": "budget"}
_TOKEN_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def read(output: AgentOutput) -> Observation:
    """Reads how the run ended and what the agent did."""
    events = list(json_lines(output.stdout))
    # A background task makes several results. Cost accumulates over them; turns do not.
    results, last = of_type(events, "result"), last_of_type(events, "result")
    messages = (as_dict(event, "message") for event in of_type(events, "assistant"))
    answers = [message for message in messages if message.get("model") != "<synthetic>"]
    exchanges = _exchanges(events, answers)
    worked = [call for call, _ in exchanges if call.worked]
    # A skill with `context: fork` that the prompt names does all of the work, and its answers are not told.
    has_forked = bool(last.get("modelUsage")) and any(e.get("subtype") == "task_started" for e in events)
    # A subagent's last answer is told only as its result.
    delegated = [as_text(event, "tool_use_result", "resolvedModel") for event in events]
    seen = replace(
        _ending(output, events, last, answered=bool(answers) or has_forked),
        conversation=conversation_in_logs(output),
        kept_waiting=_kept_waiting(events),
        used=distinct(map(_invoked, worked)),
        touched=touched(output, exchanges),
        opened=output.paths(path for call in worked for path in _opens(call)),
        turns=_turns(results, answers),
        tokens=_tokens(last),
        cost_usd=as_amount(last.get("total_cost_usd")),
        models=distinct([*(as_text(answer, "model") for answer in answers), *delegated]),
        mcp_servers=_servers(events),
    )
    return with_account(
        seen, output, AgentAccount([call for call, _ in exchanges], _answer(events, last), _GUIDE)
    )


def _ending(output: AgentOutput, events: list[Table], result: Table, answered: bool) -> Observation:
    if limit := _LIMITS.get(as_text(result, "subtype")):
        return Observation("limit", limit)
    said = as_text(result, "result") or "; ".join(as_texts(result.get("errors")))
    if result.get("terminal_reason") == "api_error":
        ending = ending_for_status(as_count(result.get("api_error_status")), said)
        return Observation(ending, error=first_words(said))
    if output.exit_code is None and not only_waits_for_shells(output.stdout):
        if events and events[-1].get("subtype") == "api_retry":
            ending = ending_for_status(as_count(events[-1].get("error_status")), "")
            return Observation(ending, error="the time ran out while the provider was failing")
        return timed_out_exit(answered)
    if not result:
        return Observation("crashed", error=output.exit_message())
    if result.get("is_error"):
        said = said or f"the agent stopped with {as_text(result, 'subtype') or 'an error'}"
        return Observation("crashed", error=first_words(said))
    return normal_exit(answered)


def _kept_waiting(events: list[Table]) -> bool:
    """Whether it retried a request, or ended on a tool's result while waiting for the model."""
    speakers = [kind for event in events if (kind := event.get("type")) in ("user", "assistant", "result")]
    return speakers[-1:] == ["user"] or any(event.get("subtype") == "api_retry" for event in events)


def _exchanges(events: list[Table], answers: list[Table]) -> list[tuple[Call, str]]:
    """Each call, and the text that its tool gave back."""
    blocks = (block for event in events for block in as_dicts(at(event, "message", "content")))
    results = {as_text(block, "tool_use_id"): block for block in of_type(blocks, "tool_result")}
    exchanges = []
    for use in of_type(
        (block for answer in answers for block in as_dicts(answer.get("content"))), "tool_use"
    ):
        result = results.get(as_text(use, "id"), {})
        if tool := as_text(use, "name"):
            call = Call(tool, as_dict(use, "input"), worked=not result.get("is_error"))
            exchanges.append((call, as_text(result, "content")))
    return exchanges


def _invoked(call: Call) -> str:
    if call.tool in ("Agent", "Task"):
        return as_text(call.arguments, "subagent_type") or "general-purpose"
    return call.argument("skill", "Skill").lstrip("/")


def _opens(call: Call) -> list[str]:
    return [call.argument("file_path", "Read"), *files_read(call.argument("command", "Bash"))]


def _turns(results: list[Table], answers: list[Table]) -> int:
    if not results:
        return len({as_text(answer, "id") for answer in answers})
    # At the turn limit it counts the turn that it was refused.
    refused = sum(result.get("subtype") == "error_max_turns" for result in results)
    return max(0, sum(as_count(result.get("num_turns")) or 0 for result in results) - refused)


def _tokens(result: Table) -> Tokens | None:
    # `usage` leaves out subagents; `modelUsage` does not.
    if not isinstance(by_model := result.get("modelUsage"), dict):
        return None
    return Tokens(*(total(by_model.values(), field) for field in _TOKEN_FIELDS))


def _servers(events: list[Table]) -> dict[str, bool] | None:
    starts = [event for event in events if event.get("subtype") == "init"]
    if not starts:
        return None
    servers = as_dicts(starts[-1].get("mcp_servers"))
    return {as_text(server, "name"): server.get("status") == "connected" for server in servers}


def only_waits_for_shells(stdout: str) -> bool:
    """Whether the agent has answered, and is alive only because of a shell in the background."""
    has_answered, kinds = False, list[object]()
    for event in json_lines(stdout):
        if event.get("type") == "result":
            has_answered = True
        elif event.get("type") in ("assistant", "user") or event.get("subtype") in (
            "init",
            "task_notification",
        ):
            has_answered = False
        elif event.get("subtype") == "background_tasks_changed":
            kinds = [task.get("task_type") for task in as_dicts(event.get("tasks"))]
    return has_answered and bool(kinds) and all(kind == "local_bash" for kind in kinds)


def _answer(events: list[Table], result: Table) -> str:
    """The result's text, or else the main agent's last text."""
    if result and not result.get("is_error"):
        return as_text(result, "result")
    own = (event for event in of_type(events, "assistant") if not event.get("parent_tool_use_id"))
    texts = [as_text(block, "text") for event in own for block in as_dicts(at(event, "message", "content"))]
    return next(filter(None, reversed(texts)), "")


_GUIDE = ToolGuide(
    script=lambda call: call.argument("command", "Bash", "Monitor"), invoked=_invoked, fits_plugin_evals=True
)
