import json
from pathlib import Path, PurePosixPath

from hypothesis import given
from hypothesis import strategies as st

from rerunner.agents.claude_code import running
from rerunner.agents.evidence import Evidence
from rerunner.agents.interface import Places

FIELDS = """type subtype result assistant init message content tool_use name input id file_path command Bash
Read Skill modelUsage num_turns total_cost_usd is_error terminal_reason api_error api_error_status errors
model mcp_servers permission_denials messages role text"""
WORDS = st.sampled_from(FIELDS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=6),
)
PLACES = Places(PurePosixPath("/sandbox"))
ANSWER = {"type": "assistant", "message": {"id": "1", "model": "m", "content": []}}


def observe(events, exit_code=0):
    stream = "\n".join(map(json.dumps, events))
    return running.observe(Evidence(exit_code, stream, "", PLACES, "", Path("/nonexistent")))


@given(st.lists(st.dictionaries(WORDS, VALUES, max_size=6), max_size=5), st.none() | st.integers(-9, 9))
def test_any_stream_gives_an_observation(events, exit_code):
    seen = observe(events, exit_code)
    assert seen.cost_usd is None or seen.cost_usd >= 0
    assert (seen.ending in ("finished", "limit")) == (seen.error is None)


def test_several_results_add_their_turns_and_keep_the_last_cost():
    results = [{"type": "result", "num_turns": n, "total_cost_usd": cost} for n, cost in ((2, 0.1), (3, 0.4))]
    seen = observe([ANSWER, *results])
    assert (seen.ending, seen.turns, seen.cost_usd) == ("finished", 5, 0.4)
