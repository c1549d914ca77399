"""Each real agent is offered what a task installs, and its use is recorded under the repository's paths."""

import json

import pytest

from rerunner.grading.evidence import read_evidence
from tests.support.suites import out, outcomes, run, runs, script, suite

AGENTS = [
    "claude-code",
    *(pytest.param(name, marks=pytest.mark.heavy) for name in ("codex", "gemini", "opencode", "copilot")),
]


def skill(name, more=""):
    return (
        f"---\nname: {name}\ndescription: About {name}.\n{more}---\nFollow each step of {name} with care.\n"
    )


SERVER = """\
import json, sys
for message in map(json.loads, sys.stdin):
    info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "docs", "version": "1"}}
    result = {
        "initialize": {**info, "protocolVersion": message.get("params", {}).get("protocolVersion")},
        "tools/list": {"tools": [{"name": "find", "description": "d", "inputSchema": {"type": "object"}}]},
    }.get(message["method"], {})
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
HOOK = {"type": "command", "command": 'sh "${CLAUDE_PLUGIN_ROOT}/mark.sh"'}
PUBLISHED = {
    ".claude-plugin/marketplace.json": {
        "name": "market",
        "plugins": [
            {"name": "tidy", "source": "./plugins/tidy"},
            {"name": "bare", "source": "./plugins/bare", "strict": False, "skills": ["./more/named"]},
        ],
    },
    "plugins/tidy/.claude-plugin/plugin.json": {"name": "tidy"},
    "plugins/tidy/skills/folder/SKILL.md": skill("release"),
    "plugins/tidy/skills/folder/steps.md": "The steps of a release are written here.\n",
    "plugins/tidy/skills/unused/SKILL.md": skill("unused"),
    "plugins/tidy/skills/manual/SKILL.md": skill("manual", "disable-model-invocation: true\n"),
    "plugins/tidy/shared/guide.md": "The guide that two skills share has this one line.\n",
    "plugins/tidy/commands/sweep.md": "---\ndescription: d\n---\nSweep the whole floor.\n",
    "plugins/tidy/hooks/hooks.json": {"hooks": {"SessionStart": [{"hooks": [HOOK]}]}},
    "plugins/tidy/mark.sh": "#!/bin/sh\ntouch hooked\n",
    "plugins/tidy/.mcp.json": {
        "mcpServers": {"docs": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}}
    },
    "plugins/tidy/server.py": SERVER,
    "plugins/bare/more/named/SKILL.md": skill("listed"),
    "shared/.claude-plugin/marketplace.json": {
        "name": "shared",
        "plugins": [
            {"name": n, "source": "./", "strict": False, "skills": [f"./skills/{n}-s"]} for n in "ab"
        ],
    },
    **{f"shared/skills/{name}/SKILL.md": skill(name) for name in ("a-s", "b-s", "in-no-entry")},
    "extension/gemini-extension.json": {"name": "extra", "version": "1.0.0"},
    "extension/skills/extended/SKILL.md": skill("extended"),
    "skills/other-folder/SKILL.md": skill("lone"),
    "skills/other-folder/notes.md": "These notes come with the lone skill.\n",
}
FILES = {path: each if isinstance(each, str) else json.dumps(each) for path, each in PUBLISHED.items()}
USED = {
    "release": "plugins/tidy/skills/folder/SKILL.md",
    "listed": "plugins/bare/more/named/SKILL.md",
    "b-s": "shared/skills/b-s/SKILL.md",
    "extended": "extension/skills/extended/SKILL.md",
    "lone": "skills/other-folder/SKILL.md",
}
TAKE_PLUGINS = ("claude-code", "copilot")
BUNDLED = {
    "claude-code": [".installed/tidy/skills/folder/steps.md", ".claude/skills/other-folder/notes.md"],
    "copilot": [".installed/tidy/skills/folder/steps.md", ".copilot/skills/other-folder/notes.md"],
    **{
        agent: [f"{root}/skills/folder/steps.md", f"{root}/skills/other-folder/notes.md"]
        for agent, root in {"codex": ".agents", "gemini": ".gemini", "opencode": ".config/opencode"}.items()
    },
}


def review(repo, agent, task, steps):
    """Base has nothing to install, and its run ends at once."""
    text = suite(agents=[agent], task=task, max_turns=20, max_budget_usd=50, timeout_s=200)
    repo.pull_request({"rerunner.toml": text}, FILES)
    return run(repo, script(repo, {"when": "extended", "unless": ["in-no-entry", "a:b-s"], "steps": steps}))


@pytest.mark.parametrize("agent", AGENTS)
def test_plugins_extensions_and_lone_skills_are_offered_and_their_use_is_seen(repo, agent):
    task = {"install": ["plugins", "shared", "extension", "skills/other-folder"], "check": "true"}
    # By the agent's own tool for reading, which may refuse what is outside the workspace.
    reads = [{"read": f"../home/{path}"} for path in BUNDLED[agent]]
    shared = {"shell": "cat ~/.installed/tidy/shared/guide.md"}
    result = review(repo, agent, task, [*({"skill": name} for name in USED), *reads, shared])

    [head] = runs(result, "head")
    seen = read_evidence(out(repo) / head["files"])
    assert head["not_offered"] == []
    assert set(USED) <= set(seen.skills)
    assert not {"unused", "manual"} & set(seen.skills)
    assert {file.path for file in seen.loaded} == set(USED.values())
    assert {
        "plugins/tidy/shared/guide.md",
        "plugins/tidy/skills/folder/steps.md",
        "skills/other-folder/notes.md",
    } <= set(seen.reads)
    # Copilot runs a plugin's hooks in the plugin's own folder.
    assert seen.edits == (("hooked",) if agent == "claude-code" else ())
    assert ("gets the skills of tidy, but not its commands, hooks or MCP servers." in result.out) == (
        agent not in TAKE_PLUGINS
    )
    if agent in TAKE_PLUGINS:
        assert list(head["mcp_servers"].values()) == [True]


@pytest.mark.heavy
def test_copilot_gets_the_commands_and_agents_of_a_plugin_in_each_of_its_formats(repo):
    formats = {"one": ".github/plugin/plugin.json", "two": ".plugin/plugin.json", "three": "plugin.json"}
    manifests = {f"plugins/{name}/{path}": json.dumps({"name": name}) for name, path in formats.items()}
    # A bare plugin.json counts as an agent's only beside a skill.
    manifests["plugins/three/skills/b/SKILL.md"] = skill("unused")
    used = {
        "plugins/one/skills/a/SKILL.md": skill("first"),
        "plugins/two/commands/sweep.md": "---\ndescription: d\n---\nSweep the whole floor.\n",
        "plugins/three/agents/helper.agent.md": skill("Other name"),
    }
    text = suite(agents=["copilot"], task={"install": ["plugins"], "check": "true"}, max_budget_usd=50)
    repo.pull_request({"rerunner.toml": text}, {**manifests, **used})
    steps = [{"skill": "first"}, {"skill": "sweep"}, {"subagent": "three:helper", "steps": [{"say": "Hi."}]}]

    [head] = runs(run(repo, script(repo, {"when": "About first", "steps": steps})), "head")

    assert {file["path"] for file in head["loaded"]} == set(used)


def test_a_custom_agent_is_told_where_the_copies_are(repo):
    command = 'IFS=:; for each in $RERUNNER_INSTALL; do cat "$each"/SKILL.md "$each"/shared/*; done > seen'
    task = {
        "install": ["plugins/tidy", "skills/other-folder"],
        "check": "grep -q 'step of lone' seen && grep -q 'two skills share' seen",
    }
    repo.pull_request({"rerunner.toml": suite(f"{command}; true", task=task)}, FILES)

    result = run(repo)

    assert (outcomes(result, "base"), outcomes(result, "head")) == (["failed"], ["passed"])
