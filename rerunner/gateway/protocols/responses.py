"""OpenAI's Responses API. `ModelProtocol` describes each function."""

from __future__ import annotations

import json
import re

from rerunner.common.values import Table, as_dict
from rerunner.gateway.failures import Failure, failure_in
from rerunner.gateway.protocols.wire import ModelRequest, Reading, Reply, Route, conversation_of, typed_event
from rerunner.gateway.usage import TokenKind

KEY_HEADER = "authorization"
REQUEST_HEADERS: tuple[str, ...] = (
    *("openai-", "x-openai-", "x-codex-", "x-client-request-id", "x-stainless-"),
    *("originator", "session-id", "session_id", "thread-id"),
)
RESPONSE_HEADERS: tuple[str, ...] = ("openai-model", "x-codex-", "x-reasoning-included", "x-request-id")
LIST_HEADERS: tuple[str, ...] = ("openai-beta",)

# An OpenAI base URL usually ends in the version, so the path may come without one.
_PATHS = ("/responses", "/v1/responses")
_CODES = {401: "invalid_api_key", 402: "insufficient_quota", 429: "rate_limit_exceeded", 500: "server_error"}


def route(path: str) -> Route | None:
    return "turn" if path in _PATHS else None


def read_request(path: str, body: Table) -> ModelRequest:
    items = body.get("input")
    # Newer models get their tools in an item of the input.
    holders = [body, *(items if isinstance(items, list) else ())]
    return ModelRequest(
        route="turn",
        body=body,
        model=str(body.get("model", "")),
        streams=body.get("stream") is True,
        has_tools=any(isinstance(holder, dict) and holder.get("tools") for holder in holders),
        conversation=conversation_of(items),
    )


def read_response(document: Table) -> Reading:
    whole = as_dict(document, "response") or document
    failure = failure_in(whole)
    if not failure and (document.get("type") == "response.failed" or whole.get("status") == "failed"):
        failure = Failure(500, "the provider sent an error")
    model = whole.get("model")
    return Reading(
        tokens=_tokens(as_dict(whole, "usage")),
        model=model if isinstance(model, str) and not failure else None,
        finished=document.get("type") in ("response.completed", "response.incomplete")
        or document.get("object") == "response",
        failure=failure,
        keeps_alive=document.get("type") in ("keepalive", "ping"),
    )


def _tokens(usage: Table) -> dict[TokenKind, int]:
    details = as_dict(usage, "input_tokens_details")
    given: dict[TokenKind, object] = {
        "input": usage.get("input_tokens"),
        "output": usage.get("output_tokens"),
        "cache_read": details.get("cached_tokens"),
        "cache_write": details.get("cache_write_tokens"),
    }
    tokens = {kind: number for kind, number in given.items() if type(number) is int}
    if "input" in tokens:
        tokens["input"] = max(0, tokens["input"] - tokens.get("cache_read", 0) - tokens.get("cache_write", 0))
    return tokens


def error(status: int, message: str) -> Table:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"type": kind, "code": _CODES.get(status), "message": message, "param": None}}


def count(tokens: int) -> Table:
    return {"object": "response.input_tokens", "input_tokens": tokens}


def response(request: ModelRequest, reply: Reply) -> Table:
    content = reply.content
    item: Table
    if isinstance(content, str):
        part = {"type": "output_text", "text": content, "annotations": []}
        item = {
            "type": "message",
            "id": f"msg_scripted_{reply.number}",
            "role": "assistant",
            "content": [part],
        }
    else:
        item = {"id": f"fc_scripted_{reply.number}", "call_id": f"call_scripted_{reply.number}"}
        item |= _name_fields(content.name)
        if isinstance(content.input, str):
            item |= {"type": "custom_tool_call", "input": content.input}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(content.input)}
    return {
        "id": f"resp_scripted_{reply.number}",
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "model": request.model,
        "output": [{**item, "status": "completed"}],
        "usage": {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def _name_fields(tool: str) -> Table:
    """A tool may be in a namespace: `NAMESPACE.NAME`, or `mcp__SERVER__NAME`."""
    if parts := re.fullmatch(r"(mcp__.+?)__(.+)", tool) or re.fullmatch(r"(.+)\.(.+)", tool):
        return {"namespace": parts[1], "name": parts[2]}
    return {"name": tool}


def events(request: ModelRequest, reply: Reply) -> list[bytes]:
    whole = response(request, reply)
    (item,) = whole["output"]
    if item["type"] == "message":
        empty, kind, delta = {**item, "content": []}, "output_text", item["content"][0]["text"]
    elif item["type"] == "custom_tool_call":
        empty, kind, delta = {**item, "input": ""}, "custom_tool_call_input", item["input"]
    else:
        empty, kind, delta = {**item, "arguments": ""}, "function_call_arguments", item["arguments"]
    return [
        typed_event(
            "response.created", response={**whole, "status": "in_progress", "output": [], "usage": None}
        ),
        typed_event("response.output_item.added", output_index=0, item={**empty, "status": "in_progress"}),
        typed_event(
            f"response.{kind}.delta", item_id=item["id"], output_index=0, content_index=0, delta=delta
        ),
        typed_event("response.output_item.done", output_index=0, item=item),
        typed_event("response.completed", response=whole),
    ]
