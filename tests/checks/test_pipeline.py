import json

import pytest

from rerunner.checks.pipeline import review_context
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from rerunner.suite.records import CustomAgent, Suite

HOOK = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/bin/fmt.sh --all'}
SETTINGS = {"model": "sonnet", "hooks": {"Stop": [{"hooks": [HOOK]}]}}
RULE = '---\npaths: ["src/**"]\n---\nReturn JSON.\n'
BASE = {
    "CLAUDE.md": "Run `scripts/seed.sh`.\n\n@docs/a.md\n",
    "docs/a.md": "One\nTwo\n",
    ".claude/settings.json": json.dumps(SETTINGS),
    ".claude/rules/api.md": RULE,
    ".mcp.json": json.dumps({"mcpServers": {"docs": {"command": "node", "args": ["./bin/docs.js"]}}}),
    **{path: path for path in ("scripts/seed.sh", "bin/fmt.sh", "bin/docs.js", "src/x.ts", "src/y.ts")},
}


def run_checks(repo, head, suite=None, base=BASE):
    repo.pull_request(base, head)
    with Repository.open(repo.path) as repository:
        return review_context(find_sides(repository, None, "HEAD"), suite, ())


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ({"src/x.ts": "new"}, "skip"),
        ({"src/x.ts": None}, "skip"),
        ({"scripts/seed.sh": "new"}, "skip"),
        ({"scripts/seed.sh": None}, "checks"),
        ({"docs/a.md": "new"}, "runs"),
        ({"bin/fmt.sh": "new"}, "runs"),
        ({"bin/docs.js": "new"}, "runs"),
        ({".claude/notes.txt": "new"}, "runs"),
        ({"rerunner.toml": "runs = 2"}, "runs"),
        ({"prompts/a.txt": "new"}, "runs"),
        ({"vendor/CLAUDE.md": "new"}, "skip"),
    ],
)
def test_what_a_change_calls_for(repo, head, expected):
    result = run_checks(
        repo, head, Suite("rerunner.toml", paths=("prompts/**",), ignore_paths=("vendor/**",))
    )
    assert ("skip" if result.skipped else "runs" if result.calls_for_runs else "checks") == expected


def test_diff_rows(repo):
    head = {
        "docs/a.md": "One\nThree\nFour\n",
        ".claude/settings.json": json.dumps({**SETTINGS, "model": "opus"}, indent=4),
        ".claude/rules/api.md": None,
        ".claude/rules/http.md": RULE,
        ".claude/skills/release/SKILL.md": "---\ndescription: Ships.\n---\nTag it.\n",
    }
    rows = {row.name: row for row in run_checks(repo, head).changes}
    assert {name: row.status for name, row in rows.items()} == {
        "CLAUDE.md": "unchanged",
        "docs/a.md": "changed",
        ".claude/rules/http.md": "renamed",
        "release": "added",
        "docs": "unchanged",
        "model": "changed",
        "Stop": "unchanged",
        "bin/fmt.sh": "unchanged",
    }
    edited = rows["docs/a.md"]
    assert (edited.lines_added, edited.lines_removed, edited.start_tokens_delta) == (2, 1, 2)
    assert rows["model"].detail == "sonnet → opus"


def test_a_custom_agent_loads_like_another(repo):
    suite = Suite(
        "rerunner.toml", agents=("mine",), custom_agents={"mine": CustomAgent("true", "claude-code")}
    )
    result = run_checks(repo, {"docs/a.md": "new"}, suite)
    assert result.contexts["mine"].head.loaded == ("CLAUDE.md", "docs/a.md")
    assert {row.agent for row in result.changes} == {"mine"}
