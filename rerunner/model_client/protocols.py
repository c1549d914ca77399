"""How each provider's API spells one question and its answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from rerunner.common.records import record
from rerunner.gateway.usage import TokenKind

Json = dict[str, Any]


@record
class Question:
    """What to ask, and of which model. With `schema`, the answer is to be JSON of that form."""

    model: str
    instructions: str
    text: str
    max_tokens: int
    schema: Json | None


@record
class ModelAnswer:
    """A model's reply, with the model's name and the tokens that it used."""

    text: str
    model: str
    usage: dict[TokenKind, int]
    # False if it was cut short or refused.
    is_complete: bool

    @property
    def tokens(self) -> int:
        return sum(self.usage.values())


@record
class Protocol:
    """Builds a request's path and body, and reads the reply. Reading a reply of another shape raises."""

    request: Callable[[Question], tuple[str, Json]]
    read: Callable[[Json], ModelAnswer]


def _messages_request(question: Question) -> tuple[str, Json]:
    body = {
        "model": question.model,
        "max_tokens": question.max_tokens,
        "system": question.instructions,
        "messages": [{"role": "user", "content": question.text}],
    }
    if question.schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": question.schema}}
    return "/v1/messages", body


def _messages_answer(reply: Json) -> ModelAnswer:
    usage = reply.get("usage") or {}
    return ModelAnswer(
        "".join(block["text"] for block in reply["content"] if block["type"] == "text"),
        str(reply.get("model") or ""),
        {"input": _count(usage, "input_tokens"), "output": _count(usage, "output_tokens")},
        reply.get("stop_reason") == "end_turn",
    )


def _chat_request(question: Question) -> tuple[str, Json]:
    # Reasoning models refuse `max_tokens`, and any temperature but their own.
    body = {
        "model": question.model,
        "max_completion_tokens": question.max_tokens,
        "messages": [
            {"role": "system", "content": question.instructions},
            {"role": "user", "content": question.text},
        ],
    }
    if question.schema:
        form = {"name": "answer", "strict": True, "schema": question.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": form}
    return "/chat/completions", body


def _chat_answer(reply: Json) -> ModelAnswer:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    cached = _count(usage.get("prompt_tokens_details") or {}, "cached_tokens")
    return ModelAnswer(
        "".join(choice["message"].get("content") or ""),
        str(reply.get("model") or ""),
        _with_cached(_count(usage, "prompt_tokens"), cached, _count(usage, "completion_tokens")),
        choice.get("finish_reason") == "stop" and not choice["message"].get("refusal"),
    )


def _responses_request(question: Question) -> tuple[str, Json]:
    body = {
        "model": question.model,
        "max_output_tokens": question.max_tokens,
        "instructions": question.instructions,
        "input": [{"role": "user", "content": question.text}],
        "store": False,
    }
    if question.schema:
        form = {"type": "json_schema", "name": "answer", "strict": True, "schema": question.schema}
        body["text"] = {"format": form}
    return "/responses", body


def _responses_answer(reply: Json) -> ModelAnswer:
    usage = reply.get("usage") or {}
    cached = _count(usage.get("input_tokens_details") or {}, "cached_tokens")
    parts = [part for item in reply["output"] if item["type"] == "message" for part in item["content"]]
    return ModelAnswer(
        "".join(part.get("text", "") for part in parts),
        str(reply.get("model") or ""),
        _with_cached(_count(usage, "input_tokens"), cached, _count(usage, "output_tokens")),
        reply.get("status") == "completed" and not any(part.get("refusal") for part in parts),
    )


def _generate_request(question: Question) -> tuple[str, Json]:
    config: Json = {"maxOutputTokens": question.max_tokens}
    if question.schema:
        config |= {"responseMimeType": "application/json", "responseJsonSchema": question.schema}
    return f"/v1beta/models/{quote(question.model.removeprefix('models/'), safe='')}:generateContent", {
        "systemInstruction": {"parts": [{"text": question.instructions}]},
        "contents": [{"role": "user", "parts": [{"text": question.text}]}],
        "generationConfig": config,
    }


def _generate_answer(reply: Json) -> ModelAnswer:
    # A blocked prompt has no candidate, and an answer that went wholly on thinking has no parts.
    candidate, usage = (reply.get("candidates") or [{}])[0], reply.get("usageMetadata") or {}
    parts = (candidate.get("content") or {}).get("parts") or []
    output = _count(usage, "candidatesTokenCount") + _count(usage, "thoughtsTokenCount")
    return ModelAnswer(
        "".join(part.get("text", "") for part in parts if not part.get("thought")),
        str(reply.get("modelVersion") or ""),
        _with_cached(_count(usage, "promptTokenCount"), _count(usage, "cachedContentTokenCount"), output),
        candidate.get("finishReason") == "STOP",
    )


def _with_cached(prompt: int, cached: int, output: int) -> dict[TokenKind, int]:
    """The usage of an API whose count of the prompt includes the tokens that were cached."""
    return {"input": max(0, prompt - cached), "cache_read": cached, "output": output}


def _count(usage: Json, name: str) -> int:
    return max(0, int(usage.get(name) or 0))


MESSAGES = Protocol(_messages_request, _messages_answer)
CHAT_COMPLETIONS = Protocol(_chat_request, _chat_answer)
RESPONSES = Protocol(_responses_request, _responses_answer)
GENERATE_CONTENT = Protocol(_generate_request, _generate_answer)
