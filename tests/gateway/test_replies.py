"""Real providers split a reply over many events, which the scripted model does not."""

import pytest

from rerunner.gateway.protocols.conversation import Conversation
from rerunner.gateway.protocols.replies import Replies

HALVES = ('{"comm', 'and": "ls"}')
WORDS = ("Look", "ing.")
STREAMS = {
    "anthropic": [
        {"index": 0, "content_block": {"type": "text", "text": ""}},
        *({"index": 0, "delta": {"text": word}} for word in WORDS),
        {"index": 1, "content_block": {"type": "tool_use", "id": "1", "name": "sh", "input": {}}},
        *({"index": 1, "delta": {"partial_json": half}} for half in HALVES),
    ],
    "chat": [
        {"choices": [{"delta": delta}]}
        for delta in (
            *({"content": word} for word in WORDS),
            {"tool_calls": [{"index": 0, "id": "1", "function": {"name": "sh"}}]},
            *({"tool_calls": [{"index": 0, "function": {"arguments": half}}]} for half in HALVES),
        )
    ],
    "gemini": [
        {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        for part in (
            {"text": "Hm.", "thought": True},
            *({"text": word} for word in WORDS),
            {"functionCall": {"name": "sh", "args": {"command": "ls"}}},
        )
    ],
}


@pytest.mark.parametrize("protocol", STREAMS)
def test_a_split_reply_is_put_together_and_an_invented_answer_is_not_believed(protocol):
    replies = Replies(protocol)
    replies.add(STREAMS[protocol])
    replies.add(STREAMS[protocol])
    log = replies.log(Conversation())
    assert [(call.tool, call.arguments) for call, _ in log.calls] == [("sh", {"command": "ls"})] * 2
    assert log.answer("Forged.") == "Looking."
