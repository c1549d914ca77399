import json
from pathlib import Path, PurePosixPath

from rerunner.agents.claude_code import running
from rerunner.agents.interface import RunPaths
from rerunner.agents.output import AgentOutput

PLACES = RunPaths(PurePosixPath("/sandbox"))
ANSWER = {"type": "assistant", "message": {"id": "1", "model": "m", "content": []}}


def observe(events):
    stream = "\n".join(map(json.dumps, events))
    return running.observe(AgentOutput(0, stream, "", PLACES, "", Path("/nonexistent")))


def test_several_results_add_their_turns_and_keep_the_last_cost():
    results = [{"type": "result", "num_turns": n, "total_cost_usd": cost} for n, cost in ((2, 0.1), (3, 0.4))]
    seen = observe([ANSWER, *results])
    assert (seen.ending, seen.turns, seen.cost_usd) == ("finished", 5, 0.4)
