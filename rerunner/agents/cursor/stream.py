"""Reads Cursor's documented event stream. It names no loaded file, and has no turn count and no cost."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.calls import AgentAccount, Call, ToolGuide, denial, with_account, with_denials
from rerunner.agents.observation import (
    Denial,
    Ending,
    Observation,
    Tokens,
    ending_for_status,
    normal_exit,
    timed_out_exit,
)
from rerunner.agents.output import AgentOutput, last_words
from rerunner.agents.shell_reads import files_read
from rerunner.common.values import (
    Table,
    as_count,
    as_dict,
    as_dicts,
    as_text,
    distinct,
    json_lines,
    json_object,
    last_of_type,
    of_type,
)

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


def observe(output: AgentOutput) -> Observation:
    """Reads how the run ended and what the agent did."""
    events = list(json_lines(output.stdout))
    result, calls = last_of_type(events, "result"), _calls(events)
    seen = replace(
        _ending(output, result, answered=bool(calls or result.get("result") or of_type(events, "assistant"))),
        # Only a tool that has started and not completed shows that the time was the agent's own.
        kept_waiting=last_of_type(events, "tool_call").get("subtype") != "started",
        touched=output.paths(call.argument("path", "read", "write", "edit") for call in calls),
        opened=output.paths(path for call in calls if call.worked for path in _opens(call)),
        tokens=_tokens(as_dict(result, "usage")),
        models=distinct(as_text(event, "model") for event in events if event.get("subtype") == "init"),
    )
    # The shape of a denial is known only from users' reports, so seeing none proves nothing.
    seen = with_denials(seen, denials) if (denials := list(_denials(output, events))) else seen
    return with_account(seen, output, AgentAccount(calls, _answer(events, result), _GUIDE))


def _answer(events: list[Table], result: Table) -> str:
    """The last message. The result has all of the run's messages joined."""
    blocks = as_dicts(as_dict(last_of_type(events, "assistant"), "message").get("content"))
    return "".join(as_text(block, "text") for block in blocks) or as_text(result, "result")


def _denials(output: AgentOutput, events: list[Table]) -> Iterator[Denial]:
    for event in events:
        for body in as_dict(event, "tool_call").values():
            for key in ("rejected", "permissionDenied"):
                if (told := as_dict(body, "result", key)) and (calls := _calls([event])):
                    call = calls[0]._replace(arguments=calls[0].arguments or told)
                    yield denial(output, call, None, None, as_text(told, "reason") or as_text(told, "error"))


def _ending(output: AgentOutput, result: Table, answered: bool) -> Observation:
    if output.exit_code is None and not result:
        return timed_out_exit(answered)
    if result and not result.get("is_error") and not output.exit_code:
        return normal_exit(answered)
    said = last_words(as_text(result, "result"), 500) if result.get("is_error") else ""
    return Observation(_failure(f"{said}\n{output.stderr[-2000:]}"), error=said or output.exit_message())


def _failure(said: str) -> Ending:
    if status := _STATUS.search(said):
        return ending_for_status(int(status[1]), said)
    return "refused" if _REFUSED.search(said) else "provider" if _PROVIDER.search(said) else "crashed"


def _calls(events: list[Table]) -> list[Call]:
    """Lists the tool calls. Each has a start and an end event, in which the tool's name is a key."""
    calls: dict[object, Call] = {}
    for index, event in enumerate(events):
        identity = as_text(event, "call_id") or index
        for key, body in as_dict(event, "tool_call").items():
            if key != "function" and not key.endswith(_TOOL_SUFFIX):
                continue
            tool = (as_text(body, "name") if key == "function" else key.removesuffix(_TOOL_SUFFIX)) or key
            arguments = as_dict(body, "args") or json_object(as_text(body, "arguments"))
            earlier = calls[identity].arguments if identity in calls else {}
            calls[identity] = Call(tool, arguments or earlier, worked="success" in as_dict(body, "result"))
    return list(calls.values())


def _opens(call: Call) -> list[str]:
    return [call.argument("path", "read"), *files_read(call.argument("command", "shell"))]


def _tokens(usage: Table) -> Tokens | None:
    """Reads the token counts, as `inputTokens` or `input_tokens`: the spelling is not documented."""
    counts = {key.lower().replace("_", "").removesuffix("tokens"): as_count(n) for key, n in usage.items()}
    read, written, cache_read, cache_write = map(counts.get, _TOKEN_FIELDS)
    return None if read is None or written is None else Tokens(read, written, cache_read, cache_write)


_GUIDE = ToolGuide(
    script=lambda call: call.argument("command", "shell"), invoked=None, subagent_tools=("task",)
)
