"""Anthropic's Messages API. `ModelProtocol` describes each function."""

from __future__ import annotations

import json

from rerunner.common.values import Table, as_dict
from rerunner.gateway.failures import failure_in
from rerunner.gateway.protocols.wire import ModelRequest, Reading, Reply, Route, conversation_of, typed_event
from rerunner.gateway.usage import TokenKind

KEY_HEADER = "x-api-key"
REQUEST_HEADERS: tuple[str, ...] = ("anthropic-", "x-app", "x-claude-code-", "x-stainless-")
RESPONSE_HEADERS: tuple[str, ...] = ("anthropic-ratelimit-", "request-id")
LIST_HEADERS: tuple[str, ...] = ("anthropic-beta",)

_ROUTES: dict[str, Route] = {"/v1/messages": "turn", "/v1/messages/count_tokens": "count"}
_TOKENS: dict[str, TokenKind] = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def route(path: str) -> Route | None:
    return _ROUTES.get(path)


def read_request(path: str, body: Table) -> ModelRequest:
    return ModelRequest(
        route=_ROUTES[path],
        body=body,
        model=str(body.get("model", "")),
        streams=body.get("stream") is True,
        has_tools=bool(body.get("tools")),
        conversation=conversation_of(body.get("messages")),
    )


def read_response(document: Table) -> Reading:
    kind = document.get("type")
    if failure := failure_in(document):
        return Reading(failure=failure)
    message = as_dict(document, "message") if kind == "message_start" else document
    usage, model = as_dict(message, "usage"), message.get("model")
    return Reading(
        tokens={ours: usage[theirs] for theirs, ours in _TOKENS.items() if type(usage.get(theirs)) is int},
        model=model if isinstance(model, str) else None,
        finished=kind in ("message", "message_stop"),
        keeps_alive=kind == "ping",
    )


def error(status: int, message: str) -> Table:
    kind = _ERROR_TYPES.get(status, _ERROR_TYPES[400 if status < 500 else 500])
    return {"type": "error", "error": {"type": kind, "message": message}}


def count(tokens: int) -> Table:
    return {"input_tokens": tokens}


def response(request: ModelRequest, reply: Reply) -> Table:
    content = reply.content
    block: Table
    if isinstance(content, str):
        block, stop_reason = {"type": "text", "text": content}, "end_turn"
    else:
        call_id = f"toolu_scripted_{reply.number}"
        block = {"type": "tool_use", "id": call_id, "name": content.name, "input": content.input}
        stop_reason = "tool_use"
    return {
        "id": f"msg_scripted_{reply.number}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [block],
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }


def events(request: ModelRequest, reply: Reply) -> list[bytes]:
    whole = response(request, reply)
    (block,) = whole["content"]
    if block["type"] == "text":
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {**whole["usage"], "output_tokens": 0}
    opening: Table = {**whole, "content": [], "stop_reason": None, "usage": usage}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    return [
        typed_event("message_start", message=opening),
        typed_event("content_block_start", index=0, content_block=empty),
        typed_event("content_block_delta", index=0, delta=delta),
        typed_event("content_block_stop", index=0),
        typed_event("message_delta", delta=ending, usage={"output_tokens": reply.output_tokens}),
        typed_event("message_stop"),
    ]
