import json

from tests.support.repos import TOOLS, clean_env
from tests.support.suites import propose, run, script, suite

SERVER = """
import json, sys
WORDS = open("words").read()
for line in sys.stdin:
    asked = json.loads(line)
    results = {
        "initialize": {
            "protocolVersion": asked.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "docs", "version": "1"},
            "instructions": "Search first.",
        },
        "tools/list": {
            "tools": [{"name": "find", "description": WORDS, "inputSchema": {"type": "object"}}]
        },
    }
    if "id" in asked:
        reply = {"jsonrpc": "2.0", "id": asked["id"], "result": results.get(asked["method"], {})}
        print(json.dumps(reply), flush=True)
"""
SERVED = {
    "server.py": SERVER,
    "words": "Finds pages.",
    ".mcp.json": json.dumps({"mcpServers": {"my.docs": {"command": "python3", "args": ["server.py"]}}}),
}


def test_it_shows_what_reached_the_model_on_each_side(repo):
    base = {**SERVED, "CLAUDE.md": "@a.md\n", "a.md": "A.\n", "src/CLAUDE.md": "Source.\n", "src/x": ""}
    head = {"a.md": None, "words": "Deletes pages.", ".claude/skills/ship/SKILL.md": "Ship it.\n"}
    repo.pull_request(base, head)
    result = repo.rerunner("probe", "--touch", "src/x", "--json")
    (agent,) = result.json["agents"]
    assert agent["base"]["loaded"] == ["CLAUDE.md", "a.md", "src/CLAUDE.md"]
    assert (agent["head"]["loaded"], agent["head"]["offered"]) == (["CLAUDE.md", "src/CLAUDE.md"], ["ship"])
    tools = {"find": "Deletes pages.", "(instructions)": "Search first."}
    assert agent["head"]["mcp_servers"] == [{"name": "my.docs", "connected": True, "tools": tools}]
    assert (result.code, agent["base"]["disagreements"], agent["head"]["disagreements"]) == (0, [], [])


def test_an_agent_that_loads_differently_is_a_disagreement(repo, tmp_path):
    other_version = tmp_path / "bin" / "claude"
    other_version.parent.mkdir()
    other_version.write_text(f'#!/bin/sh\nCLAUDE_CODE_DISABLE_CLAUDE_MDS=1 exec {TOOLS}/claude "$@"\n')
    other_version.chmod(0o755)
    repo.pull_request({}, {"CLAUDE.md": "Hello.\n"})
    result = repo.rerunner("probe", env={"PATH": f"{other_version.parent}:{clean_env(tmp_path)['PATH']}"})
    assert "head: CLAUDE.md was predicted, but did not arrive" in result.out


def test_a_changed_tool_description_is_in_the_diff_of_a_run(repo):
    propose(repo, suite(), SERVED, {"words": "Deletes pages.", "CLAUDE.md": "Other.\n"})
    (row,) = [row for row in run(repo, script(repo)).json["context"] if row["kind"] == "mcp_server"]
    assert row["status"] == "changed"
    assert row["patch"].splitlines()[-2:] == ["-find: Finds pages.", "+find: Deletes pages."]


def test_a_path_outside_the_repository_is_refused(repo):
    repo.commit()
    result = repo.rerunner("probe", "--touch", "../x")
    assert result.code == 2 and "not inside the repository" in result.err
