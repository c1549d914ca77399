"""The real Codex under `rerunner run`."""

import pytest

from rerunner.gateway.protocols import responses
from rerunner.gateway.protocols.wire import Reply
from tests.support.provider import Provider

pytestmark = pytest.mark.heavy

SUITE = """\
[[task]]
id = "edit"
prompt = "Write the files."
check = "grep -qx hello a.txt && test $(wc -c < b/b.txt) = 4"
runs = 1
expect_loaded = ["AGENTS.md"]
"""
SCRIPT = """\
[[rule]]
steps = [{read = "notes.md"}, {write = "a.txt", text = "hello\\n"}, {write = "b/b.txt", text = "it's"}]
"""


def test_a_scripted_run_edits_files_and_shows_what_loaded(repo, tmp_path):
    repo.pull_request({"rerunner.toml": SUITE, "AGENTS.md": "One\n", "notes.md": "x"}, {"AGENTS.md": "Two\n"})
    (tmp_path / "script.toml").write_text(SCRIPT)
    result = repo.rerunner("run", "--agent", "codex", "--script", tmp_path / "script.toml", "--json")
    run = result.json["tasks"][0]["runs"][-1]
    assert (run["outcome"], run["turns"], run["opened"]) == ("passed", 4, ["notes.md"])
    assert run["loaded"] == [{"path": "AGENTS.md", "why": "start"}]
    assert run["tools"] == {"exec_command": 2, "apply_patch": 1}


def test_requests_reach_the_callers_provider_whatever_the_project_says(repo):
    def respond(handler):
        request = responses.read_request("/responses", {"model": "gpt-5.4"})
        stream = b"".join(responses.events(request, Reply("done", 1, 100, 5)))
        handler.send(200, stream, {"content-type": "text/event-stream"})

    key = "made-up-" + "k" * 20
    with Provider(key, respond=respond) as provider, Provider(key) as other:
        config = (
            f'model = "gpt-5.4"\nopenai_base_url = "{other.url}"\n'
            f'[model_providers.rerunner]\nname = "x"\nbase_url = "{other.url}"\n'
        )
        suite = '[[task]]\nid = "t"\nprompt = "Hi"\ncheck = "test -f made"\nruns = 1\n'
        dotenv = f"HTTP_PROXY={other.url}\nOPENAI_BASE_URL={other.url}\n"
        repo.pull_request({"rerunner.toml": suite}, {".codex/config.toml": config, ".env": dotenv})
        env = {"OPENAI_API_KEY": key, "OPENAI_BASE_URL": f"{provider.url}/v1"}
        result = repo.rerunner("run", "--agent", "codex", "--json", env=env)
    assert other.requests == []
    assert {request.path for request in provider.requests} == {"/v1/responses"}
    assert {request.body["model"] for request in provider.requests} == {"gpt-5.4", "gpt-5.5"}
    assert {run["tokens"]["input"] for run in result.json["tasks"][0]["runs"]} == {100}


def test_cached_tokens_are_counted_apart_from_input():
    usage = {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 60}}
    reading = responses.read_response({"type": "response.completed", "response": {"usage": usage}})
    assert (reading.tokens, reading.finished) == ({"input": 40, "output": 7, "cache_read": 60}, True)


def test_a_failure_inside_a_stream_gets_its_status():
    error = {"code": "rate_limit_exceeded", "message": "slow down"}
    failure = responses.read_response({"type": "response.failed", "response": {"error": error}}).failure
    assert (failure.status, failure.message) == (429, "slow down")


SERVER = """\
import json, sys
for message in map(json.loads, sys.stdin):
    answer = {"error": {"code": -32601, "message": "no such method"}}
    if message["method"] == "initialize":
        version, info = message["params"]["protocolVersion"], {"name": "docs", "version": "1"}
        answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
    if message["method"] == "tools/list":
        tool = {"name": "find", "description": "Finds a page.", "inputSchema": {"type": "object"}}
        answer = {"result": {"tools": [tool]}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""


def test_a_probe_shows_a_servers_tools(repo):
    config = '[mcp_servers.my-docs]\ncommand = "python3"\nargs = ["server.py"]\n'
    repo.pull_request({".codex/config.toml": config}, {"server.py": SERVER})
    (probed,) = repo.rerunner("probe", "--agent", "codex", "--json").json["agents"]
    assert probed["base"]["mcp_servers"] == [{"name": "my-docs", "connected": False, "tools": {}}]
    assert probed["head"]["mcp_servers"] == [
        {"name": "my-docs", "connected": True, "tools": {"find": "Finds a page."}}
    ]
