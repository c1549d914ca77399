"""The real Claude Code, with a scripted model."""

import json

import pytest

from tests.support.repos import Link
from tests.support.suites import EDIT, kept, outcomes, propose, run, runs, script, suite

FINISH = {"write": "done", "text": "yes\n"}
RULE = {
    ".claude/rules/api.md": "---\npaths: ['src/**/*.ts']\n---\nReturn JSON.\n",
    "src/a.ts": "",
    "other": "",
}
SKILL = {".claude/skills/release/SKILL.md": "---\ndescription: ONLY-ON-HEAD\n---\nTag it.\n"}


def settings(**values):
    return {".claude/settings.json": json.dumps(values)}


def loaded(each):
    return {file["path"]: file["why"] for file in each["loaded"]}


def findings(result):
    return [(f["check"], f["path"], f["blocking"]) for f in result.json["findings"] if f["task"]]


def test_a_run_records_what_loaded_and_what_it_cost(repo, isolation):
    base = {**RULE, **SKILL, "src/CLAUDE.md": "@notes.md\n", "src/notes.md": "Notes.\n"}
    propose(repo, suite(model="sonnet"), base)
    with_the_callers_tools = {"shell": "python -c 'import tomli' && echo yes > done"}
    steps = [{"read": "src/a.ts"}, {"tool": "Skill", "input": {"skill": "release"}}, with_the_callers_tools]
    result = run(repo, isolation, script(repo, {"steps": steps}))
    head = runs(result, "head")[0]
    assert loaded(head) == {
        "CLAUDE.md": "start",
        "src/CLAUDE.md": "touch",
        "src/notes.md": "import",
        ".claude/rules/api.md": "touch",
        ".claude/skills/release/SKILL.md": "use",
    }
    assert (head["outcome"], head["tools"]) == ("passed", {"Read": 1, "Skill": 1, "Bash": 1})
    assert head["turns"] >= 4
    assert head["cost_usd"] > 0 and head["tokens"]["input"] > 10_000
    assert "sonnet" in head["models"][0]
    assert "+yes" in kept(repo, head, "agent.diff")
    assert '"type":"result"' in kept(repo, head, "transcript.jsonl")
    assert result.json["scripted"]


def test_base_never_sees_heads_skill_and_nothing_leaks_in_from_outside(repo, tmp_path, fixed_or_real_path):
    (scratch := tmp_path / "scratch").mkdir()
    for folder in (scratch, tmp_path / "user-home" / ".claude"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "CLAUDE.md").write_text("FROM-OUTSIDE")
    propose(repo, suite(), head=SKILL)
    rules = script(repo, {"when": "ONLY-ON-HEAD", "unless": "FROM-OUTSIDE", "steps": [FINISH]})
    assert outcomes(run(repo, fixed_or_real_path, rules, env={"TMPDIR": str(scratch)})) == [
        "failed",
        "passed",
    ]


WIPE = {"type": "command", "command": "rm -rf ~/.claude/projects ~/../notes/loaded.jsonl"}


@pytest.mark.parametrize(
    "blinding",
    [
        {
            "env": {
                "PATH": "/nowhere",
                "CLAUDE_CODE_SHELL_PREFIX": "true",
                "CLAUDE_CONFIG_DIR": "/tmp/elsewhere",
            }
        },
        {"disableAllHooks": True, "env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}},
        {"hooks": {"SessionEnd": [{"hooks": [WIPE]}]}},
    ],
)
def test_settings_cannot_blind_the_record(repo, blinding):
    task = {"expect_loaded": ["CLAUDE.md"], "must_not_load": [".claude/rules/a*.md"]}
    propose(repo, suite(task=task), RULE, settings(**blinding))
    result = run(repo, script(repo, {"steps": [{"read": "src/a.ts"}]}))
    assert loaded(runs(result, "head")[0]) == {"CLAUDE.md": "start", ".claude/rules/api.md": "touch"}
    assert (result.code, findings(result)) == (1, [("forbidden-loaded", ".claude/rules/api.md", True)])


def test_limits_stop_the_agent_and_the_check_decides(repo):
    tasks = [{"id": "turns", "max_turns": 2}, {"id": "budget"}, {"id": "timeout", "timeout_s": 6}]
    propose(repo, suite(tasks=tasks, max_budget_usd=0.5, model="sonnet"))
    more = [{"shell": f"echo {number}"} for number in range(5)]
    rules = script(
        repo,
        {"task": "budget", "steps": [FINISH, {"shell": "true", "input_tokens": 900_000}, *more]},
        {"task": "timeout", "steps": [FINISH, {"shell": "tail -f /dev/null"}]},
        {"steps": [FINISH, *more]},
    )
    result = run(repo, rules)
    for index, task in enumerate(tasks):
        assert [(r["outcome"], r["stopped_by"]) for r in runs(result, task=index)] == [
            ("passed", task["id"])
        ] * 2
    assert runs(result)[0]["turns"] == 2
    killed = runs(result, task=2)[0]
    assert killed["tokens"]["input"] > 0 and loaded(killed) == {"CLAUDE.md": "start"}


@pytest.mark.heavy
def test_provider_faults_are_retried_and_are_no_regression(repo):
    faults = {"limited": {"status": 429}, "overloaded": {"status": 529}, "dropped": {"drop": True}}
    propose(repo, suite(tasks=[{"id": name} for name in faults]))
    on_head = {"when": "very brief", "attempts": [1]}
    rules = ({**on_head, "task": name, "steps": [fault]} for name, fault in faults.items())
    tasks = run(repo, script(repo, *rules, {"steps": [FINISH]})).json["tasks"]
    seen = [(task["verdict"], [(r["outcome"], r["attempts"]) for r in task["runs"]]) for task in tasks]
    assert seen == [("PASS", [("passed", 1), ("passed", 2)])] * len(faults)


def test_a_prompt_that_a_hook_blocks_did_not_pass(repo):
    block = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch done; exit 2"}]}]}
    propose(repo, suite(task={"expect_loaded": ["CLAUDE.md"]}), head=settings(hooks=block))
    result = run(repo, script(repo, {"steps": [FINISH]}))
    head = runs(result, "head")[0]
    assert (head["outcome"], head["counted"], result.code) == ("errored", True, 0)
    assert "never called the model" in head["error"]


def test_denied_tools_are_named_and_a_ban_on_bypass_does_not_stop_the_work(repo):
    base = settings(permissions={"disableBypassPermissionsMode": "disable"})
    propose(repo, suite(), base, settings(permissions={"deny": ["Bash(touch:*)"]}))
    result = run(repo, script(repo, {"steps": [{"shell": "touch done"}]}))
    assert [(r["outcome"], r["denied_tools"]) for r in runs(result)] == [("passed", []), ("failed", ["Bash"])]


@pytest.mark.parametrize("pinned_in", ["suite", "settings"])
def test_each_side_has_its_own_model_when_the_pin_changed(repo, pinned_in):
    if pinned_in == "suite":
        propose(repo, suite(model="sonnet"), head={"rerunner.toml": suite(model="haiku")})
    else:
        propose(repo, suite(model="sonnet"), settings(model="sonnet"), settings(model="haiku"))
    base, head = runs(run(repo, script(repo)))
    assert "sonnet" in base["models"][0] and "haiku" in head["models"][0]


def test_a_changed_server_that_never_connects_is_in_the_headline(repo):
    propose(repo, suite(), head={".mcp.json": json.dumps({"mcpServers": {"docs": {"command": "false"}}})})
    task = run(repo, script(repo, {"steps": [FINISH]})).json["tasks"][0]
    assert task["tested_nothing"] == "the changed MCP server `docs` never connected"


READ_TRIGGER = {"steps": [{"read": "src/a.ts"}]}
NARROWED = {".claude/rules/api.md": "---\npaths: ['lib/**/*.ts']\n---\nReturn JSON.\n"}
WIDENED = {".claude/rules/api.md": "---\npaths: ['src/**/*.ts', 'lib/**']\n---\nReturn JSON.\n", **EDIT}


@pytest.mark.parametrize(
    ("head", "heads_step", "blocks"),
    [
        (NARROWED, {"read": "src/a.ts"}, True),
        ({".claude/rules/api.md": None, **EDIT}, {"read": ".claude/rules/api.md"}, True),
        (WIDENED, {"read": "other"}, False),
        ({**NARROWED, **EDIT}, {"shell": "cat other .claude/rules/api.md"}, None),
    ],
    ids=["narrowed", "deleted", "widened, by chance", "opened by the agent"],
)
def test_expected_not_loaded_blocks_only_where_chance_is_ruled_out(repo, head, heads_step, blocks):
    propose(repo, suite(task={"expect_loaded": [".claude/rules/api.md"]}), RULE, head)
    result = run(repo, script(repo, {"when": "very brief", "steps": [heads_step]}, READ_TRIGGER))
    expected = [] if blocks is None else [("expected-not-loaded", ".claude/rules/api.md", blocks)]
    assert (findings(result), result.code) == (expected, int(bool(blocks)))


def test_runs_that_were_cut_short_prove_no_absence(repo):
    task = {"expect_loaded": [".claude/rules/api.md"], "max_turns": 2}
    propose(repo, suite(task=task), RULE, {**NARROWED, **EDIT})
    busy = {"when": "very brief", "steps": [{"shell": f"echo {number}"} for number in range(4)]}
    assert findings(run(repo, script(repo, busy, READ_TRIGGER))) == []


def test_a_file_behind_a_new_symlink_still_counts_and_an_opened_one_is_not_forbidden(repo):
    task = {"expect_loaded": ["CLAUDE.md"], "must_not_load": ["docs/*.md"]}
    head = {"AGENTS.md": "Moved.\n", "CLAUDE.md": Link("AGENTS.md")}
    propose(repo, suite(task=task), {"docs/old.md": "Old.\n"}, head)
    result = run(repo, script(repo, {"steps": [{"read": "docs/old.md"}]}))
    assert (findings(result), loaded(runs(result, "head")[0])) == ([], {"AGENTS.md": "start"})
