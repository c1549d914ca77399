import json
import random
import string

from tests.support.in_process import rerunner_in

SETTINGS = ".claude/settings.json"


def review(repo, base, head):
    repo.pull_request(base, head)
    report = rerunner_in(repo, "check", "--agent", "claude-code", "--json").json
    return {row["name"]: row for row in report["context"]}, report


def callouts(rows):
    return {name: row["callout"] for name, row in rows.items() if row["callout"]}


def test_settings_go_key_by_key_and_only_widening_is_called_out(repo):
    base = {
        "model": "sonnet",
        "permissions": {"allow": ["Read", "Edit"], "deny": ["Read(.env)"], "ask": ["Bash(rm *)"]},
        "sandbox": {"enabled": True, "network": {"allowedDomains": ["a.test"]}},
    }
    head = {
        "model": "opus",
        "permissions": {"allow": ["Read", "Bash(curl *)"], "deny": ["Bash(rm *)"]},
        "sandbox": {"enabled": True, "network": {"allowedDomains": ["a.test", "b.test"]}},
        "hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}]},
    }
    servers = {"mcpServers": {"docs": {"command": "npx", "args": ["docs"], "env": {"TOKEN": "${T}"}}}}
    rows, _ = review(
        repo, {SETTINGS: json.dumps(base)}, {SETTINGS: json.dumps(head), ".mcp.json": json.dumps(servers)}
    )
    assert callouts(rows) == {
        "permissions.allow": "Allows `Bash(curl *)`.",
        "permissions.deny": "No longer denies `Read(.env)`.",
        "sandbox.network.allowedDomains": "Lets the sandbox reach `b.test`.",
        "PostToolUse(Edit)": "On `PostToolUse(Edit)`, runs `fmt`.",
        "docs": "Starts the MCP server `docs` with `npx docs`. Gives `docs` `TOKEN`.",
    }
    assert (rows["model"]["detail"], rows["sandbox.enabled"]["status"]) == ("sonnet → opus", "unchanged")
    domains = rows["sandbox.network.allowedDomains"]
    assert (domains["lines_added"], domains["lines_removed"]) == (1, 0)


def test_breaking_the_file_lifts_its_denials(repo):
    text = '{"permissions": {"deny": ["WebFetch"]}}'
    rows, _ = review(repo, {SETTINGS: text}, {SETTINGS: text + ","})
    assert callouts(rows) == {"permissions.deny": "No longer denies `WebFetch`."}


def test_a_new_claude_md_switches_agents_md_off(repo):
    rows, report = review(repo, {"AGENTS.md": "x" * 400}, {"CLAUDE.md": "Hi\n"})
    row = rows["AGENTS.md"]
    assert (row["status"], row["when_head"], row["start_tokens_delta"]) == ("changed", "never", -100)
    assert [(one["check"], one["path"], one["blocking"]) for one in report["findings"]] == [
        ("no-longer-loads", "AGENTS.md", False)
    ]
    assert report["findings"][0]["message"].endswith("CLAUDE.md loads, which switches AGENTS.md off.")


def test_importing_agents_md_keeps_it_on(repo):
    rows, report = review(repo, {"AGENTS.md": "A\n"}, {"CLAUDE.md": "@AGENTS.md\n"})
    assert (rows["AGENTS.md"]["status"], report["findings"]) == ("unchanged", [])


def test_resaving_and_renaming(repo):
    rule = "".join(f"Rule {number}.\n" for number in range(20))
    rows, _ = review(
        repo,
        {"CLAUDE.md": "A\nB\n", ".claude/rules/a.md": rule},
        {"CLAUDE.md": "\ufeffA\r\nB\r\n", ".claude/rules/a.md": None, ".claude/rules/b.md": rule + "More.\n"},
    )
    resaved, moved = rows["CLAUDE.md"], rows[".claude/rules/b.md"]
    assert (resaved["status"], resaved["detail"]) == (
        "unchanged",
        "only its line endings or encoding changed",
    )
    assert (moved["status"], moved["renamed_from"], moved["lines_added"]) == (
        "renamed",
        ".claude/rules/a.md",
        1,
    )


def test_no_piece_of_a_secret_survives_a_cut(repo):
    body = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=93))
    key = "-".join(["sk", "ant", "api03", f"{body}AA"])
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "x " * 60 + key}]}]}}
    _, report = review(
        repo, {"CLAUDE.md": "A\n"}, {"CLAUDE.md": "y " * 230 + key, SETTINGS: json.dumps(hooks)}
    )
    assert body[:12] not in json.dumps(report)
