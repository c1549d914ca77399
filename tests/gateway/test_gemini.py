"""The Gemini protocol: its routes, its token counts, and answers to side requests."""

import json

import pytest

from rerunner.gateway.protocols import gemini
from rerunner.gateway.protocols.wire import Reply

MODEL = "/v1beta/models/gemini-2.5-pro"


@pytest.mark.parametrize(
    ("path", "route"),
    [
        (f"{MODEL}:streamGenerateContent", "turn"),
        (f"{MODEL}:generateContent", "turn"),
        (f"{MODEL}:countTokens", "count"),
        (f"{MODEL}:batchGenerateContent", None),
        ("/v1beta/models/../files:generateContent", None),
    ],
)
def test_only_the_models_routes_are_served(path, route):
    assert gemini.route(path) == route


def test_input_leaves_out_the_cache_and_output_takes_in_thoughts():
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 5, "thoughtsTokenCount": 7}
    early = gemini.read_response({"candidates": [{}], "usageMetadata": usage})
    last = gemini.read_response(
        {"candidates": [{"finishReason": "STOP"}], "usageMetadata": {**usage, "cachedContentTokenCount": 30}}
    )

    assert (early.finished, early.tokens) == (False, {"output": 12})
    assert (last.finished, last.tokens) == (True, {"input": 70, "cache_read": 30, "output": 12})


def test_a_side_request_gets_json_that_fits_its_schema():
    fields = {
        "why": {"type": "STRING"},
        "confidence": {"type": "number"},
        "next": {"type": "string", "enum": ["user", "model"]},
    }
    body = {"generationConfig": {"responseJsonSchema": {"type": "object", "properties": fields}}}
    request = gemini.read_request(f"{MODEL}:generateContent", body)

    (part,) = gemini.response(request, Reply("done", 1, 1, 1))["candidates"][0]["content"]["parts"]

    assert json.loads(part["text"]) == {"why": "done", "confidence": 0, "next": "user"}
