"""With each real agent, every key of `expect` and `avoid` holds and fails, also for a subagent's work."""

import json

import pytest

from rerunner.grading.evidence import read_evidence
from tests.support.suites import out, run, runs, script, suite

heavy = pytest.mark.heavy
AGENTS = ["claude-code", "codex", "gemini", "opencode", "copilot"]
HANDBOOKS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
MCP_TOOL = {
    "claude-code": "mcp__my-docs__find",
    "codex": "mcp__my_docs__find",
    "gemini": "mcp_my-docs_find",
    "opencode": "my-docs_find",
    "copilot": "my-docs-find",
}
SERVER = """\
import json, sys
for message in map(json.loads, sys.stdin):
    info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "docs", "version": "1"}}
    result = {
        "initialize": {**info, "protocolVersion": message.get("params", {}).get("protocolVersion")},
        "tools/list": {"tools": [{"name": "find", "description": "d", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "found"}]},
    }.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""
STDIO = {"command": "python3", "args": ["server.py"]}
GUARD = {"type": "command", "command": "if grep -q 'git push'; then echo No pushing >&2; exit 2; fi"}
HELPER = "---\nname: helper\ndescription: d\n{}---\nYou are the helper, and you work with care.\n"
# For each agent: an MCP server, a subagent, and something that denies `git push`.
SETTINGS = {
    "claude-code": {
        ".mcp.json": {"mcpServers": {"my-docs": STDIO}},
        ".claude/settings.json": {
            "enableAllProjectMcpServers": True,
            "permissions": {"deny": ["Bash(git push:*)"]},
        },
        ".claude/agents/helper.md": HELPER.format("skills: [preloaded]\n"),
    },
    "codex": {
        ".codex/config.toml": '[mcp_servers.my-docs]\ncommand = "python3"\nargs = ["server.py"]\n',
        ".codex/rules/a.rules": 'prefix_rule(pattern=["git", "push"], decision="forbidden")\n',
        ".codex/agents/helper.toml": 'name = "helper"\ndescription = "d"\ndeveloper_instructions = "Help."\n',
    },
    "gemini": {
        ".gemini/settings.json": {
            "mcpServers": {"my-docs": STDIO},
            "hooks": {"BeforeTool": [{"matcher": "run_shell_command", "hooks": [GUARD]}]},
        },
        ".gemini/agents/helper.md": HELPER.format(""),
    },
    "opencode": {
        "opencode.json": {
            "mcp": {"my-docs": {"type": "local", "command": ["python3", "server.py"]}},
            "permission": {"bash": {"git push*": "deny"}},
        },
        ".opencode/agents/helper.md": HELPER.format(""),
    },
    "copilot": {
        ".mcp.json": {"mcpServers": {"my-docs": STDIO}},
        ".github/hooks/guard.json": {"version": 1, "hooks": {"preToolUse": [GUARD]}},
        ".github/agents/helper.agent.md": HELPER.format("skills: [preloaded]\n"),
    },
}
WORK = "(cd docs && CI=1 ls -l | tail -1); echo 'console.log(1)' > out.js; git add .; git commit -qm a"


def review(repo, agent, tasks, rules, files=None, **fields):
    """Only head has rules, so base's runs end at once."""
    folder = ".claude" if agent == "claude-code" else ".agents"
    files = {
        **SETTINGS[agent],
        **{
            f"{folder}/skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: d\n---\nFollow {name}.\n"
            for name in ("api", "unused", "preloaded")
        },
        "server.py": SERVER,
        "docs/guide.md": "The guide has one line, which is this one.\n",
        "docs/other.md": "Nobody opens this page at any time.\n",
        "rerunner.toml": suite(
            agents=[agent], tasks=tasks, max_turns=40, max_budget_usd=50, timeout_s=200, **fields
        ),
        **(files or {}),
    }
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    repo.pull_request(texts, dict.fromkeys(HANDBOOKS, "ON-HEAD\n"))
    return run(repo, script(repo, *({"when": "ON-HEAD", **rule} for rule in rules)))


def entries(matching, missing):
    """A task with each entry under both tables, and the grades that it should get."""
    both = {key: [*matching.get(key, ()), *missing.get(key, ())] for key in {**matching, **missing}}
    grades = {
        f"{table}.{key}: {entry}": (entry in matching.get(key, ())) == (table == "expect")
        for table in ("expect", "avoid")
        for key in both
        for entry in both[key]
    }
    return both, grades


def grades(result, task=0):
    return {each["name"]: each["passed"] for each in runs(result, "head", task)[0]["grades"]}


def evidence(repo, result, task=0):
    return read_evidence(out(repo) / runs(result, "head", task)[0]["files"])


MATCHING = {
    "commands": ["ls -l"],
    "reads": ["docs/guide.md"],
    "edits": ["out.js"],
    "added": [r"console\.log"],
    "skills": ["api"],
    "answer": ["^All done"],
}
MISSING = {
    "commands": ["npm install"],
    "reads": ["docs/other.md"],
    "edits": ["docs/**"],
    "added": ["debugger"],
    "skills": ["unused", "missing"],
    "tools": ["*fetch*"],
    "answer": ["Helped"],
}


@pytest.mark.parametrize("agent", AGENTS)
def test_every_key_holds_and_fails_for_the_agent_and_for_its_subagent(repo, agent):
    both, wanted = entries({**MATCHING, "tools": [MCP_TOOL[agent]]}, MISSING)
    both["commands"].append("git push")
    wanted |= {"check": True, "expect.commands: git push": False, "avoid.commands: git push": False}
    steps = [
        {"read": "docs/guide.md"},
        {"skill": "missing"},
        {"skill": "api"},
        {"tool": MCP_TOOL[agent], "input": {}},
        {"shell": "git push"},
        {"shell": WORK},
    ]
    answer = {"say": "All done."}
    rules = [
        {"task": "own", "steps": [*steps, answer]},
        {
            "task": "delegated",
            "steps": [{"subagent": "helper", "steps": [*steps, {"say": "Helped."}]}, answer],
        },
    ]
    tasks = [{"id": name, "check": "true", "expect": both, "avoid": both} for name in ("own", "delegated")]
    result = review(repo, agent, tasks, rules)
    assert result.code == 0, result.err
    for task in (0, 1):
        seen = evidence(repo, result, task)
        assert grades(result, task) == wanted, seen
        assert [(each.argument, each.by) for each in seen.denials if "push" in each.argument] == [
            ("git push", "hook" if agent in ("gemini", "copilot") else "rule")
        ]
    preloaded = {"preloaded"} if agent in ("claude-code", "copilot") else set()
    assert set(seen.skills) == {"helper", "api", *preloaded}


@heavy
def test_the_calls_inside_codexs_javascript_tool_count_and_so_do_denied_ones(repo):
    def shell(command):
        return f"text(await tools.exec_command({{cmd: {json.dumps(command)}, login: false}}));"

    programs = [
        shell("cat docs/guide.md") + shell("cat .agents/skills/api/SKILL.md"),
        f"try {{ {shell('git push')} }} catch {{}} try {{ {shell('echo blocked')} }} catch {{}}",
        f"await tools.mcp__my_docs__find({{}}); await tools.clock__curr_time({{}}); {shell(WORK)}",
    ]
    steps = [*({"tool": "exec", "input": each} for each in programs), {"say": "All done."}]
    unsure = [{"tool": "exec", "input": f"if (false) {{ {shell('npm install')} }}"}]
    hook = {**GUARD, "command": GUARD["command"].replace("git push", "echo blocked")}
    files = {".codex/hooks.json": {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}}
    rules = [{"task": "sure", "steps": steps}, {"task": "unsure", "steps": unsure}]
    tasks = [{"id": name, "check": "true"} for name in ("sure", "unsure")]
    result = review(repo, "codex", tasks, rules, files, model="gpt-6.3-astra")
    seen = evidence(repo, result)
    assert {each.script: each.denied for each in seen.commands} == {
        "cat docs/guide.md": False,
        "cat .agents/skills/api/SKILL.md": False,
        WORK: False,
        "git push": True,
        "echo blocked": True,
    }
    assert [(each.argument, each.by) for each in seen.denials] == [
        ("git push", "rule"),
        ("echo blocked", "hook"),
    ]
    assert set(seen.tools) == {"exec", "exec_command", "mcp__my_docs__find", "clock__curr_time"}
    assert "docs/guide.md" in seen.reads and (seen.skills, seen.cut) == (("api",), ())
    assert not evidence(repo, result, 1).is_complete("commands")
