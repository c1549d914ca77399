"""What the model answered in one run: its texts and tool calls, read from the responses of every protocol.

Requests repeat only what the agent chooses to send back, and never hold the last answer.
"""

from __future__ import annotations

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from rerunner.common.records import record
from rerunner.common.values import Table, as_dict, as_dicts, as_text
from rerunner.gateway.protocols.conversation import (
    MAX_KEPT_CHARACTERS,
    CallPart,
    Conversation,
    Part,
    Result,
    Text,
    parts,
)

# Enough of a tool's result to tell a denial.
_RESULT_START = 2000


@record
class ModelLog:
    """The tool calls and the closing messages of a run's agent and subagents, in order."""

    # Each with the start of its result, if a request brought one.
    calls: tuple[tuple[CallPart, Result | None], ...]
    # The text of each reply that called no tool, and that of the last reply.
    closing_messages: tuple[str, ...]
    has_all_replies: bool
    has_all_requests: bool

    def answer(self, claimed: str | None) -> str:
        """The last message. A subagent may outlast the agent, so the agent's claim picks among them."""
        if claimed and claimed.strip() in map(str.strip, self.closing_messages):
            return claimed
        return self.closing_messages[-1] if self.closing_messages else ""


class Replies:
    """Collects a run's replies, from the threads of its requests."""

    def __init__(self, protocol: str) -> None:
        self._protocol = protocol
        self._replies: list[tuple[str, list[CallPart]]] = []
        self._characters = 0
        self._lock = threading.Lock()

    def add(self, documents: Sequence[Table]) -> None:
        """`documents` are the events of one finished response, or the whole response."""
        found = list(parts(_AS_REQUEST[self._protocol](documents), self._protocol))
        text = "".join(part.text for part in found if isinstance(part, Text))
        calls = [part for part in found if isinstance(part, CallPart)]
        with self._lock:
            self._characters += len(text) + sum(len(call.input) for call in calls)
            if self._characters <= MAX_KEPT_CHARACTERS:
                self._replies.append((text, calls))

    def log(self, requests: Conversation) -> ModelLog:
        with self._lock:
            replies = list(self._replies)
        asked = (call for _, calls in replies for call in calls)
        closing = [text for text, calls in replies[:-1] if not calls] + [text for text, _ in replies[-1:]]
        has_all = self._characters <= MAX_KEPT_CHARACTERS
        return ModelLog(
            tuple(_with_results(asked, requests.parts)), tuple(closing), has_all, requests.is_complete
        )


def _with_results(
    calls: Iterable[CallPart], requested: Iterable[Part]
) -> Iterator[tuple[CallPart, Result | None]]:
    """Paired by what was asked and in order, since ids can be missing or be the agent's own."""
    results: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for part in requested:
        if isinstance(part, Result) and part.call:
            results[_request_of(part.call)].append(replace(part, call=None, text=part.text[:_RESULT_START]))
    for call in calls:
        waiting = results[_request_of(call)]
        yield call, waiting.pop(0) if waiting else None


def _request_of(call: CallPart) -> tuple[str, str]:
    try:
        return call.tool, json.dumps(call.arguments, sort_keys=True) if call.arguments else call.input
    except RecursionError:
        return call.tool, call.input


# Each of these puts a response together as the next request would hold it.


def _anthropic(documents: Sequence[Table]) -> Table:
    blocks = [block for document in documents for block in as_dicts(document.get("content"))]
    started: dict[str, Table] = {}
    pieces: dict[str, list[str]] = defaultdict(list)
    for event in documents:
        index = str(event.get("index"))
        if block := as_dict(event, "content_block"):
            started[index] = block
        pieces[index].append(as_text(event, "delta", "text") or as_text(event, "delta", "partial_json"))
    for index, block in started.items():
        streamed = "".join(pieces[index])
        if block.get("type") == "text":
            blocks.append({**block, "text": as_text(block, "text") + streamed})
        else:
            blocks.append({**block, "input": streamed or block.get("input")})
    return {"messages": [{"role": "assistant", "content": blocks}]}


def _chat(documents: Sequence[Table]) -> Table:
    choices = (choice for document in documents for choice in as_dicts(document.get("choices"))[:1])
    messages = [as_dict(choice, "delta") or as_dict(choice, "message") for choice in choices]
    calls: list[Table] = []
    by_index: dict[str, Table] = {}
    for piece in (piece for message in messages for piece in as_dicts(message.get("tool_calls"))):
        index, identity = str(piece.get("index")), as_text(piece, "id")
        # Some providers give every call the same index, or none.
        if index not in by_index or identity not in ("", by_index[index]["id"]):
            by_index[index] = {"id": identity, "function": {"name": "", "arguments": ""}}
            calls.append(by_index[index])
        function = by_index[index]["function"]
        given = as_dict(piece, "function") or as_dict(piece, "custom")
        function["name"] = function["name"] or as_text(given, "name")
        function["arguments"] += as_text(given, "arguments") or as_text(given, "input")
    text = "".join(as_text(message, "content") for message in messages)
    return {"messages": [{"role": "assistant", "content": text, "tool_calls": calls}]}


def _responses(documents: Sequence[Table]) -> Table:
    done = [as_dict(event, "item") for event in documents if event.get("type") == "response.output_item.done"]
    items = done or [
        item
        for last in documents[-1:]
        for item in as_dicts((as_dict(last, "response") or last).get("output"))
    ]
    return {"input": items}


def _gemini(documents: Sequence[Table]) -> Table:
    candidates = (each for document in documents for each in as_dicts(document.get("candidates"))[:1])
    return {"contents": [as_dict(candidate, "content") for candidate in candidates]}


_AS_REQUEST: dict[str, Callable[[Sequence[Table]], Table]] = {
    "anthropic": _anthropic,
    "chat": _chat,
    "gemini": _gemini,
    "responses": _responses,
}
