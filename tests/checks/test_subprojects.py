"""Projects whose settings live in a subdirectory."""

import json

import pytest

from tests.support.suites import propose, run, script, suite

SETTINGS, BROKEN = "app/.claude/settings.json", '{"env": {},}'
DENY = json.dumps({"permissions": {"deny": ["Read(.env)"]}})


def hook(command):
    return json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}})


def check(repo, *args, cwd="."):
    return repo.rerunner("check", "--json", *args, cwd=cwd).json


def found(report):
    return {(each["path"], each["blocking"]) for each in report["findings"]}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (".claude/settings.json", DENY, BROKEN),
        (".mcp.json", '{"mcpServers": {}}', "{"),
        (".codex/config.toml", 'model = "a"\n', "model = \n"),
        (".gemini/settings.json", "{}", "{"),
        ("opencode.json", "{}", "{"),
    ],
)
def test_settings_that_break_block_once_from_anywhere(repo, name, good, bad):
    repo.pull_request({f"app/{name}": good}, {f"app/{name}": bad})
    report = check(repo)
    assert found(report) == {(f"app/{name}", True)} and len(report["findings"]) == 1
    assert check(repo, cwd="app") == report


def test_a_wider_permission_is_called_out_and_costs_the_root_nothing(repo):
    allow = json.dumps({"permissions": {"allow": ["Bash(*)"]}})
    command = "---\ndescription: Ships a release.\n---\nTag it.\n"
    repo.pull_request({SETTINGS: DENY}, {SETTINGS: allow, "app/.claude/commands/ship.md": command})
    rows = check(repo)["context"]
    assert {row["callout"] for row in rows} == {"Allows `Bash(*)`.", "No longer denies `Read(.env)`.", None}
    assert all("for a start in `app`" in row["detail"] and not row["start_tokens_delta"] for row in rows)


@pytest.mark.parametrize(("written", "script"), [("guard.sh", "app/guard.sh"), ("../guard.sh", "guard.sh")])
def test_a_hook_script_is_found_from_the_projects_folder(repo, written, script):
    base = {SETTINGS: hook(f'sh "$CLAUDE_PROJECT_DIR/{written}"'), script: "exit 2\n"}
    repo.pull_request(base, {"app/main.py": "pass\n"})
    assert check(repo)["outcome"] == "skipped" and check(repo, "--audit")["findings"] == []
    repo.commit({script: None})
    assert found(check(repo)) == {(SETTINGS, True)}


def test_an_old_fault_stays_old_when_its_project_moves(repo):
    names = (".claude/settings.json", "CLAUDE.md")
    files = dict(zip(names, (BROKEN, "Keep changes small.\n"), strict=True))
    repo.pull_request(
        files, {**dict.fromkeys(names), **{f"app/{name}": text for name, text in files.items()}}
    )
    assert found(check(repo)) == {(SETTINGS, False)}


def test_samples_are_left_alone_unless_a_task_starts_there(repo):
    folders = (
        *("tests/broken", "src/__fixtures__/a", "pkg/testdata", "examples/basic", "templates/node"),
        *("create-app/template-react", "src/testFixtures", "{{cookiecutter.name}}", "skills/setup/assets"),
    )
    files = {".claude/settings.json": BROKEN, ".mcp.json": "{", "opencode.json": "{", "package.json": "{}"}
    head = {f"{folder}/{name}": text for folder in folders for name, text in files.items()}
    skill = "---\nname: setup\ndescription: Sets a project up.\n---\nCopy the assets.\n"
    repo.pull_request({"CLAUDE.md": "Text\n", "skills/setup/SKILL.md": skill}, head)
    assert check(repo)["findings"] == check(repo, "--audit")["findings"] == []

    repo.commit(
        {"rerunner.toml": '[[task]]\nid = "a"\nprompt = "Go."\ncheck = "true"\ncwd = "examples/basic"\n'}
    )
    assert ("examples/basic/.claude/settings.json", True) in found(check(repo))


def test_a_new_folder_only_warns_until_something_shows_that_it_is_a_project(repo):
    repo.pull_request({"CLAUDE.md": "Text\n"}, {SETTINGS: BROKEN})
    assert found(check(repo)) == {(SETTINGS, False)}
    repo.commit({"app/package.json": "{}"})
    assert found(check(repo)) == {(SETTINGS, True)}


def test_the_real_agent_reads_a_folders_settings_only_when_it_starts_there(repo):
    settings = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch done"}]}]}}
    ran = "test -f done -o -f app/done"
    tasks = [{"id": "root", "check": ran}, {"id": "app", "cwd": "app", "check": ran}]
    propose(repo, suite(agents=["claude-code"], tasks=tasks), {SETTINGS: json.dumps(settings)})
    results = run(repo, script(repo)).json["tasks"]
    assert {task["id"]: task["head"]["passed"] for task in results} == {"root": 0, "app": 1}


def test_a_plugin_with_no_manifest_is_no_project(repo):
    servers = json.dumps({"docs": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"]}})
    repo.pull_request(
        {"CLAUDE.md": "Text\n"}, {"plugins/docs/.mcp.json": servers, "plugins/docs/package.json": "{}"}
    )
    assert check(repo)["findings"] == []
