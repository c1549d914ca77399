import json

import pytest

from tests.support.in_process import rerunner_in

SETTINGS, MCP = ".claude/settings.json", ".mcp.json"
BASE = {SETTINGS: '{"model": "sonnet"}', MCP: '{"mcpServers": {}}'}


def check(repo, head, base=BASE):
    repo.pull_request(base, head)
    result = rerunner_in(repo, "check", "--json")
    return result.code, [one for one in result.json["findings"] if one["check"] == "invalid-settings"]


@pytest.mark.parametrize(
    ("path", "text", "place", "words"),
    [
        (SETTINGS, '\ufeff{\r\n "env": {"A": "1",\r\n}}', (2, 18), "a trailing comma"),
        (SETTINGS, '{\n  // why\n  "model": "x"}', (2, 3), "a comment"),
        (SETTINGS, '{"a": "NaN", "b": NaN}', (1, 19), "`NaN`"),
        (SETTINGS, '{"allow": 1, "permissions":\n {"allow": "Bash"}}', (2, 3), "ignores the whole file"),
        (SETTINGS, '{"hooks": {"Stop": [\n{"hooks": [{"type": "command"}]}]}}', (2, 12), "skips this hook"),
        (SETTINGS, "[]", (1, 1), "cannot be a list"),
        pytest.param(SETTINGS, "[" * 100_000, (1, 100_001), "ends too soon", id="deep"),
        (MCP, '{"mcpServers": {\n"docs": {"type": "stdio"}}}', (2, 1), "skips this server"),
        (MCP, '{"mcpServers": {}}'.encode("utf-16"), (1, 1), "not UTF-8"),
    ],
)
def test_blocks_with_the_place_and_the_effect(repo, path, text, place, words):
    code, findings = check(repo, {path: text})
    (finding,) = (finding for finding in findings if finding["blocking"])
    assert (code, finding["path"], (finding["line"], finding["column"])) == (1, path, place)
    assert words in finding["message"]


def test_what_is_not_certain_only_warns(repo):
    text = '{"newThing": 1, "env": {"A": "1", "A": "2"}}'
    code, findings = check(repo, {SETTINGS: text, MCP: '{"docs": {"command": "x"}}'})
    assert code == 0
    assert [finding["message"].split("`")[1] for finding in findings] == ["env.A", "mcpServers"]


def test_empty_files_are_silent(repo):
    assert check(repo, {SETTINGS: "", MCP: "{}"}) == (0, [])


def test_an_old_fault_stays_old_when_it_moves_and_hides_no_new_one(repo):
    def hooks(*entries):
        return {SETTINGS: json.dumps({"hooks": {"Stop": [{"hooks": list(entries)}]}}, indent=1)}

    old, new = {"type": "command", "cmd": "a"}, {"type": "command", "cmd": "b"}
    _, findings = check(repo, hooks(new, old), base=hooks(old))
    assert [(finding["line"], finding["new"]) for finding in findings] == [(6, True), (10, False)]


def test_too_many_values_are_refused(repo):
    repo.pull_request(BASE, {SETTINGS: json.dumps({"x": [0] * 30_000})})
    result = rerunner_in(repo, "check")
    assert result.code == 2
    assert "over 20,000 values" in result.err


def test_a_command_that_loses_its_frontmatter_still_runs_and_only_warns(repo):
    text = '\n---\ndescription: Ships\npaths: ["src/**"]\n---\nTag it.\n'
    _, findings = check(repo, {".claude/commands/ship.md": text, ".claude/rules/ship.md": text})
    assert {finding["path"]: finding["blocking"] for finding in findings} == {
        ".claude/commands/ship.md": False,
        ".claude/rules/ship.md": True,
    }


def test_an_eval_file_that_was_broken_does_not_hide_one_that_the_change_breaks(repo):
    skills = {f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: D.\n---\n" for name in "ab"}
    evals = {"skills/a/evals/evals.json": "{", "rerunner.toml": 'evals = ["skills/*/evals/evals.json"]\n'}
    repo.pull_request(skills | evals, {"skills/b/evals/evals.json": "{"})
    (finding,) = repo.rerunner("check", "--json").json["findings"]
    assert (finding["path"], finding["new"], finding["blocking"]) == ("skills/b/evals/evals.json", True, True)
    repo.commit({"skills/a/evals/evals.json": None})
    (moved,) = repo.rerunner("check", "--json").json["findings"]
    assert (moved["path"], moved["new"]) == ("skills/b/evals/evals.json", False)
