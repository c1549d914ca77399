"""Which changed settings are reported as hidden from the runs, and which harmless changes are not."""

import json

import pytest

from rerunner import agents
from rerunner.agents.hidden_settings import changed
from rerunner.repo.repository import Repository

CLAUDE, GEMINI, RULES = ".claude/settings.json", ".gemini/settings.json", ".codex/rules/a.rules"
CODEX, OPENCODE, SKILL = ".codex/config.toml", "opencode.json", ".claude/skills/s/SKILL.md"
HOOKS = ".github/hooks/a.json"
SERVERS = {".mcp.json": {"mcpServers": {"a": {"command": "a"}}}}
ENABLED = {CLAUDE: {"enabledMcpjsonServers": ["a"]}}
HOOK = [{"hooks": [{"type": "command", "command": "true"}]}]


def rules(**lists):
    return {CLAUDE: {"permissions": lists}}


def skill(field=""):
    return {SKILL: f"---\nname: s\ndescription: Does it.\n{field}\n---\nBody.\n"}


def rule(decision, gap=""):
    return {RULES: f'prefix_rule({gap}pattern=["git"], decision="{decision}")\n'}


def bash(actions):
    return {OPENCODE: {"permission": {"bash": actions}}}


def reviewer(action):
    return {
        ".opencode/agent/r.md": f"---\ndescription: Reviews.\npermission:\n  edit: {action}\n---\nBody.\n"
    }


# Base, head, and the names that are listed. A `!` marks one that every run overrides.
CASES = {
    "claude-code": [
        (rules(allow=["Bash(a)", "Bash(b)"]), rules(allow=["Bash(a)"]), ["permissions.allow"]),
        (rules(allow=["Bash(a)", "Bash(b)"]), rules(allow=["Bash(b)", "Bash(a)"]), []),
        (rules(allow=["Bash(a)"]), rules(ask=["Bash(a)"]), ["permissions.ask"]),
        (rules(allow=["Bash(a)"]), rules(deny=["Bash(a)"]), []),
        (rules(allow=["Bash(a)"], deny=["Bash(b)"]), rules(allow=["Bash(a)"]), []),
        ({}, {CLAUDE: {"sandbox": {"enabled": True}}}, ["sandbox.enabled"]),
        ({}, {CLAUDE: {"hooks": {"PermissionRequest": HOOK, "Stop": HOOK}}}, ["hooks.PermissionRequest"]),
        ({}, {CLAUDE: {"env": {"https_proxy": "x", "ANTHROPIC_MODEL": "m", "A": "b"}}}, ["!env.https_proxy"]),
        ({CLAUDE: {"apiKeyHelper": "a"}}, {CLAUDE: {"apiKeyHelper": "a", "language": "fr"}}, []),
        ({}, {**SERVERS, **ENABLED}, []),
        ({**SERVERS, **ENABLED}, SERVERS, ["!enabledMcpjsonServers"]),
        ({**SERVERS, **ENABLED}, {}, []),
        ({}, skill("allowed-tools: Bash"), []),
        (skill("allowed-tools: Bash"), skill(), ["allowed-tools"]),
    ],
    "codex": [
        ({}, {CODEX: 'approval_policy = "never"\nmodel = "m"\n'}, ["approval_policy"]),
        ({}, {CODEX: "features.plugins = true\n"}, ["!features.plugins"]),
        (rule("allow"), {}, ["prefix_rule"]),
        (rule("allow"), rule("allow", gap="\n  # Why.\n  "), []),
        (rule("allow"), rule("forbidden"), []),
        ({}, {RULES: "prefix_rule(" * 500}, ["prefix_rule"]),
        ({}, {CODEX: 'mcp_servers.a.command = "a"\n'}, []),
    ],
    "gemini": [
        ({}, {GEMINI: {"tools": {"sandbox": "docker", "exclude": ["a"]}}}, ["!tools.sandbox"]),
        (
            {GEMINI: {"mcpServers": {"a": {"command": "a", "trust": True}}}},
            {GEMINI: {"mcpServers": {"a": {"command": "a"}}}},
            ["mcpServers.a.trust"],
        ),
    ],
    "opencode": [
        (bash("ask"), bash("deny"), []),
        (bash("allow"), bash("deny"), []),
        (bash({"*": "deny"}), bash({"*": "deny", "ls": "allow"}), []),
        (bash({"*": "ask"}), bash({"*": "ask", "ls": "allow"}), ["permission.bash.ls"]),
        (reviewer("allow"), reviewer("ask"), ["permission.edit"]),
        ({}, {OPENCODE: {"small_model": "a/b"}}, ["!small_model"]),
    ],
    "copilot": [
        (
            {},
            {HOOKS: {"version": 1, "hooks": {"permissionRequest": HOOK[0]["hooks"]}}},
            ["hooks.permissionRequest"],
        ),
        ({}, {HOOKS: {"version": 1, "hooks": {"preToolUse": HOOK[0]["hooks"]}}}, []),
        ({}, {CLAUDE: {"hooks": {"PermissionRequest": HOOK}}}, ["hooks.PermissionRequest"]),
    ],
    "cursor": [
        ({}, {".cursor/cli.json": {"permissions": {"allow": ["Shell(a)"]}}}, ["permissions.allow"]),
        ({}, {".cursor/cli.json": {"permissions": {"allow": [], "deny": ["Shell(a)"]}}}, []),
    ],
}


@pytest.mark.parametrize("agent", CASES)
def test_only_what_the_change_touches_is_listed(repo, agent):
    cases = CASES[agent]
    # Each side of each case is a folder's files, committed once and then taken as a tree of its own.
    repo.commit(
        {
            f"{number}-{side}/{path}": text if isinstance(text, str) else json.dumps(text)
            for number, case in enumerate(cases)
            for side in (0, 1)
            for path, text in {"README": "x", **case[side]}.items()
        }
    )
    with Repository.open(repo.path) as repository:

        def hidden(folder):
            tree = repository.tree(f"HEAD:{folder}")
            return agents.runner(agent).hidden_settings(tree, agents.loader(agent).load(tree), "")

        listed = [
            ["!" * bool(each.overridden) + each.name for each in changed(hidden(f"{n}-0"), hidden(f"{n}-1"))]
            for n in range(len(cases))
        ]
    assert listed == [case[2] for case in cases]
