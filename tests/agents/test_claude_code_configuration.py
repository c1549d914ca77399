"""Our reading of settings and `.mcp.json`, held to the real Claude Code's."""

import json
import re
import subprocess

import pytest

from rerunner.agents.claude_code import loading
from rerunner.agents.claude_code.schema import SETTINGS
from rerunner.context.config_file import MAX_CONFIG_BYTES
from rerunner.repo.repository import Repository
from tests.support.repos import TOOLS, clean_env

MARKER = "claude-marker-1"
HOOK = {"type": "command", "command": "true"}
LOCAL, REMOTE = {"command": "true"}, {"type": "http", "url": "http://127.0.0.1:9/mcp"}
SERVERS = json.dumps({"mcpServers": {"docs": LOCAL}})


def settings(**values):
    return json.dumps({"model": MARKER, **values})


def both(rewrite):
    return rewrite(settings()), rewrite(SERVERS)


FILES = {
    "utf-16": both(lambda text: text.encode("utf-16")),
    "utf-16-big-endian": both(lambda text: b"\xfe\xff" + text.encode("utf-16-be")),
    "bom-and-bad-utf-8": both(lambda text: b'\xef\xbb\xbf{"x": "\xff",\r\n' + text[1:].encode()),
    "deep": both(lambda text: '{"x":' + "[" * 100_000 + "]" * 100_000 + "," + text[1:]),
    "at-the-size-limit": both(lambda text: text.ljust(MAX_CONFIG_BYTES)),
    "past-the-size-limit": both(lambda text: text.ljust(MAX_CONFIG_BYTES + 1)),
    "comment": both(lambda text: "// note\n" + text),
    "duplicate-key": ('{"model": 5,' + settings()[1:], '{"mcpServers": 5,' + SERVERS[1:]),
    "wrong-nested-type": (settings(sandbox={"enabled": "yes"}), json.dumps({"docs": LOCAL})),
    "malformed-guard": (settings(hooks={"PermissionRequest": [HOOK]}), ""),
    "guard-outside-hooks": (settings(PreToolUse=[{"hooks": [HOOK]}]), "{}"),
    "hooks-as-a-list": (settings(hooks=[{"matcher": "Bash", "hooks": [HOOK]}]), "[]"),
    "survivable": (
        settings(
            hooks={"Stop": [HOOK], "PreToolUse": None, "Soon": []},
            permissions={"deny": [1, "Bash("], "defaultMode": "manual"},
            env={"A": None},
            attribution=False,
            newThing=1,
        ),
        json.dumps({"mcpServers": {"good": {**LOCAL, "cwd": 5}, "bad": {"type": "stdio"}}}),
    ),
}


def claude(repo, *args):
    env = clean_env(
        repo.path.parent,
        ANTHROPIC_API_KEY="dummy",
        ANTHROPIC_BASE_URL="http://127.0.0.1:9",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
    )
    command = [TOOLS / "claude", *args]
    done = subprocess.run(command, cwd=repo.path, env=env, input=b"", capture_output=True, timeout=90)
    return done.stdout.decode()


def load(repo, settings_file, mcp_file):
    repo.write({".claude/settings.json": settings_file, ".mcp.json": mcp_file})
    with Repository.open(repo.path) as repository:
        return loading.load(repository.working_tree())


@pytest.mark.parametrize("name", FILES)
def test_we_drop_what_the_agent_drops(repo, name):
    context = load(repo, *FILES[name])
    # A built-in command needs no model.
    stream = claude(repo, "-p", "/cost", "--output-format", "stream-json", "--verbose")
    start = next(event for event in map(json.loads, stream.splitlines()) if event.get("subtype") == "init")
    assert (context.model == MARKER) == (start["model"] == MARKER)
    started = [item.name for item in context.items if item.kind == "mcp_server" and item.when == "start"]
    assert started == [server["name"] for server in start["mcp_servers"]]


def test_doctor_faults_the_same_keys_and_servers(repo):
    entries = [
        *(LOCAL, REMOTE, None, {"url": "x"}, {"type": "http"}, {"command": ""}),
        *({**LOCAL, key: 5} for key in ("type", "args", "env", "timeout", "alwaysLoad", "unknown")),
        *({**REMOTE, key: 5} for key in ("url", "headers", "headersHelper", "oauth")),
        *({**LOCAL, "args": [1]}, {**LOCAL, "env": {"PORT": 1}}, {**LOCAL, "timeout": "5"}),
    ]
    servers = {"mcpServers": {f"s{number}": entry for number, entry in enumerate(entries)}}
    wrong = dict.fromkeys([*SETTINGS.fields, "newThing"], -1.5)
    context = load(repo, json.dumps(wrong), json.dumps(servers))
    theirs = set(re.findall(r"json › ([^:]+):", claude(repo, "doctor")))
    ours = {re.match(r"`((?:mcpServers\.)?[\w$]+)", problem.message)[1] for problem in context.problems}
    assert ours == theirs
    assert {"model", "mcpServers.s2"} <= ours


def test_doctor_skips_the_same_permission_rules(repo):
    rules = [
        "Bash",
        "Bash(a (b))",
        "mcp__docs__*",
        "mcp__docs",
        "*",
        "Read(./.env)",
        "Bash(",
        "bash(ls)",
        "Bash(a)b",
    ]
    context = load(repo, json.dumps({"permissions": {"deny": rules}}), SERVERS)
    theirs = re.findall(r'Invalid permission rule "(.*?)" was skipped', claude(repo, "doctor"))
    ours = [rules[int(re.search(r"\[(\d+)\]", problem.message)[1])] for problem in context.problems]
    assert ours == theirs == rules[-3:]
