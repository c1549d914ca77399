"""OpenAI's Chat Completions API, which most other providers copy.

Its base URL includes the `/v1`, and `ModelProtocol` describes each function.
"""

from __future__ import annotations

import json

from rerunner.common.values import Table, as_dict, as_dicts
from rerunner.gateway.failures import Failure, failure_in
from rerunner.gateway.protocols.wire import ModelRequest, Reading, Reply, Route, conversation_of, stream_event
from rerunner.gateway.usage import TokenKind

KEY_HEADER = "authorization"
REQUEST_HEADERS: tuple[str, ...] = ("x-session-",)
RESPONSE_HEADERS: tuple[str, ...] = ("x-request-id",)
LIST_HEADERS: tuple[str, ...] = ()

_ERROR_CODES = {401: "invalid_api_key", 402: "insufficient_quota", 429: "rate_limit_exceeded"}


def route(path: str) -> Route | None:
    return "turn" if path == "/chat/completions" else None


def read_request(path: str, body: Table) -> ModelRequest:
    return ModelRequest(
        route="turn",
        body=body,
        model=str(body.get("model", "")),
        streams=body.get("stream") is True,
        has_tools=bool(body.get("tools")),
        conversation=conversation_of(body.get("messages")),
    )


def read_response(document: Table) -> Reading:
    if failure := failure_in(document):
        return Reading(failure=failure)
    reasons = [choice.get("finish_reason") for choice in as_dicts(document.get("choices"))]
    if "error" in reasons:
        return Reading(failure=Failure(500, "the model's answer ended in an error"))
    model = document.get("model")
    return Reading(
        tokens=_tokens(as_dict(document, "usage")),
        model=model if isinstance(model, str) else None,
        finished=any(reasons),
    )


def _tokens(usage: Table) -> dict[TokenKind, int]:
    prompt, completion = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if type(prompt) is not int or type(completion) is not int:
        return {}
    cached = as_dict(usage, "prompt_tokens_details").get("cached_tokens")
    cached = cached if type(cached) is int else 0
    return {"input": max(0, prompt - cached), "output": completion, "cache_read": cached}


def error(status: int, message: str) -> Table:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": _ERROR_CODES.get(status)}}


def count(tokens: int) -> Table:
    return {"prompt_tokens": tokens}


def response(request: ModelRequest, reply: Reply) -> Table:
    content = reply.content
    message: Table
    if isinstance(content, str):
        message, reason = {"role": "assistant", "content": content}, "stop"
    else:
        function = {"name": content.name, "arguments": json.dumps(content.input)}
        call = {"index": 0, "id": f"call_scripted_{reply.number}", "type": "function", "function": function}
        message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    return {
        "id": f"chatcmpl-scripted-{reply.number}",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def events(request: ModelRequest, reply: Reply) -> list[bytes]:
    whole: Table = response(request, reply) | {"object": "chat.completion.chunk"}
    (choice,) = whole["choices"]
    chunks = (
        whole | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}], "usage": None},
        whole | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    )
    return [*map(stream_event, chunks), stream_event("[DONE]")]
