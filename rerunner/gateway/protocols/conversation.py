"""The conversation in a model request, in one form for every protocol: texts, tool calls and results."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterator
from typing import Literal

from rerunner.common.records import record
from rerunner.common.values import Table, as_dict, as_dicts, as_text, json_object, strings

MAX_KEPT_CHARACTERS = 64 * 2**20
Role = Literal["system", "user", "model"]
_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "model", "model": "model"}


@record
class Text:
    role: Role
    text: str


@record
class CallPart:
    """A tool call as the model's protocol spells it."""

    id: str
    tool: str
    # JSON, or free text for a tool that takes that.
    input: str

    @property
    def arguments(self) -> Table:
        return json_object(self.input) or {}


@record
class Result:
    # None when the request no longer holds the call.
    call: CallPart | None
    text: str
    # Only the Anthropic and Gemini protocols tell.
    failed: bool = False

    @property
    def tool(self) -> str:
        return self.call.tool if self.call else ""


Part = Text | CallPart | Result


def parts(body: Table, protocol: str) -> Iterator[Part]:
    """In their order. Tool definitions, images and the model's reasoning are left out."""
    return _READERS[protocol](body)


class Conversation:
    """The distinct parts of all of a run's requests, its subagents' too, in the order first seen.

    Each request repeats the one before it, so this grows only by what is new.
    """

    def __init__(self) -> None:
        # False once a part had to be left out for the size limit.
        self.is_complete = True
        self._parts: dict[Part, None] = {}
        self._characters = 0
        self._lock = threading.Lock()

    def add(self, body: Table, protocol: str) -> None:
        with self._lock:
            for part in parts(body, protocol):
                if part in self._parts:
                    continue
                size = len(part.input if isinstance(part, CallPart) else part.text)
                if self._characters + size > MAX_KEPT_CHARACTERS:
                    self.is_complete = False
                else:
                    self._parts[part] = None
                    self._characters += size

    @property
    def parts(self) -> list[Part]:
        with self._lock:
            return list(self._parts)


def _anthropic(body: Table) -> Iterator[Part]:
    calls: dict[str, CallPart] = {}
    yield from _texts("system", body.get("system"))
    for message in as_dicts(body.get("messages")):
        content = message.get("content")
        for block in as_dicts(content) or [{"text": content}]:
            if block.get("type") == "tool_use":
                yield _call(calls, as_text(block, "id"), as_text(block, "name"), block.get("input"))
            elif block.get("type") == "tool_result":
                call = calls.get(as_text(block, "tool_use_id"))
                yield Result(call, _joined(block.get("content")), bool(block.get("is_error")))
            else:
                yield from _texts(as_text(message, "role"), block.get("text"))


def _chat(body: Table) -> Iterator[Part]:
    calls: dict[str, CallPart] = {}
    for message in as_dicts(body.get("messages")):
        if message.get("role") == "tool":
            yield Result(calls.get(as_text(message, "tool_call_id")), _joined(message.get("content")))
            continue
        yield from _texts(as_text(message, "role"), message.get("content"))
        for call in as_dicts(message.get("tool_calls")):
            # A custom tool, such as `apply_patch`, takes free text.
            function = as_dict(call, "function") or as_dict(call, "custom")
            given = function.get("arguments", function.get("input"))
            yield _call(calls, as_text(call, "id"), as_text(function, "name"), given)


def _responses(body: Table) -> Iterator[Part]:
    calls: dict[str, CallPart] = {}
    yield from _texts("system", body.get("instructions"))
    for item in as_dicts(items := body.get("input")) or [{"content": items}]:
        kind, identity = as_text(item, "type"), as_text(item, "call_id")
        if kind.endswith("_call_output"):
            yield Result(calls.get(identity), _joined(item.get("output")))
        elif kind.endswith("_call"):
            given = item.get("arguments") or item.get("input") or item.get("action")
            name, group = as_text(item, "name") or kind.removesuffix("_call"), as_text(item, "namespace")
            tool = f"{group.removesuffix('__')}__{name}" if group.startswith("mcp__") else name
            yield _call(calls, identity, tool, given)
        elif kind != "reasoning":
            yield from _texts(as_text(item, "role"), item.get("content"))


def _gemini(body: Table) -> Iterator[Part]:
    yield from _texts("system", as_dict(body, "systemInstruction").get("parts"))
    # Calls need not have ids. Then the results come in the calls' order.
    waiting: dict[tuple[str, str], list[CallPart]] = {}
    for message in as_dicts(body.get("contents")):
        for part in as_dicts(message.get("parts")):
            if asked := as_dict(part, "functionCall"):
                call = _call({}, as_text(asked, "id"), as_text(asked, "name"), asked.get("args"))
                waiting.setdefault((call.tool, call.id), []).append(call)
                yield call
            elif answer := as_dict(part, "functionResponse"):
                tool, response = as_text(answer, "name"), as_dict(answer, "response")
                queue = waiting.get((tool, as_text(answer, "id"))) or waiting.get((tool, ""))
                yield Result(
                    queue.pop(0) if queue else None, "\n".join(strings(response)), "error" in response
                )
            elif not part.get("thought"):
                yield from _texts(as_text(message, "role"), part.get("text"))


def _call(calls: dict[str, CallPart], identity: str, tool: str, given: object) -> CallPart:
    calls[identity] = CallPart(identity, tool, given if isinstance(given, str) else _as_json(given))
    return calls[identity]


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return ""


def _texts(role: str, content: object) -> Iterator[Text]:
    return (Text(_ROLES.get(role, "user"), text) for text in _blocks(content) if text)


def _joined(content: object) -> str:
    return "\n".join(_blocks(content))


def _blocks(content: object) -> list[str]:
    """Content is a string, or a list of blocks with a `text` each."""
    return [content] if isinstance(content, str) else [as_text(block, "text") for block in as_dicts(content)]


_READERS: dict[str, Callable[[Table], Iterator[Part]]] = {
    "anthropic": _anthropic,
    "chat": _chat,
    "gemini": _gemini,
    "responses": _responses,
}
