"""Cursor's runner, with a stand-in that prints the documented stream."""

import json
import os
from pathlib import Path, PurePosixPath

import pytest

from rerunner.agents import AGENTS, runner
from rerunner.agents.install import at_version, installable
from rerunner.agents.interface import RunPaths
from rerunner.agents.observation import Denial
from rerunner.agents.output import AgentOutput
from tests.support.suites import everything_written, kept, outcomes, propose, run, runs, script, suite

KEY = "made-up-" + "c" * 24
READ = {"args": {"path": "CLAUDE.md"}}
EVENTS = [
    {"type": "system", "subtype": "init", "model": "Some Model"},
    {"type": "thinking"},
    {"type": "tool_call", "subtype": "started", "call_id": "1", "tool_call": {"readToolCall": READ}},
    {"type": "tool_call", "call_id": "1", "tool_call": {"readToolCall": {**READ, "result": {"success": {}}}}},
    {"type": "tool_call", "call_id": "2", "tool_call": {"function": {"name": "grep", "arguments": "{}"}}},
    {"type": "result", "is_error": False, "result": "Done.", "usage": {"inputTokens": 7, "outputTokens": 3}},
]
STREAM = "".join(json.dumps(event) + "\n" for event in EVENTS)
STAND_IN = f"""#!/bin/sh
[ "$1" = --version ] && echo 2026.11.19-abc && exit
echo "$* with $CURSOR_API_KEY" >&2
[ "$CURSOR_API_KEY" = {KEY} ] && touch done
cat <<'END'
{STREAM}END
"""


def stand_in(repo, name, linked_as=None):
    folder = repo.path.parent / "stand-in" / "bin"
    program = folder / "versions" / name if linked_as else folder / name
    program.parent.mkdir(parents=True)
    program.write_text(STAND_IN)
    program.chmod(0o755)
    if linked_as:
        (folder / linked_as).symlink_to(program)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def test_a_run_is_read_from_the_stream_and_loading_never_blocks(repo):
    task = {"must_not_load": ["CLAUDE.md"], "check": 'test -f done && test -z "$CURSOR_API_KEY"'}
    propose(repo, suite(agents=["cursor"], model="m1", task=task))
    result = run(repo, env={**stand_in(repo, "cursor-agent", linked_as="agent"), "CURSOR_API_KEY": KEY})
    head = runs(result, "head")[0]
    assert (result.code, outcomes(result)) == (0, ["passed", "passed"])
    assert (head["tools"], head["opened"], head["tokens"]["input"]) == (
        {"read": 1, "grep": 1},
        ["CLAUDE.md"],
        7,
    )
    assert (head["loaded"], head["turns"], head["cost_usd"]) == (None, None, None)
    assert "-p --force " in kept(repo, head, "stderr.txt") and head["denials"] is None
    assert "--model m1 Do it." in kept(repo, head, "stderr.txt")
    assert KEY not in everything_written(repo, result)
    notes = " ".join(result.json["notes"])
    assert "budget was not enforced" in notes and "no turn limit" in notes
    assert "tested with" not in notes and "[prices]" not in notes


def test_project_permissions_force_nothing(repo):
    propose(repo, suite(agents=["cursor"], permissions="project"))
    result = run(repo, env={**stand_in(repo, "cursor-agent"), "CURSOR_API_KEY": KEY})
    assert kept(repo, runs(result, "head")[0], "stderr.txt").startswith("-p --trust ")


def test_a_rejected_call_is_a_denial_whose_cause_is_not_shown():
    event = {"tool_call": {"shellToolCall": {"result": {"rejected": {"command": "rm x", "reason": ""}}}}}
    output = AgentOutput(0, json.dumps(event), "", RunPaths(PurePosixPath("/run")), "", Path("/run"))
    assert runner("cursor").observe(output).denials == (Denial("shell", "rm x"),)


def test_another_program_called_agent_is_not_given_the_key(repo):
    propose(repo, suite(agents=["cursor"]))
    result = run(repo, env={**stand_in(repo, "agent"), "CURSOR_API_KEY": KEY})
    assert result.code == 2 and "`cursor-agent` is not on PATH" in result.err


def test_what_cannot_be_done_is_said(repo):
    propose(repo, suite(agents=["cursor"]))
    env = stand_in(repo, "cursor-agent")
    for args, said in [
        (["run"], "Set CURSOR_API_KEY"),
        (["run", script(repo)], "without `--script`"),
        (["probe", "--agent", "cursor"], "cannot be probed"),
        (["install", "--agent", "cursor"], "cursor.com/install"),
    ]:
        result = repo.rerunner(*args, env=env)
        assert (result.code, said in " ".join((result.out + result.err).split())) == (2, True), result


def test_a_probe_leaves_it_out_when_it_was_only_found(repo):
    repo.pull_request({"CLAUDE.md": "A.\n", ".cursorrules": "B.\n"}, {"CLAUDE.md": "C.\n"})
    found = repo.rerunner("probe", "--json").json
    assert [each["agent"] for each in found["agents"]] == ["claude-code"]
    assert "`cursor` cannot be probed" in found["notes"][0]


def test_npm_is_never_asked_for_it():
    assert set(AGENTS) - set(installable(["all"])) == {"cursor"}
    assert at_version([AGENTS["cursor"]], None) == []


@pytest.mark.parametrize(
    ("code", "stdout", "stderr", "ending"),
    [
        (1, "", "Error: Authentication required", "refused"),
        (1, "", "HTTP 429", "provider"),
        (1, "", "Connection lost", "provider"),
        (1, "", "unknown option", "crashed"),
        (0, "", "", "crashed"),
        (0, '{"type": "result", "result": ""}', "", "crashed"),
        (None, '{"type": "assistant"}', "", "limit"),
        (None, "", "", "crashed"),
        (None, STREAM, "", "finished"),
    ],
)
def test_how_a_run_ended(code, stdout, stderr, ending):
    output = AgentOutput(code, stdout, stderr, RunPaths(PurePosixPath("/run")), "", Path("/run"))
    assert runner("cursor").observe(output).ending == ending
