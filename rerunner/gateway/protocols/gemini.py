"""Google's Gemini API. `ModelProtocol` describes each function."""

from __future__ import annotations

import json
import re

from rerunner.common.values import Table, as_dict, as_dicts
from rerunner.gateway.failures import failure_in
from rerunner.gateway.protocols.wire import ModelRequest, Reading, Reply, Route, conversation_of, stream_event
from rerunner.gateway.usage import TokenKind

KEY_HEADER = "x-goog-api-key"
REQUEST_HEADERS: tuple[str, ...] = ("x-goog-api-client", "x-server-timeout")
RESPONSE_HEADERS: tuple[str, ...] = ()
LIST_HEADERS: tuple[str, ...] = ()

_PATH = re.compile(r"/v1(?:alpha|beta)?/models/(?P<model>\w[\w.-]*(?:/\w[\w.-]*)*):(?P<method>\w+)", re.ASCII)
_ROUTES: dict[str, Route] = {
    "streamGenerateContent": "turn",
    "generateContent": "turn",
    "countTokens": "count",
}
_STATUS_WORDS = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_MAX_SCHEMA_DEPTH = 20


def route(path: str) -> Route | None:
    parts = _PATH.fullmatch(path)
    return _ROUTES.get(parts["method"]) if parts else None


def read_request(path: str, body: Table) -> ModelRequest:
    model, _, method = path.partition("/models/")[2].partition(":")
    return ModelRequest(
        route=_ROUTES[method],
        body=body,
        model=model,
        streams=method == "streamGenerateContent",
        # A web search is a side request, whose only tool is the provider's own.
        has_tools=any(tool.get("functionDeclarations") for tool in as_dicts(body.get("tools"))),
        conversation=conversation_of(body.get("contents")),
    )


def read_response(document: Table) -> Reading:
    if failure := failure_in(document):
        return Reading(failure=failure)
    ended = any(candidate.get("finishReason") for candidate in as_dicts(document.get("candidates")))
    finished = ended or "blockReason" in as_dict(document, "promptFeedback")
    model = document.get("modelVersion")
    return Reading(
        tokens=_tokens(as_dict(document, "usageMetadata"), finished or not document.get("candidates")),
        model=model if isinstance(model, str) else None,
        finished=finished,
    )


def _tokens(usage: Table, is_last: bool) -> dict[TokenKind, int]:
    def total(*names: str) -> int:
        return sum(usage[name] for name in names if type(usage.get(name)) is int)

    tokens: dict[TokenKind, int] = {"output": total("candidatesTokenCount", "thoughtsTokenCount")}
    # The prompt's count includes the cached part, which an early event may not yet tell apart.
    if is_last:
        tokens["cache_read"] = total("cachedContentTokenCount")
        tokens["input"] = total("promptTokenCount", "toolUsePromptTokenCount") - tokens["cache_read"]
    return tokens


def error(status: int, message: str) -> Table:
    word = _STATUS_WORDS.get(status, _STATUS_WORDS[400 if status < 500 else 500])
    return {"error": {"code": status, "message": message, "status": word}}


def count(tokens: int) -> Table:
    return {"totalTokens": tokens}


def response(request: ModelRequest, reply: Reply) -> Table:
    content = {"role": "model", "parts": [_part(request, reply)]}
    return {
        "candidates": [{"content": content, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {
            "promptTokenCount": reply.input_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        },
        "modelVersion": request.model,
        "responseId": f"scripted-{reply.number}",
    }


def events(request: ModelRequest, reply: Reply) -> list[bytes]:
    opening = {"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, "index": 0}]}
    return [stream_event(event, line_end=b"\r\n") for event in (opening, response(request, reply))]


def _part(request: ModelRequest, reply: Reply) -> Table:
    content = reply.content
    if not isinstance(content, str):
        return {"functionCall": {"name": content.name, "args": content.input}}
    # A client asks again, for minutes, until the answer fits its schema.
    config = as_dict(request.body, "generationConfig")
    schema = as_dict(config, "responseJsonSchema") or as_dict(config, "responseSchema")
    return {"text": json.dumps(_simplest_value(schema, content)) if schema else content}


def _simplest_value(schema: Table, text: str, depth: int = 0) -> object:
    """Returns the simplest value that fits a schema: the first choice, the lowest number, false."""
    choices, kind = schema.get("enum"), str(schema.get("type")).lower()
    if isinstance(choices, list) and choices:
        return choices[0]
    if kind == "object" and depth < _MAX_SCHEMA_DEPTH:
        fields = as_dict(schema, "properties")
        return {name: _simplest_value(as_dict(fields, name), text, depth + 1) for name in fields}
    if kind in ("number", "integer"):
        return schema.get("minimum", 0)
    return {"string": text, "boolean": False, "array": []}.get(kind)
