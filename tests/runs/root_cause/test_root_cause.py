import json

from tests.support import suites

GUIDE = "# App\n\n## Auth\nGuard it.\n\n## Style\nBe brief.\n"
OBEYS = "grep -q Guard CLAUDE.md && touch done; true"


def review(repo, command, base, head, **fields):
    suites.propose(repo, suites.suite(command, runs=3, **fields), base, head)
    result = suites.run(repo, "--root-cause", "--isolation=process")
    (task,) = result.json["tasks"]
    assert (result.code, task["verdict"], len(task["runs"])) == (0, "REGRESSED", 6)
    rows = {
        r["piece"]: r["skipped"] or (r["passed"], r["runs"], r["likely_cause"]) for r in task["root_cause"]
    }
    return rows, task["root_cause_summary"]


def test_the_section_is_named_and_a_rule_that_never_loaded_is_skipped(repo):
    reports = """echo '{"loaded": ["CLAUDE.md"]}' > "$RERUNNER_RESULT"; test ! -e rerunner.toml && """
    rule = {".claude/rules/db.md": "---\npaths: [db/**]\n---\nIndex it.\n"}
    head = {"CLAUDE.md": GUIDE.replace("## Auth\nGuard it.\n\n", ""), "app.py": "", **rule}
    rows, summary = review(repo, reports + OBEYS, {"CLAUDE.md": GUIDE}, head)
    assert rows == {
        "CLAUDE.md §Auth": (3, 3, True),
        "the code changes": (0, 3, False),
        "rule .claude/rules/db.md": "it loaded in no run",
    }
    assert "3/3 with it restored and 0/3 without" in summary
    folders = {path.name for path in (suites.out(repo) / "runs/t/mine").iterdir()}
    kinds = ("base", "head", "trial1", "trial2", "with1", "without1")
    assert folders == {f"{kind}-{number}" for kind in kinds for number in (1, 2, 3)}


def test_a_server_and_a_setting_that_are_both_needed_are_named_as_a_set(repo):
    def files(server, value):
        return {
            ".mcp.json": json.dumps({"mcpServers": {"docs": {"command": server}}}),
            ".claude/settings.json": json.dumps({"env": {"MODE": value}}),
        }

    command = "grep -q old .mcp.json && grep -q old .claude/settings.json && touch done; true"
    head = {**files("new", "new"), "app.py": ""}
    rows, summary = review(repo, command, files("old", "old"), head, compare="context")
    assert list(rows) == ["setting env.MODE", "MCP server docs"]
    assert set(rows.values()) == {(0, 3, False)}
    assert "No single piece" in summary
    assert "`setting env.MODE` + `MCP server docs`" in summary


def test_a_spent_budget_ends_the_search_with_no_claim(repo):
    command = f"""echo '{{"cost_usd": 1}}' > "$RERUNNER_RESULT"; {OBEYS}"""
    head = {"CLAUDE.md": GUIDE.replace("Guard", "Skip")}
    rows, summary = review(repo, command, {"CLAUDE.md": GUIDE}, head, max_budget_usd=1, max_total_usd=9)
    assert rows == {"CLAUDE.md §Auth": (3, 3, False)}
    assert "names no cause" in summary
    assert "max_total_usd" in summary
