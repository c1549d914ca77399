"""The graders of `claude plugin eval` cases, in runs. That command is the reference."""

import json
import subprocess

import pytest

from tests.support.plugin_cases import PLUGIN, SKILL, case, created, in_file, regex, used
from tests.support.provider import Provider
from tests.support.repos import clean_env
from tests.support.suites import run, runs, script, toml

EDIT = {SKILL: PLUGIN[SKILL] + "Be thorough.\n"}
SCAFFOLD = {
    "tidy/evals/one/case.yaml": 'schema_version: "1.1"\nname: one\ncontext:\n  scaffold_script: seed.sh\n',
    "tidy/evals/one/seed.sh": "echo kept > seed.txt\necho '*.log' > .gitignore\n",
}
CALLS = [
    {"name": "Skill", "input": {"skill": "tidy:tidy"}},
    {"name": "Write", "input": {"file_path": "out/a.md", "content": "a a\n"}},
    {"name": "Write", "input": {"file_path": "x.log", "content": "log"}},
]
HOLD = {
    "body": {"type": "regex", "body": "^done$"},
    "flags": regex("DONE", flags="i"),
    "absent": regex("sorry", match="not_contains"),
    "count": in_file("out/a.md", "a", match="count:2"),
    "untouched": in_file("seed.txt", "^kept\\n$"),
    "listed": regex("^out/a.md$", flags="m", target="files"),
    "trace": regex('"name":"Write"', target="trace"),
    "any-depth": created("**/*.md"),
    "ignored": created("*.log"),
    "not-made": created("seed.txt", exists=False),
    "fired": used("Skill", input_match="tidy"),
    "compact": used("Write", input_match='"file_path":"[^"]*a\\.md"', max=1),
    "never": used("Edit", min=0, max=0),
    "order": {"type": "tool_order", "before": "Skill", "after": {"tool": "Write", "input_match": "log"}},
}
FAIL = {
    "case": regex("DONE"),
    "present": regex("done", match="not_contains"),
    "too-many": in_file("out/a.md", "a", match="count:1"),
    "line-end": in_file("out/a.md", "a$"),
    "no-file": in_file("none.txt", "x", match="not_contains"),
    "prompt": regex("Tidy up", target="trace"),
    "one-depth": created("*.md"),
    "folder": created("out"),
    "braces": created("out/*.{md,txt}"),
    "scaffolded": created("seed.txt"),
    "twice": used("Write", max=1),
    "thrice": used("Write", min=3),
    "reversed": {"type": "tool_order", "before": "Write", "after": "Skill"},
    "half": {"type": "tool_order", "before": "Write", "after": "Edit"},
}
WANTED = dict.fromkeys(HOLD, True) | dict.fromkeys(FAIL, False)


def suite_file(command=None, **fields):
    custom = {"agents": ["mine"], "custom_agent": {"mine": {"command": command}}} if command else {}
    return {"rerunner.toml": toml({"runs": 1, "evals": ["tidy/evals"], **custom, **fields})}


def grades(result, side="head"):
    return {grade["name"].partition(": ")[2]: grade["passed"] for grade in runs(result, side)[0]["grades"]}


def test_every_grader_gives_what_claude_plugin_eval_gives(repo):
    files = case("one", HOLD | FAIL, allowed_tools=["Skill", "Write"])
    repo.pull_request({**PLUGIN, **files, **SCAFFOLD, **suite_file()}, EDIT)
    steps = [{"tool": call["name"], "input": call["input"]} for call in CALLS]
    assert grades(run(repo, script(repo, {"steps": steps}))) == WANTED

    flags = (
        "--trust-plugin --scaffold --runs 1 --ablation none --no-publish --json r.json --allow-tools Write"
    )
    with Provider("made-up", CALLS) as provider:
        access = {"ANTHROPIC_API_KEY": "made-up", "ANTHROPIC_BASE_URL": provider.url}
        env = clean_env(repo.path.parent, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1", **access)
        command = ["claude", "plugin", "eval", ".", *flags.split()]
        subprocess.run(command, cwd=repo.path / "tidy", env=env, capture_output=True, timeout=180)
    (theirs,) = json.loads((repo.path / "tidy/r.json").read_text())["cases"][0]["arms"]["with"]
    assert {each["name"]: each["passed"] for each in theirs["graders"]} == WANTED


@pytest.mark.heavy
def test_another_agent_is_graded_on_its_skills_and_commands_and_not_on_tools_that_it_lacks(repo):
    graders = {
        "fired": used("Skill", input_match='"skill":"(tidy:)?tidy"'),
        "ran": used("Bash", input_match="touch"),
        "made": created("made"),
        "never": used("Write", min=0, max=0),
        "trace": regex("x", target="trace"),
    }
    repo.pull_request({**PLUGIN, **case("one", graders), **suite_file(agents=["codex"])}, EDIT)
    result = run(repo, script(repo, {"steps": [{"skill": "tidy"}, {"shell": "touch made"}]}))
    assert grades(result) == {"fired": True, "ran": True, "made": True, "never": None, "trace": None}


def test_what_cannot_be_read_whole_or_in_time_is_unknown(repo):
    graders = {
        "large": in_file("large", "x", match="not_contains"),
        "slow": in_file("slow", "^(a|aa)+$", match="not_contains"),
        "calls": used("Write", min=0, max=0),
        "pipe": in_file("pipe", "x"),
    }
    command = "yes | head -c 3000000 > large; printf 'a%.0s' $(seq 80) > slow; echo b >> slow; mkfifo pipe"
    repo.pull_request({**PLUGIN, **case("one", graders), **suite_file(command)}, EDIT)
    assert grades(run(repo)) == {"large": None, "slow": None, "calls": None, "pipe": False}


@pytest.mark.heavy
def test_cached_runs_are_graded_again_unless_a_grader_reads_a_file_that_they_did_not_keep(repo):
    repo.pull_request(
        {**PLUGIN, **case("one", {"g": in_file("a", "1")}), **suite_file("echo 1 > a; echo 2 > b")}, EDIT
    )
    assert grades(run(repo, cache=True)) == {"g": True}
    for path, is_cached in (("a", True), ("b", False)):
        repo.commit(case("one", {"g": in_file(path, "2")}))
        result = run(repo, cache=True)
        assert (grades(result), runs(result, "head")[0]["cached"]) == ({"g": path == "b"}, is_cached)


def test_a_new_plugin_gains_nothing_from_graders_that_need_it(repo):
    graders = {"fired": used("Skill"), "marked": created("b", arm="with-only"), "made": created("a")}
    repo.pull_request(suite_file("touch a"), {**PLUGIN, **case("one", graders)})
    result = run(repo)
    assert grades(result, "base") == grades(result, "head") == {"made": True}
    assert any("`tool_used: fired`" in note and "no plugin" in note for note in result.json["notes"])


def test_a_new_skill_gains_nothing_from_being_the_expected_skill(repo):
    cases = [{"id": 1, "question": "Tidy up.", "expected_skill": "tidy", "ground_truth": "It is tidy."}]
    path = "tidy/skills/tidy/evals/evals.json"
    repo.pull_request(suite_file("true", evals=[path]), {**PLUGIN, path: json.dumps(cases)})
    result = run(repo, script(repo, {"judge": True, "steps": [{"say": '{"verdict": "unknown"}'}]}))
    assert list(grades(result, "base")) == ["It is tidy."]
