import json

from tests.support.in_process import rerunner_in
from tests.support.keys import anthropic_key, noise, private_key


def test_keys_block_and_appear_in_no_output(repo):
    added, removed, in_settings = (anthropic_key(seed) for seed in (1, 2, 3))
    server = {"type": "http", "url": "https://docs.invalid", "headers": {"Authorization": "Basic opensesame"}}
    repo.pull_request(
        {"CLAUDE.md": f"@docs/a.md\n{removed}\n", "docs/a.md": "One\n"},
        {
            "CLAUDE.md": f"@docs/a.md\nAPI_KEY={noise(32, seed=4)}\n",
            "docs/a.md": f"One\nThe key is {added}\n{private_key()}",
            ".claude/settings.json": json.dumps({"env": {"CLAUDE": in_settings, "DB_PASSWORD": "hunter2"}}),
            ".mcp.json": json.dumps({"mcpServers": {"docs": server}}),
        },
    )
    result = rerunner_in(repo, "check", "--json")
    found = [f for f in result.json["findings"] if f["check"] == "likely-secret"]
    assert [(f["path"], f["line"], f["blocking"]) for f in found] == [
        (".claude/settings.json", 1, True),
        ("docs/a.md", 2, True),
        ("docs/a.md", 4, True),
        ("CLAUDE.md", 2, False),
    ]
    assert (found[1]["excerpt"], found[1]["column"]) == ("The key is [masked]", 12)
    shown = result.out + rerunner_in(repo, "check").out + rerunner_in(repo, "context").out
    secrets = [added, removed, in_settings, noise(32, seed=4), *private_key().splitlines()[1:-1]]
    assert not [secret for secret in (*secrets, "hunter2", "opensesame") if secret[-12:] in shown]


def test_a_replaced_key_is_new_and_a_moved_one_is_not(repo):
    one, two, three = (anthropic_key(seed) for seed in (1, 2, 3))
    repo.pull_request({"AGENTS.md": f"{one}\n{two}\n"}, {"AGENTS.md": f"{three}\n\nUse {one}\n"})
    findings = rerunner_in(repo, "check", "--json").json["findings"]
    assert [(f["line"], f["new"], f["blocking"]) for f in findings] == [(1, True, True), (3, False, False)]
