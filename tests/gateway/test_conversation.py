"""One conversation, spelled in each protocol."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.gateway.protocols import PROTOCOLS, conversation
from rerunner.gateway.protocols.conversation import CallPart, Conversation, Result, Text, parts

INPUT = '{"a": 1}'
BODIES = {
    "anthropic": {
        "system": [{"type": "text", "text": "rules"}],
        "messages": [
            {"role": "user", "content": "ask"},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "hm"},
                    {"type": "text", "text": "so"},
                    {"type": "tool_use", "id": "1", "name": "run", "input": {"a": 1}},
                ],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": [{"text": "out"}]}],
            },
        ],
    },
    "chat": {
        "messages": [
            {"role": "system", "content": "rules"},
            {"role": "user", "content": [{"type": "text", "text": "ask"}]},
            {
                "role": "assistant",
                "content": "so",
                "tool_calls": [{"id": "1", "function": {"name": "run", "arguments": INPUT}}],
            },
            {"role": "tool", "tool_call_id": "1", "content": "out"},
        ]
    },
    "responses": {
        "instructions": "rules",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "ask"}]},
            {"type": "reasoning", "content": [{"text": "hm"}]},
            {"role": "assistant", "content": [{"type": "output_text", "text": "so"}]},
            {"type": "custom_tool_call", "call_id": "1", "name": "run", "input": INPUT},
            {"type": "custom_tool_call_output", "call_id": "1", "output": "out"},
        ],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "rules"}]},
        "contents": [
            {"role": "user", "parts": [{"text": "ask"}]},
            {
                "role": "model",
                "parts": [
                    {"text": "hm", "thought": True},
                    {"text": "so"},
                    {"functionCall": {"id": "1", "name": "run", "args": {"a": 1}}},
                ],
            },
            {
                "role": "user",
                "parts": [{"functionResponse": {"id": "1", "name": "run", "response": {"output": "out"}}}],
            },
        ],
    },
}
CALL = CallPart("1", "run", INPUT)
PARTS = [Text("system", "rules"), Text("user", "ask"), Text("model", "so"), CALL, Result(CALL, "out")]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_part_is_kept_once(protocol):
    kept = Conversation()
    for _ in range(3):
        kept.add(BODIES[protocol], protocol)
    assert (kept.parts, kept.is_complete) == (PARTS, True)


def test_gemini_results_without_ids_go_by_order():
    calls = [{"functionCall": {"name": "run", "args": {"n": n}}} for n in (1, 2)]
    answers = [{"functionResponse": {"name": "run", "response": {key: "x"}}} for key in ("output", "error")]
    *_, first, second = parts({"contents": [{"parts": calls}, {"parts": answers}]}, "gemini")
    assert [(each.call.arguments["n"], each.failed) for each in (first, second)] == [(1, False), (2, True)]


def test_a_conversation_past_the_limit_says_so(monkeypatch):
    monkeypatch.setattr(conversation, "MAX_KEPT_CHARACTERS", 10)
    kept = Conversation()
    kept.add(BODIES["chat"], "chat")
    assert (kept.parts, kept.is_complete) == (PARTS[:3], False)


KEYS = st.sampled_from(
    ["messages", "input", "contents", "content", "parts", "role", "type", "text", "functionResponse"]
)
VALUES = st.recursive(
    st.sampled_from([None, 1, "tool", "tool_use", "tool_result", "function_call", "function_call_output"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.dictionaries(KEYS, VALUES))
def test_any_json_can_be_read(body):
    for protocol in PROTOCOLS:
        assert all(
            isinstance(part, CallPart) or isinstance(part.text, str) for part in set(parts(body, protocol))
        )
