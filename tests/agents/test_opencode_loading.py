"""The loader against what the real OpenCode was seen to send, and the checks in its terms."""

import json

import pytest

from rerunner.agents.opencode import loading
from rerunner.repo.repository import Repository
from tests.agents.measured import cases, inside, lay_out


@cases("opencode/*.json")
def test_agrees_with_the_real_agent(repo, case):
    seen = case["observed"]
    _, cwd = lay_out(repo, case)
    with Repository.open(repo.path) as repository:
        tree = repository.working_tree(ignored=True)
        start, touched = loading.load(tree, cwd), loading.load(tree, cwd, case["touch"])

    def names(when, kind):
        return sorted(item.name for item in start.items if (item.when, item.kind) == (when, kind))

    arrange = sorted if case.get("unordered") else list
    assert arrange(start.loaded) == arrange(inside(seen["at_start"]))
    assert list(touched.loaded[len(start.loaded) :]) == seen["on_touch"]
    assert names("use", "skill") == seen["skills_listed"]
    # Only running it shows that a server's program is missing.
    assert [name for name in names("start", "mcp_server") if name != "gone"] == seen["mcp_servers"]
    assert any(problem.certain for problem in start.problems) == bool(seen["exit_code"])


def config(*entries):
    return {"opencode.json": json.dumps({"instructions": entries}, indent=1)}


def findings(repo, check):
    return [each for each in repo.rerunner("check", "--json").json["findings"] if each["check"] == check]


@pytest.mark.parametrize(("entry", "mended"), [("docs/a.md", "guide/a.md"), ("docs/*.md", "guide/*.md")])
def test_an_entry_that_lost_its_file_blocks_with_the_new_name(repo, entry, mended):
    repo.pull_request(
        {**config(entry), "docs/a.md": "Be brief.\n"}, {"docs/a.md": None, "guide/a.md": "Be brief.\n"}
    )
    (found,) = findings(repo, "broken-import")
    assert (found["blocking"], found["line"], found["renamed_to"]) == (True, 3, mended)


def test_of_new_entries_only_a_plain_missing_file_blocks(repo):
    fine = ("local.md", "https://example.invalid/a.md", "~/mine.md", "../next-door.md", "NOTES.md")
    files = {".gitignore": "local.md\n", "docs/a.md": "a\n", "app/NOTES.md": "b\n"}
    repo.pull_request({**config(), **files}, config("gone.md", "rules/*.md", "docs", *fine))
    blocking = {each["target"]: each["blocking"] for each in findings(repo, "broken-import")}
    assert blocking == {"gone.md": True, "rules/*.md": False, "docs": False}


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ('\ufeff{\r\n // why\r\n "instructions": [], "new": 1,\r\n}', False),
        ('{"share": "{env:SHARE}", "username": "{file:~/name}"}', False),
        ('{"server": {"port": {env:PORT}}}', False),
        ('{"mcp": {"docs": {"command": ["x"]}}}', True),
        ('{"permission": {"bash": "never"}}', True),
        ('{"agent": {"a": {"color": "blue"}}}', True),
    ],
)
def test_only_a_config_that_stops_the_agent_blocks(repo, text, blocks):
    repo.pull_request(config(), {"opencode.json": text})
    assert any(each["blocking"] for each in findings(repo, "invalid-settings")) == blocks
