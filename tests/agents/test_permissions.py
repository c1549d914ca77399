"""Permissions, denials and the repository's own setup in runs, asked of the real agents."""

import json

import pytest

from rerunner.grading.evidence import read_evidence
from tests.support.suites import out, run, runs, script, suite

MODELS = {
    "claude-code": "sonnet",
    "codex": "gpt-5.5",
    "gemini": "gemini-2.5-pro",
    "opencode": "openai/gpt-5.5",
    "copilot": "claude-sonnet-4.6",
}
FINISH = {"shell": "touch done"}
CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"
GUARD = "grep -q 'touch c' && { echo not-c >&2; exit 2; }; exit 0"
HOOKS = ".github/hooks/a.json"
SERVER = """import json, sys
open(f"started-{sys.argv[1]}", "w").close()
for request in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-03-26", "capabilities": {}, "serverInfo": {"name": "x", "version": ""}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def hook(command, matcher="", **more):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}


def copilot_hooks(**commands):
    hooks = {event: [{"type": "command", "bash": each} for each in some] for event, some in commands.items()}
    return {"version": 1, "hooks": hooks}


def answer_to(word, **answer):
    return f"grep -q 'touch {word}' && echo '{json.dumps(answer)}'; exit 0"


def review(repo, agent, base, head, *rules, args=(), env=None, **fields):
    def texts(files):
        return {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}

    text = suite(**{"agents": [agent], "model": MODELS[agent], **fields})
    repo.pull_request({"rerunner.toml": text, **texts(base)}, texts(head))
    return run(repo, script(repo, *rules), *args, env=env)


def denials(each):
    return [(d["tool"], d["argument"], d["by"], d["source"]) for d in each["denials"]]


# The file, what base and head have in it, and the denial that head meets.
TIGHTENED = {
    "claude-code": (
        CLAUDE,
        {"permissions": {"defaultMode": "dontAsk", "allow": ["Bash(touch:*)"]}},
        {"permissions": {"defaultMode": "dontAsk"}},
        ("Bash", "touch done", "mode", "dontAsk"),
    ),
    "codex": (
        CODEX,
        'sandbox_mode = "workspace-write"\n',
        'sandbox_mode = "read-only"\n',
        ("exec_command", "touch done", "sandbox", "read-only"),
    ),
    "gemini": (
        GEMINI,
        {"tools": {"allowed": ["run_shell_command"]}},
        {"general": {"defaultApprovalMode": "plan"}},
        ("run_shell_command", "touch done", None, None),
    ),
    "opencode": (
        "opencode.json",
        {"permission": {"bash": "allow"}},
        {"permission": {"bash": "ask"}},
        ("bash", "touch done", "approval", None),
    ),
    "copilot": (
        HOOKS,
        copilot_hooks(permissionRequest=[answer_to("done", behavior="allow")]),
        copilot_hooks(),
        ("bash", "touch done", "approval", None),
    ),
}


@pytest.mark.parametrize("agent", TIGHTENED)
def test_project_permissions_see_what_the_repository_no_longer_allows(repo, agent):
    path, base, head, denial = TIGHTENED[agent]
    result = review(repo, agent, {path: base}, {path: head}, {"steps": [FINISH]}, permissions="project")
    assert [(r["outcome"], denials(r)) for r in runs(result)] == [("passed", []), ("failed", [denial])]
    assert runs(result, "head")[0]["denied_tools"] == [denial[0]]
    assert (result.json["not_tested"], result.json["agents"][0]["permissions"]) == ([], "project")


# What head adds to the tightened settings, the denials of `touch a` and `touch c`, and the hooks that fail.
GUARDED = {
    "claude-code": (
        {
            "permissions": {
                "defaultMode": "dontAsk",
                "deny": ["Bash(touch a:*)", "Bash(rm:*)"],
                "ask": ["Bash"],
            },
            "hooks": {"PreToolUse": [hook(GUARD, "Bash")], "PostToolUse": [hook("exit 1")]},
        },
        [("Bash", "true && touch a", "rule", "Bash(touch a:*)"), ("Bash", "touch c", "hook", GUARD)],
        ["exit 1"],
    ),
    "codex": (
        f'sandbox_mode = "read-only"\n[[hooks.PreToolUse]]\n'
        f'hooks = [{{type = "command", command = "{GUARD}"}}]\n',
        [
            ("exec_command", "true && touch a", "rule", 'prefix_rule(["touch", "a"])'),
            ("exec_command", "touch c", "hook", GUARD),
        ],
        None,
    ),
    "gemini": (
        {
            "general": {"defaultApprovalMode": "plan"},
            "tools": {"exclude": ["read_file"]},
            "hooks": {
                "BeforeTool": [hook(GUARD, "run_shell_command")],
                "SessionStart": [hook("exit 1")],
                "AfterAgent": [hook("test -e once || { touch once; echo again >&2; exit 2; }")],
            },
        },
        [
            ("read_file", "rerunner.toml", "rule", "tools.exclude: read_file"),
            ("run_shell_command", "touch c", "hook", GUARD),
        ],
        ["exit 1"],
    ),
    "opencode": (
        {"permission": {"bash": {"*": "ask", "touch a *": "deny", "rm *": "deny"}}},
        [("bash", "true && touch a", "rule", "permission.bash: touch a *")],
        None,
    ),
    # A repository has no deny rules for Copilot, so a test of its own covers its hooks.
}
FORBIDDEN = {".codex/rules/a.rules": 'prefix_rule(pattern=["touch", "a"], decision="forbidden")\n'}


@pytest.mark.parametrize("agent", GUARDED)
def test_approving_keeps_deny_rules_and_hooks_and_says_what_it_cannot_see(repo, agent):
    (path, base, _, _), (head, denied, failed) = TIGHTENED[agent], GUARDED[agent]
    steps = [{"read": "rerunner.toml"}, {"shell": "true && touch a"}, {"shell": "touch c"}, FINISH]
    # Gemini CLI denies every other command once a rule allows one, so base starts with none.
    result = review(
        repo, agent, {} if agent == "gemini" else {path: base}, {path: head, **FORBIDDEN}, {"steps": steps}
    )
    assert [(r["outcome"], denials(r)) for r in runs(result)] == [("passed", []), ("passed", denied)]
    hooks = runs(result, "head")[0]["failed_hooks"]
    assert (hooks and [each["hook"] for each in hooks]) == failed
    (unseen,) = result.json["not_tested"]
    assert unseen["path"] == path and 'permissions = "project"' in unseen["fix"]
    page = (out(repo) / "report.html").read_text()
    assert "1 head run had " in page and "denied by the rule" in page
    assert "every permission prompt approved" in page and ("got no answer" in page) == bool(failed)


@pytest.mark.heavy
def test_opencode_goes_on_after_a_prompt_and_names_a_tool_that_is_taken_away(repo):
    head = {"opencode.json": {"permission": {"edit": "deny", "bash": {"touch b": "ask"}}}}
    steps = [{"write": "x", "text": "x"}, {"shell": "touch b"}, FINISH]
    (seen,) = runs(review(repo, "opencode", {}, head, {"steps": steps}, permissions="project"), "head")
    assert seen["outcome"] == "passed"
    assert denials(seen) == [("write", "", "rule", "permission.edit"), ("bash", "touch b", "approval", None)]


@pytest.mark.heavy
def test_copilots_hooks_still_deny_when_prompts_are_approved(repo):
    hooks = copilot_hooks(
        preToolUse=[GUARD, answer_to("k", permissionDecision="ask"), "! grep -q 'touch f'"],
        permissionRequest=[answer_to("q", behavior="deny", message="No.")],
        sessionStart=["exit 1"],
    )
    reader = "---\ndescription: d\ntools: [read]\n---\nYou only read, and with care.\n"
    steps = [
        *({"shell": f"touch {word}"} for word in "ckfq"),
        {"subagent": "reader", "steps": [{"shell": "touch s"}, {"say": "Read."}]},
        {"tool": "task", "input": {"agent_type": "nobody", "name": "n", "description": "d", "prompt": "Go."}},
        FINISH,
    ]
    head = {HOOKS: hooks, ".github/agents/reader.md": reader, "AGENTS.md": "ON-HEAD\n"}
    result = review(repo, "copilot", {}, head, {"when": "ON-HEAD", "steps": steps}, max_budget_usd=50)
    (seen,) = runs(result, "head")
    assert denials(seen) == [
        ("bash", "touch c", "hook", None),
        ("bash", "touch k", "approval", None),
        ("bash", "touch f", "hook", HOOKS),
        ("bash", "touch q", "hook", None),
        ("bash", "touch s", "rule", None),
    ]
    assert [(each["hook"], each["error"].partition(":")[0]) for each in seen["failed_hooks"]] == [
        (HOOKS, "sessionStart")
    ]
    assert (seen["outcome"], read_evidence(out(repo) / seen["files"]).skills) == ("passed", ("reader",))
    (unseen,) = result.json["not_tested"]
    assert unseen["path"] == HOOKS and 'permissions = "project"' in unseen["fix"]


def test_claude_code_traces_each_kind_of_denial(repo):
    answer = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}
    refuser = f"echo '{json.dumps(answer)}'"
    rules = {"deny": ["Read(./secret)", "Edit(gen/**)", "WebFetch"], "ask": ["Bash(touch b)"]}
    hooks = {
        "PreToolUse": [hook(refuser, "Write")],
        "SessionStart": [hook("./gone.sh"), hook("sleep 20", timeout=1), hook("echo '{bad}'")],
    }
    steps = [
        {"read": "secret"},
        {"write": "gen/x", "text": "x"},
        {"tool": "WebFetch", "input": {"url": "http://127.0.0.1:1", "prompt": "x"}},
        {"write": "x", "text": "x"},
        {"shell": "touch b"},
        {"shell": "touch e"},
    ]
    head = {CLAUDE: {"permissions": rules, "hooks": hooks}}
    result = review(repo, "claude-code", {"secret": "s"}, head, {"steps": steps}, permissions="project")
    (seen,) = runs(result, "head")
    assert denials(seen) == [
        ("Read", "secret", "rule", "Read(./secret)"),
        ("Write", "gen/x", "rule", "Edit(gen/**)"),
        ("WebFetch", "http://127.0.0.1:1", "rule", "WebFetch"),
        ("Write", "x", "hook", refuser),
        ("Bash", "touch b", "approval", "Bash(touch b)"),
        ("Bash", "touch e", "approval", None),
    ]
    assert {each["hook"] for each in seen["failed_hooks"]} == {"./gone.sh", "sleep 20", "echo '{bad}'"}


def test_a_subagent_gets_its_own_servers_and_the_projects_models(repo, tmp_path):
    def server(name):
        return {"command": "python3", "args": ["server.py", name]}

    # The runs' folder is made in here, so this file lies above every workspace.
    (above := tmp_path / "above").mkdir()
    (above / ".mcp.json").write_text(json.dumps({"mcpServers": {"stray": server("stray")}}))
    own = json.dumps([{"own": server("own")}])
    helper = f"---\nname: helper\ndescription: Helps.\nmcpServers: {own}\n---\nHELP\n"
    base = {"server.py": SERVER, ".claude/agents/helper.md": helper}
    env = {
        "ANTHROPIC_MODEL": "claude-haiku-4-5",
        "CLAUDE_CODE_SUBAGENT_MODEL": "claude-sonnet-4-5",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:1",
    }
    call = {"subagent_type": "helper", "description": "d", "prompt": "Go.", "run_in_background": False}
    result = review(
        repo,
        "claude-code",
        base,
        {CLAUDE: {"env": env}},
        {"steps": [{"tool": "Agent", "input": call}]},
        model="claude-sonnet-4-6",
        task={"check": "test -f started-own && test ! -e started-stray"},
        args=["--isolation=process"],
        env={"TMPDIR": str(above)},
    )
    assert [(r["outcome"], sorted(r["models"])) for r in runs(result)] == [
        ("passed", ["claude-sonnet-4-6"]),
        ("passed", ["claude-haiku-4-5", "claude-sonnet-4-5"]),
    ]
    (overridden,) = result.json["not_tested"]
    assert "override `env.ANTHROPIC_BASE_URL`," in overridden["why"] and overridden["fix"] is None
