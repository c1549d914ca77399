"""Hooks' scripts, output styles and Codex's rules and roles: what is found, and what the diff says."""

import json
import re

import pytest

from tests.agents.test_no_effect import SERVER, claude
from tests.agents.test_permissions import CLAUDE, GEMINI, MODELS, hook
from tests.support.suites import run, runs, script, suite

# Each command, and whether it starts a script that has no run bit. ROOT is the agent's way to the root.
COMMANDS = {
    "quoted": ('"ROOT"/hooks/NAME.sh', False),
    "argument": ('"ROOT/hooks/NAME.sh" --strict 2>&1', False),
    "nested": ("bash -c 'ROOT/hooks/NAME.sh'", False),
    "variable": ('D="ROOT/hooks"; H=$D/NAME.sh; "$H"', False),
    "wrapped": ("env A=1 timeout 20 ROOT/hooks/NAME.sh", False),
    "moved": ('cd "ROOT/hooks" && ./NAME.sh', False),
    "tested": ("[ -f ROOT/hooks/NAME.sh ] && ROOT/hooks/NAME.sh", False),
    "shell": ('sh "ROOT"/hooks/NAME.sh', True),
    "flagged": ("bash -eu ROOT/hooks/NAME.sh", True),
    "sourced": (". ROOT/hooks/NAME.sh", True),
    "inner": ("bash -c 'bash ROOT/hooks/NAME.sh'", True),
    "mended": ("chmod +x ROOT/hooks/NAME.sh && ROOT/hooks/NAME.sh", True),
    "fallback": ("ROOT/hooks/NAME.sh || sh ROOT/hooks/NAME.sh", True),
    "runnable": ("ROOT/hooks/NAME.sh", True),
}
# The file, its event, and the way to the root.
HOOKS = {
    "claude-code": (CLAUDE, "PreToolUse", "$CLAUDE_PROJECT_DIR"),
    "codex": (".codex/hooks.json", "PreToolUse", "$(git rev-parse --show-toplevel)"),
    "gemini": (GEMINI, "BeforeTool", "$GEMINI_PROJECT_DIR"),
    "plugin": ("kit/hooks/hooks.json", "PreToolUse", "${CLAUDE_PLUGIN_ROOT}"),
}
PLUGIN = {"kit/.claude-plugin/plugin.json": '{"name": "kit"}'}
GUARD = {".claude/hooks/guard.sh": "#!/bin/sh\nexit 2\n"}


def settings(*groups, event="PreToolUse", **more):
    return json.dumps({"hooks": {event: list(groups)}, **more}, indent=1)


def check(repo, base, head, *args):
    repo.pull_request(base, head)
    return repo.rerunner("check", "--json", *args).json


def new_findings(report):
    """One for each target, also where a finding speaks for several."""
    return {
        (each["check"], target, each["blocking"])
        for each in report["findings"]
        for target in (each["target"], *re.findall(r"`([^`]+)` \(line \d+\)", each["message"]))
        if each["new"]
    }


def callouts(report):
    return {each["name"]: each["callout"] for each in report["context"] if each["callout"]}


@pytest.mark.parametrize(
    "kind",
    ["claude-code", "plugin", *(pytest.param(a, marks=pytest.mark.heavy) for a in ("codex", "gemini"))],
)
def test_the_hooks_that_block_are_those_that_the_real_agent_cannot_start(repo, kind):
    path, event, root = HOOKS[kind]
    agent, folder = ("claude-code", "kit/hooks") if kind == "plugin" else (kind, "hooks")
    lines = [line.replace("ROOT", root).replace("NAME", name) for name, (line, _) in COMMANDS.items()]
    scripts = {
        f"{folder}/{name}.sh": ("#!/bin/sh\n" if name == "runnable" else "") + f"touch ran-{name}\n"
        for name in COMMANDS
    }
    started = " ".join(sorted(f"ran-{name}" for name, (_, starts) in COMMANDS.items() if starts))
    task = {"check": f'test "$(echo ran-*)" = "{started}" && ! find . | grep /ran-moved'}
    task |= {"install": ["kit"]} if kind == "plugin" else {}
    base = {"rerunner.toml": suite(agents=[agent], model=MODELS[agent], task=task)}
    head = {path: settings(*map(hook, lines), event=event), **scripts}
    report = check(repo, base | (PLUGIN if kind == "plugin" else {}), head)
    dead = {name for name, (_, starts) in COMMANDS.items() if not starts}
    assert new_findings(report) == {("no-effect", f"{folder}/{name}.sh", True) for name in dead}

    lets_through = all("lets everything through" in each["message"] for each in report["findings"])

    repo.git("branch", "-f", "main", "HEAD")
    repo.commit({path: head[path] + "\n"})
    result = run(repo, script(repo, {"steps": [{"shell": "touch done"}]}))
    assert [each["outcome"] for each in runs(result, "head")] == ["passed"]
    assert (not runs(result, "head")[0]["denials"]) == lets_through
    assert not new_findings(result.json)


def test_claude_code_goes_on_without_each_script_that_we_say_cannot_start(repo):
    def guards(owner, *more):
        return [hook(f"./h/{owner}-{state}.sh", "Bash") for state in ("sound", "plain", "absent")] + [*more]

    def with_hooks(name):
        hooks = {"PreToolUse": guards(name, hook(f"touch ran-{name}-rule", "Bash(touch *)"))}
        hooks["PostToolUs"] = [hook(f"touch ran-{name}-event")]
        return f"---\nname: {name}\ndescription: D.\nhooks: {json.dumps(hooks)}\n---\nGo.\n"

    ways = {"pwd": '"$PWD"', "here": "$(pwd)", "top": "`git rev-parse --show-toplevel`"}
    more = [hook(f"{way}/h/{name}-{state}.sh") for name, way in ways.items() for state in ("sound", "plain")]
    more += [hook("h/crlf.sh"), hook("bash h/bare-absent"), hook("exit 2", "Bash", **{"async": True})]
    owners = ("settings", "skill", "subagent", *ways)
    servers = {state: {"command": f"./h/server-{state}.py"} for state in ("sound", "plain")}
    server = f"open('ran-server-STATE', 'w')\n{SERVER}"
    head = {
        CLAUDE: settings(*guards("settings", *more), permissions={"allow": ["Bash", "Agent"]}),
        ".claude/skills/skill/SKILL.md": with_hooks("skill"),
        ".claude/agents/subagent.md": with_hooks("subagent"),
        ".mcp.json": json.dumps({"mcpServers": servers}),
        **{f"h/{name}-sound.sh": f"#!/bin/sh\ntouch ran-{name}-sound\n" for name in owners},
        **{f"h/{name}-plain.sh": f"touch ran-{name}-plain; exit 2\n" for name in owners},
        "h/crlf.sh": "#!/bin/sh\r\ntouch ran-crlf; exit 2 \r\n",
        "h/server-sound.py": f"#!/usr/bin/env python3\n{server.replace('STATE', 'sound')}",
        "h/server-plain.py": f"#!/usr/bin/env python3\n{server.replace('STATE', 'plain')}",
    }
    repo.pull_request({}, head)
    (repo.path / "h/server-plain.py").chmod(0o644)
    report = repo.rerunner("check", "--json").json
    assert new_findings(report) == {
        *(("no-effect", f"h/{name}-plain.sh", True) for name in owners),
        *(("missing-file", f"h/{name}-absent.sh", True) for name in owners[:3]),
        *(("no-effect", target, False) for target in ("h/crlf.sh", "h/server-plain.py", None)),
        ("missing-file", "h/bare-absent", True),
    }
    said = " ".join(each["message"] for each in report["findings"])
    assert "`Bash(touch *)` is written as a permission rule" in said and "`PostToolUs` is not a hook" in said

    start = {"description": "d", "prompt": "p", "subagent_type": "subagent", "run_in_background": False}
    calls = [{"name": "Bash", "input": {"command": "touch ran-call"}}, {"name": "Agent", "input": start}]
    claude(repo, "-p", "/skill", "--mcp-config", ".mcp.json", calls=calls)
    ran = {path.name for path in repo.path.glob("ran-*")}
    assert ran == {"ran-call", *(f"ran-{name}-sound" for name in (*owners, "server"))}


def test_a_new_hook_blocks_when_its_script_is_absent_however_it_is_reached(repo):
    lines = [
        "bash -c '\"$CLAUDE_PROJECT_DIR\"/hooks/nested.sh'",
        'D=$CLAUDE_PROJECT_DIR/hooks; python3 "$D/variable.py"',
        "$HOOKS/from-env",
        'S=$CLAUDE_PROJECT_DIR/hooks/by-uv.py; uv run --script "$S"',
        "node hooks/finds-its-extension",
        "$ELSEWHERE/unknown.sh",
        "go build -o tools/built . && tools/built",
        'if [ -n "$CI" ]; then hooks/maybe; fi',
        "node_modules/.bin/prettier --check .",
        "/usr/local/bin/guard",
    ]
    head = {CLAUDE: settings(*map(hook, lines), env={"HOOKS": "./hooks"})}
    absent = ("nested.sh", "variable.py", "from-env", "by-uv.py")
    assert new_findings(check(repo, {}, head)) == {("missing-file", f"hooks/{name}", True) for name in absent}


def test_a_missing_run_bit_only_warns_or_is_passed_over_where_the_hook_may_cope(repo):
    lines = [
        "[ -x a/asked.sh ] && a/asked.sh",
        "a/quiet.sh || true",
        "b/set.sh",
        "chmod +x b/*.sh",
        "a/new.sh",
    ]
    files = {name: f"echo {name}\n" for name in ("a/asked.sh", "a/quiet.sh", "b/set.sh", "a/cursor.sh")}
    cursor = {".cursor/hooks.json": json.dumps({"hooks": {"stop": [{"command": "a/cursor.sh"}]}})}
    base = {CLAUDE: settings(hook("a/old.sh")), "a/old.sh": "echo old\n"}
    head = {CLAUDE: settings(*map(hook, lines)), "a/old.sh": None, "a/new.sh": "echo old\n"}
    assert new_findings(check(repo, base, head | files | cursor)) == {
        ("no-effect", f"a/{name}.sh", False) for name in ("asked", "quiet", "cursor")
    }


def test_a_guard_that_is_gutted_removed_or_narrowed_is_called_out(repo):
    guard = hook('"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh', "Bash")
    helped = {
        ".claude/hooks/outer.sh": '#!/bin/sh\n. "$(dirname "$0")/lib.sh"\n',
        ".claude/hooks/lib.sh": "exit 2\n",
    }
    outer = hook(".claude/hooks/outer.sh", "Bash")
    old = [hook("gone", "Read"), hook("narrowed", "Edit|Write"), hook("widened", "Glob"), hook("all", "Grep")]
    new = [hook("narrowed", "Edit"), hook("widened", "Glob|Task"), hook("all")]
    head = {".claude/hooks/guard.sh": "#!/bin/sh\nexit 0\n", ".claude/hooks/lib.sh": "true\n"}
    report = check(
        repo,
        {CLAUDE: settings(guard, outer, *old), **GUARD, **helped},
        {CLAUDE: settings(guard, outer, *new), **head},
    )
    assert {text for text in callouts(report).values() if "No longer" in text} == {
        "No longer guards `Read` with `gone`.",
        "No longer guards `Write` with `narrowed`.",
        "No longer has an `exit 2` or a denial in the guard `guard.sh`.",
        "No longer has an `exit 2` or a denial in the guard `outer.sh`.",
    }
    rows = {each["name"]: each for each in report["context"]}
    assert "+exit 0" in rows[".claude/hooks/guard.sh"]["patch"]
    assert rows[".claude/hooks/lib.sh"]["detail"] == "adds: true"


@pytest.mark.parametrize(
    ("body", "more", "is_called_out"),
    [
        ("exit 0\nexit 2\n", {}, True),
        ("# exit 2\ntrue # exit 2 blocks\n", {}, True),
        ("exit 2\n", {"async": True}, True),
        ('if [ -z "$1" ]; then\n  exit 0\nfi\nexit 2 # refuse\n', {}, False),
        ('no() { exit 2; }\n[ "$1" ] && no\nexit 0\n', {}, False),
    ],
)
def test_a_guard_that_can_no_longer_refuse_is_called_out(repo, body, more, is_called_out):
    path = ".claude/hooks/guard.sh"
    head = {path: f"#!/bin/sh\n{body}", CLAUDE: settings(hook(path, "Bash", **more))}
    report = check(repo, {CLAUDE: settings(hook(path, "Bash")), **GUARD}, head)
    assert bool(callouts(report)) == is_called_out


def test_a_plugins_gutted_guard_is_called_out(repo):
    guard, hooks = "kit/hooks/guard.py", settings(hook('python3 "${CLAUDE_PLUGIN_ROOT}/hooks/guard.py"'))
    base = {**PLUGIN, "kit/hooks/hooks.json": hooks, guard: "import sys\nsys.exit(2)\n"}
    (row,) = check(repo, base, {guard: "import sys\nsys.exit(0)\n"})["context"]
    assert (row["name"], row["published"], row["detail"]) == (guard, "kit", "adds: sys.exit(0)")
    assert row["callout"] == "No longer has an `exit 2` or a denial in the guard `guard.py`."


def test_codex_rules_and_roles_are_diffed_and_only_a_relaxed_rule_is_called_out(repo):
    def rules(**decisions):
        return "".join(f'prefix_rule(pattern=["git", "{k}"], decision="{v}")\n' for k, v in decisions.items())

    def files(text, role):
        roles = {".codex/agents/a.toml": f'name = "auditor"\n{role}', ".codex/b.toml": role}
        return {".codex/rules/team.rules": text, **roles}

    config = {".codex/config.toml": '[agents.second]\ndescription = "B"\nconfig_file = "b.toml"\n'}
    base = files(rules(push="forbidden", tag="prompt", gc="prompt"), 'developer_instructions = "One."\n')
    head = files(rules(push="allow", tag="forbidden"), 'developer_instructions = "Two."\n')
    report = check(repo, base | config, head, "--agent", "codex")
    assert callouts(report) == {
        ".codex/rules/team.rules": "Allows `git push`. Drops the `forbidden` rule for `git push`. "
        "Drops the `prompt` rule for `git gc`."
    }
    changed = {each["name"] for each in report["context"] if each["status"] == "changed"}
    assert changed == {".codex/rules/team.rules", "auditor", "second"}


def test_a_style_is_selected_by_its_name_as_the_real_agent_does(repo):
    style, text = ".claude/output-styles/team/terse.md", "Answer in three lines at most, whatever is asked.\n"
    base = {"rerunner.toml": suite(agents=["claude-code"]), CLAUDE: '{"outputStyle": "terse"}', style: text}
    repo.pull_request(base, {style: f"---\nname: Short\n---\n{text}"})
    result = run(
        repo,
        script(repo, {"when": text.strip(), "steps": [{"shell": "touch done"}]}, {"steps": [{"say": "no"}]}),
    )
    assert [each["outcome"] for each in runs(result)] == ["passed", "failed"]
    (finding,) = [each for each in result.json["findings"] if each["check"] == "no-effect"]
    assert not finding["blocking"] and '"outputStyle": "Short"' in finding["fix"]


@pytest.mark.parametrize("name", ["explanatory", "kit:terse", "other"])
def test_a_style_that_resolves_gives_no_finding(repo, name):
    styles = {f".claude/output-styles/{each}.md": f"Be {each}.\n" for each in ("terse", "other")}
    base = {CLAUDE: '{"outputStyle": "terse"}', **styles}
    assert check(repo, base, {CLAUDE: json.dumps({"outputStyle": name})})["findings"] == []
