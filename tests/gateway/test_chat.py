"""Reading what providers of Chat Completions send."""

import pytest

from rerunner.gateway.protocols import chat


def test_cached_tokens_are_not_counted_as_input():
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}
    reading = chat.read_response({"choices": [], "usage": usage})
    assert (reading.tokens, reading.finished) == ({"input": 60, "output": 10, "cache_read": 40}, False)


@pytest.mark.parametrize(
    ("error", "status"), [({"code": 429}, 429), ({"code": "invalid_api_key"}, 401), ("it broke", 500)]
)
def test_an_error_inside_a_stream_is_a_failure(error, status):
    assert chat.read_response({"error": error}).failure.status == status
