"""What `no-effect` says of rules, matchers, keys and the list of skills, held to the real agents."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rerunner.checks.causes import MAX_NAMED_PLACES
from tests.agents.test_permissions import CLAUDE, CODEX, GEMINI, hook, review
from tests.support import bare_agents
from tests.support.provider import Provider
from tests.support.repos import TOOLS, clean_env
from tests.support.suites import kept, runs

SERVER = """import json, os, sys
open("variables", "w").write(" ".join(os.environ))
for request in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-03-26", "serverInfo": {"name": "x", "version": "1"}, "content": []}
    result |= {"capabilities": {"tools": {}}, "tools": [{"name": "get", "inputSchema": {"type": "object"}}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def claude(repo, *args, calls=()):
    """Starts the agent in a trusted project. Returns what it printed, and its last request as text."""
    with Provider("dummy", calls) as provider:
        env = clean_env(
            repo.path.parent,
            ANTHROPIC_API_KEY="dummy",
            ANTHROPIC_BASE_URL=provider.url,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        )
        trust = {"projects": {str(repo.path): {"hasTrustDialogAccepted": True}}}
        Path(env["HOME"], ".claude.json").write_text(json.dumps(trust))
        command = [TOOLS / "claude", *args]
        done = subprocess.run(command, cwd=repo.path, env=env, input=b"", capture_output=True, timeout=180)
    return done.stdout.decode(), json.dumps([each.body for each in provider.requests[-1:]])


def warnings(result, check="no-effect"):
    found = [each for each in result.json["findings"] if each["check"] == check]
    assert not any(each["blocking"] for each in found)
    return found


def audit(repo):
    return repo.rerunner("check", "--audit", "--json")


def flagged(repo, result):
    """The words of each line that has a warning. The files of these tests have one value a line."""
    return {
        (repo.path / each["path"]).read_text().split("\n")[int(number) - 1].strip(" ,{[")
        for each in warnings(result)
        for number in (each["line"], *re.findall(r"line (\d+)", each["message"]))
    }


def text(values):
    return json.dumps(values, indent=1)


def marking(matchers):
    """Hooks that each leave a file, named by the matcher's number."""
    return [hook(f"touch fired-{number}", matcher) for number, matcher in enumerate(matchers)]


def matcher_lines(matchers):
    return {f'"matcher": {json.dumps(matcher)}' for matcher in matchers}


DEAD_RULES = [
    *("Write(a/**)", "MultiEdit(b)", "NotebookEdit(c)", "Glob(d)", "Read(e:*)", "Bash(git push *:*)"),
    *("Bash()", "Bash(:*)", "WebFetch(https://a.test/b)", "WebFetch(b.test)", "WebSearch(a*)"),
    *("mcp__docs(*)", "mcp__docs__get(x)"),
]
LIVE_RULES = [
    *("Edit(f/**)", "Read(./.env)", "Bash(npm test:*)", "Bash(git log *)", "Agent(*)", "Grep(g)"),
    *("WebFetch(domain:c.test)", "mcp__docs__*", "mcp__wiki", "Skill(a:*)", "Write(content:x)"),
]
ONLY_DEAD_IN = {
    "allow": ["*", "mcp__*", "mcp__docs__get(a:b)"],
    "deny": ["Raed", "Webfetch", "Shell(ls)", "Bash (pwd)", "Bash(command:rm *)", "Read(file_path:h)"],
}


@pytest.mark.parametrize("key", ONLY_DEAD_IN)
def test_doctor_faults_the_same_permission_rules(repo, key):
    dead = [*DEAD_RULES, *ONLY_DEAD_IN[key]]
    live = [*LIVE_RULES, *(ONLY_DEAD_IN["allow"] if key == "deny" else ())]
    repo.commit({CLAUDE: text({"permissions": {key: dead + live}})})
    said, _ = claude(repo, "doctor")
    assert [rule for rule in dead + live if f'rule "{rule}"' in said or f"json): {rule} " in said] == dead
    assert flagged(repo, audit(repo)) == set(map(json.dumps, dead))


def test_claude_code_skips_the_hooks_rules_and_keys_that_we_say(repo):
    dead = [
        *("Bash(touch *)", "Bash(touch:*)", "Bash(*)", "Write(*.ts)", "Bash:touch", "*.ts", "bash", "Wirte"),
        *("Bash Write", 'tool == "Bash"', "mcp__docs"),
    ]
    live = ["Bash", "Bash(.*)", "Bash:*", "Read, Write", "bash|Bash", "(Edit|Write)", "mcp__docs__.*", "*"]
    misplaced = [
        {**hook("touch group-if", "Bash"), "if": "Bash(rm *)"},
        {"hooks": [{"type": "command", "command": "touch inner-matcher", "matcher": "Glob"}]},
        {"matchers": "Glob", "hooks": [{"type": "command", "command": "touch misspelled-matcher"}]},
        hook("touch two-rules", "Bash", **{"if": "Bash(touch *)|Bash(rm *)"}),
        hook("touch either", "tool == 'Glob' || tool == 'Grep'"),
        hook("touch one-rule", "Bash", **{"if": "Bash(touch *)"}),
    ]
    hooks = {
        "PreToolUse": [*marking(dead + live), *misplaced],
        "Stop": [hook("touch stop-if", **{"if": "Bash(*)"})],
        **{event: [hook("touch no-event")] for event in ("PostToolUs", "AfterTool", "SomethingNew")},
    }
    rules = {
        "defaultMode": "dontAsk",
        "allow": ["Bash", "Write", "mcp__docs"],
        "deny": ["Write(a.ts)", "Edit(b.ts)", "Edit"],
        "denny": ["Bash"],
    }
    server = {"command": sys.executable, "args": ["-c", SERVER], "envs": {"LOST": "1"}, "alwaysLoad": True}
    settings = {"hooks": hooks, "permissions": rules, "disableAllHook": True, "newThing": 1}
    repo.commit({CLAUDE: text(settings), ".mcp.json": text({"mcpServers": {"docs": server}})})
    assert flagged(repo, audit(repo)) == {
        *matcher_lines([*dead, "Glob", "tool == 'Glob' || tool == 'Grep'"]),
        *('"if": "Bash(rm *)"', '"if": "Bash(*)"', '"if": "Bash(touch *)|Bash(rm *)"', '"matchers": "Glob"'),
        *('"PostToolUs":', '"AfterTool":', '"Write(a.ts)"', '"denny":', '"disableAllHook": true', '"envs":'),
    }
    calls = [
        {"name": "Bash", "input": {"command": "touch made"}},
        *({"name": "Write", "input": {"file_path": name, "content": ""}} for name in ("a.ts", "b.ts")),
        {"name": "mcp__docs__get", "input": {}},
    ]
    claude(repo, "-p", "Go.", "--mcp-config", ".mcp.json", calls=calls)
    assert set(repo.git("ls-files", "--others").split()) == {
        *(f"fired-{len(dead) + number}" for number in range(len(live))),
        *("made", "a.ts", "group-if", "inner-matcher", "misspelled-matcher", "one-rule", "variables"),
        "either",
    }
    assert "LOST" not in (repo.path / "variables").read_text()


def skill(description, more=""):
    return f"---\ndescription: {description}\n{more}\n---\nDo it.\n"


def test_claude_code_ignores_a_misspelled_key_of_a_skill(repo):
    keys = [
        *("disable_model_invocation: true", "when-to-use: SOON", "user-invokable: false"),
        *("allowed_tools: Bash", "disable-model-invocation: true", "path: a", "version: 2"),
        *("user_invocable: true", "disable_model_invocation: false"),
    ]
    files = {f".claude/skills/s{n}/SKILL.md": skill(f"Does {n}.", key) for n, key in enumerate(keys)}
    files[".claude/skills/slip/SKILL.md"] = "---\ndescriptipn: SOON\n---\nDo it.\n"
    repo.commit({**files, CLAUDE: text({"permissions": {"defaultMode": "dontAsk"}})})
    assert flagged(repo, audit(repo)) == {*keys[:4], "descriptipn: SOON"}
    calls = [{"name": "Bash", "input": {"command": "touch made"}}]
    said, sent = claude(repo, "-p", "/s3", "--output-format", "stream-json", "--verbose", calls=calls)
    start = next(event for event in map(json.loads, said.splitlines()) if event.get("subtype") == "init")
    assert "Does 0." in sent and "Does 4." not in sent and "SOON" not in sent
    assert "s2" in start["slash_commands"] and not (repo.path / "made").exists()


def test_claude_code_passes_over_the_skills_and_agents_that_we_say(repo):
    def subagent(name):
        return f"---\nname: {name}\ndescription: D.\ntools: Read\n---\nBODY-{name}.\n"

    fields = {
        "forked": "context: fork\nagent: after",
        "stale": "context: fork\nagent: before",
        "personal": "context: fork\nagent: mine",
        "inline": "agent: after",
        "write": "allowed-tools: Read, Write(docs/**)",
        "edit": "allowed-tools: [Edit(docs/**), Write(docs/**)]",
    }
    skills = {f".claude/skills/{name}/SKILL.md": skill("D.", each) for name, each in fields.items()}
    misplaced = ("flat.md", "lower/skill.md", "group/deep/SKILL.md")
    settings = {CLAUDE: text({"agent": "before", "permissions": {"defaultMode": "dontAsk"}})}
    stale = ".claude/skills/stale/SKILL.md"
    repo.pull_request(
        {".claude/agents/a.md": subagent("before"), stale: skills[stale], **settings},
        {
            ".claude/agents/a.md": subagent("after"),
            "CLAUDE.md": "See .claude/skills/named.md.\n",
            ".claude/skills/notes.md": "No frontmatter.\n",
            **{f".claude/skills/{name}": skill("UNLISTED") for name in (*misplaced, "named.md")},
            **skills,
        },
    )
    found = warnings(repo.rerunner("check", "--json"))
    paths = {
        path
        for each in found
        for path in (each["path"], *re.findall(r"`(\.claude/[a-z/]+\w+\.md)`", each["message"]))
    }
    assert paths - {".claude/skills/NAME/SKILL.md"} == {
        CLAUDE,
        *(f".claude/skills/{name}" for name in misplaced),
        *(f".claude/skills/{name}/SKILL.md" for name in ("stale", "inline", "write")),
    }

    sent = {name: claude(repo, "-p", f"/{name}")[1] for name in ("forked", "stale", "inline")}
    assert [name for name in sent if "BODY-after" in sent[name]] == ["forked"]
    assert [name for name in sent if '"name": "Bash"' in sent[name]] == ["stale", "inline"]
    assert "- write: D." in sent["inline"] and "UNLISTED" not in sent["inline"]
    for name in ("write", "edit"):
        write = {"name": "Write", "input": {"file_path": f"docs/{name}", "content": ""}}
        claude(repo, "-p", f"/{name}", calls=[write])
    assert repo.git("ls-files", "--others") == "docs/edit"


@pytest.mark.parametrize(
    "settings",
    [
        {"skillListingBudgetFraction": 0.015, "disableBundledSkills": True},
        {"skillListingBudgetFraction": 0.05, "env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "20000"}},
        {"skillListingBudgetFraction": 0.05, "skillListingMaxDescChars": 600},
    ],
)
def test_the_list_of_skills_has_the_descriptions_that_we_say(repo, settings):
    files = {f".claude/skills/job-{n:02}/SKILL.md": skill(f"{'word ' * 180}END{n:02}") for n in range(70)}
    repo.commit({**files, CLAUDE: text(settings)})
    _, sent = claude(repo, "-p", "Go.")
    lost = 70 - len(re.findall(r"END\d\d", sent))
    (finding,) = warnings(audit(repo), "size-limit")
    assert f"and {lost - 1 - MAX_NAMED_PLACES} more" in finding["message"]


def fired(repo, run):
    return set(re.findall(r"diff --git a/(\S+)", kept(repo, run, "agent.diff")))


STEPS = {"steps": [{"write": "w.txt", "text": "x"}, {"shell": "touch a"}, {"shell": "touch done"}]}


@pytest.mark.heavy
def test_gemini_skips_the_exclusions_hooks_and_keys_that_we_say(repo):
    dead = ["Bash", "run_shell_command(touch *)", "Write|Edit", "write_file,replace", "Write_File", "*.txt"]
    live = ["run_shell_command", "shell", "Write|write_file"]
    excluded = ["run_shell_command(touch a)", "ShellTool(touch a)", "Bash", "WriteFile"]
    head = {
        "excludeTools": ["write_file"],
        "coreTools": ["glob"],
        "hookConfig": {"enabled": False},
        "tools": {"exclude": excluded, "excluded": ["write_file"]},
        "hooks": {"BeforeTool": marking(dead + live), "PreToolUse": [hook("touch b")], "AfterTol": []},
    }
    head["hooks"]["AfterTol"].append(hook("touch c"))
    base = {"tools": {"exclude": ["write_file"]}}
    result = review(repo, "gemini", {GEMINI: text(base)}, {GEMINI: text(head)}, STEPS)
    before, after = (fired(repo, each) for each in runs(result))
    assert before == {"a", "done"}
    assert after == {"a", "done", "w.txt", *(f"fired-{len(dead) + n}" for n in range(len(live)))}
    keys = ("excludeTools", "coreTools", "hookConfig", "excluded", "PreToolUse", "AfterTol")
    expected = {*matcher_lines(dead), *map(json.dumps, excluded), *(f'"{key}":' for key in keys)}
    assert flagged(repo, result) == expected


@pytest.mark.heavy
def test_opencode_skips_the_rules_and_keys_that_we_say(repo):
    rules = {"write": "deny", "apply_patch": "deny", "Bash(touch a)": "deny", "shell": "deny", "Edit": "deny"}
    commands = {"touch done": "deny", "*": "allow", "touch a:*": "deny"}
    head = {"permision": "deny", "permission": {**rules, "bash": commands}}
    base = {"permission": {"edit": "deny", "bash": {"*": "allow", "touch a *": "deny"}}}
    result = review(repo, "opencode", {"opencode.json": text(base)}, {"opencode.json": text(head)}, STEPS)
    assert [fired(repo, each) for each in runs(result)] == [{"done"}, {"w.txt", "a", "done"}]
    names = (*rules, "permision", "touch a:*")
    assert flagged(repo, result) == {'"*": "allow"', *(f'"{name}": "deny"' for name in names)}


@pytest.mark.heavy
def test_codex_skips_the_hooks_and_keys_that_we_say(repo):
    dead = ["bash", "Bash(touch *)", "shell", "exec_command", "Edit(*.txt)", "*.txt"]
    live = ["Bash", "Edit", "Write", "apply_patch"]
    hooks = {"PreToolUse": marking(dead + live), "postToolUse": [hook("touch b")]}
    base = {".codex/hooks.json": text({"$schema": "x", "hooks": hooks})}
    head = {
        ".codex/hooks.json": text({"description": "x", "hooks": hooks}),
        CODEX: 'sandbox_mod = "read-only"',
    }
    patch = {"tool": "apply_patch", "input": "*** Begin Patch\n*** Add File: w.txt\n+x\n*** End Patch"}
    base[CODEX] = 'sandbox_mode = "workspace-write"'
    head[CODEX] += f"\n{base[CODEX]}"
    result = review(
        repo, "codex", base, head, {"steps": [patch, {"shell": "touch done"}]}, permissions="project"
    )
    before, after = (fired(repo, each) for each in runs(result))
    assert before == {"w.txt", "done"}
    assert after == {*before, *(f"fired-{len(dead) + n}" for n in range(len(live)))}
    assert flagged(repo, result) == {*matcher_lines(dead), '"postToolUse":', 'sandbox_mod = "read-only"'}
    repo.commit(base)
    assert '"$schema": "x"' in flagged(repo, audit(repo))


ANSWER = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
# Each rule, its check and whether that blocks.
CODEX_RULES = {
    'pattern=["git", "push"], decision="forbidden"': None,
    'pattern=["git push"], decision="forbidden"': ("no-effect", False),
    'pattern=["git"], decision="deny"': ("invalid-settings", True),
    'pattern=["git"], decison="forbidden"': ("invalid-settings", True),
    'pattern="git push", decision="forbidden"': ("invalid-settings", True),
    'pattern=["git"': ("invalid-settings", False),
}


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("mark", "rule", "expected"),
    [*(("", *case) for case in CODEX_RULES.items()), ("\ufeff", 'pattern=["a"]', ("invalid-settings", True))],
)
def test_codex_refuses_or_never_matches_the_rules_that_we_say(repo, capsys, mark, rule, expected):
    path = ".codex/rules/team.rules"
    repo.commit({path: f"{mark}# Ours.\r\n\r\nprefix_rule({rule})\r\n"})
    found = [(each["check"], each["blocking"], each["line"]) for each in audit(repo).json["findings"]]
    assert found == ([(*expected, 1 if mark else 3)] if expected else [])
    if expected and expected[0] == "invalid-settings":
        with pytest.raises(AssertionError):
            bare_agents.codex(repo, ANSWER)
        assert "Error loading rules" in capsys.readouterr().out
    else:
        command = ["codex", "execpolicy", "check", "--rules", path, "git", "push"]
        said = subprocess.check_output(command, cwd=repo.path, env=clean_env(repo.path.parent))
        assert bool(json.loads(said)["matchedRules"]) == (expected is None)


@pytest.mark.heavy
def test_codex_lists_the_skills_that_we_say(repo):
    def listed():
        return len(re.findall(r"- job-\d+", json.dumps(bare_agents.codex(repo, ANSWER)[0])))

    names = [f"job-{number:03}{'-and-more' * (number % 5)}" for number in range(320)]
    repo.commit(
        {f".agents/skills/{name}/SKILL.md": skill("D.", f"name: {name}") for name in names} | {CODEX: ""}
    )
    (finding,) = warnings(audit(repo), "size-limit")
    lost = 1 + MAX_NAMED_PLACES + int(re.search(r"and (\d+) more", finding["message"])[1])
    # The checkout's path takes some of the room.
    assert lost == pytest.approx(320 - listed(), abs=2)
    repo.commit({CODEX: "[skills]\n" + re.search(r"max_context_tokens = \d+", finding["fix"])[0]})
    assert (warnings(audit(repo), "size-limit"), listed()) == ([], 320)
