"""`rerunner compare`: what each setup gets, and what the report calls it."""

import json
import re
import shutil

import pytest

from rerunner.report.setups import reworded
from tests.support.provider import Provider
from tests.support.suites import kept, out, outcomes, runs, script, suite, toml

KEY = "made-up-key"
HANDBOOK = "Intro.\n\n# Style\nBe brief.\n\n# Testing\nAlways finish.\n\n## Unit\nQuickly.\n"
SKILL = "---\nname: sweep\ndescription: Cut the clutter.\n---\nSweep it all up.\n"
FOLLOWS = "grep -q finish CLAUDE.md && touch done; true"


def commit(repo, files):
    repo.write({"CLAUDE.md": HANDBOOK, **files})
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Start")


def compare(repo, *flags, env=None):
    return repo.rerunner("compare", "--json", "--jobs=2", "--out", out(repo), *flags, env=env)


def test_each_setups_requests_carry_its_own_model(repo):
    settings = {".claude/settings.json": '{"model": "opus"}'}
    commit(repo, {**settings, "rerunner.toml": suite(model="opus", task={"paths": ["src/**"]})})
    models = ("claude-haiku-4-5", "claude-sonnet-4-5")
    with Provider(KEY) as provider:
        env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.url}
        result = compare(repo, "--model", *models, env=env)
    assert {each.body["model"] for each in provider.requests if each.body.get("tools")} == set(models)
    assert [each["models"] for each in runs(result)] == [[model] for model in models]
    assert (result.json["base"]["ref"], result.json["head"]["ref"]) == models


def installed(cache, version, then=""):
    """Stands in for what npm would have put in the cache folder."""
    modules = cache / "rerunner" / "agent-versions" / f"claude-code-{version}" / "node_modules"
    package, program = modules / "@anthropic-ai" / "claude-code", modules / ".bin" / "claude"
    for folder in (package, program.parent):
        folder.mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"version": version}))
    real = shutil.which("claude")
    program.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\n{then}\nexec {real} "$@"\n'
    )
    program.chmod(0o755)


def test_each_version_runs_and_a_file_that_one_loses_is_shown_and_blocks_nothing(repo, tmp_path):
    task = {"expect_loaded": ["docs/style.md"]}
    files = {"CLAUDE.md": "@docs/style.md\n", "docs/style.md": "Name each variable after its unit.\n"}
    commit(repo, {**files, "rerunner.toml": suite(task=task)})
    installed(tmp_path / "cache", "1.0.0", "touch done")
    installed(tmp_path / "cache", "2.0.0", "echo Nothing else. > CLAUDE.md")
    flags = (script(repo), "--isolation=process", "--agent-version", "1.0.0")
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    result = compare(repo, *flags, "2.0.0", env=env)
    (agent,), (finding,) = result.json["agents"], result.json["findings"]
    assert (agent["base_version"], agent["version"]) == ("1.0.0", "2.0.0")
    assert (result.code, outcomes(result), finding["blocking"]) == (0, ["passed", "failed"], False)
    assert re.search(r"docs/style.md +1.0.0 +t\n", repo.rerunner("report", out(repo), "--format=text").out)
    same = compare(repo, *flags, "1.0.0", env=env)
    assert (same.code, same.json["outcome"], same.json["tasks"]) == (0, "skipped", [])


def test_a_section_that_matters_regresses_and_every_format_names_the_setups(repo):
    commit(repo, {"rerunner.toml": suite(FOLLOWS, runs=3, expect={"edits": ["done"]})})
    flags = ("--without=CLAUDE.md §Testing", "--without=CLAUDE.md §Style", "--root-cause")
    result = compare(repo, *flags)
    (task,) = result.json["tasks"]
    assert (result.code, result.json["outcome"], task["verdict"]) == (0, "passed", "REGRESSED")
    assert [each["piece"] for each in task["root_cause"] if each["likely_cause"]] == ["CLAUDE.md §Testing"]
    assert repo.git("status", "--porcelain") == ""
    assert all(each["cached"] for each in runs(compare(repo, *flags)))
    for name in ("text", "md", "html", "junit"):
        shown = repo.rerunner("report", out(repo), f"--format={name}").out
        words = re.sub(r"<style>.*</style>|<(?!failure)[^>]*>", "", shown, flags=re.DOTALL)
        assert "trimmed, without CLAUDE.md §Testing" in words
        assert not re.findall(r".{0,30}(?<![\w/])(?:base|head|merge|pull request)\b", words, re.IGNORECASE)


def test_the_second_setup_lacks_just_the_pieces_of_the_working_tree_or_the_ref(repo):
    skill = {".claude/skills/sweep/SKILL.md": SKILL, ".claude/skills/sweep/run.sh": ""}
    commit(repo, {**skill, "notes.txt": "", "rerunner.toml": suite("cat CLAUDE.md; git ls-files")})
    repo.write({"CLAUDE.md": HANDBOOK.replace("Intro", "Edited")})
    pieces = ("--without=sweep", "--without=./notes.txt", "--without=CLAUDE.md §Testing")
    for flags, top in (((), "Edited"), (("--ref=HEAD",), "Intro")):
        result = compare(repo, *pieces, *flags)
        whole, cut = (kept(repo, each, "transcript.jsonl") for each in runs(result))
        assert cut == f"{top}.\n\n# Style\nBe brief.\n\n## Unit\nQuickly.\nCLAUDE.md\n"
        assert all(word in whole for word in (top, "Always finish", "run.sh", "notes.txt"))


def test_a_published_skill_is_left_out_of_its_task_and_its_trigger(repo):
    agent = (
        'grep -rqs Sweep "${RERUNNER_INSTALL:-/nowhere}" && touch done && used=\\"sweep\\"; '
        'echo "{\\"skills\\": [$used]}" > "$RERUNNER_RESULT"'
    )
    task = {"install": ["skills/sweep"], "workspace": "skills/sweep/evals/project"}
    trigger = "[[trigger]]\n" + toml({"skill": "sweep", "should": ["Cut it."], "runs": 1})
    files = {"skills/sweep/SKILL.md": SKILL, "skills/sweep/evals/project/a.txt": ""}
    commit(repo, {**files, "rerunner.toml": suite(agent, task=task) + trigger})
    result = compare(repo, "--without=skill sweep")
    fired = result.json["triggers"][0]["should"]
    assert (outcomes(result), fired["base"]["passed"], fired["head"]["passed"]) == (
        ["passed", "failed"],
        1,
        0,
    )


def test_a_piece_that_no_task_tests_is_not_passed_in_silence(repo):
    commit(repo, {"skills/sweep/SKILL.md": SKILL, "rerunner.toml": suite(FOLLOWS)})
    assert compare(repo, "--without=sweep").json["outcome"] == "skipped"
    assert compare(repo, "--without=CLAUDE.md §Style").json["untested_sections"] == ["CLAUDE.md §Style"]


def test_a_new_model_is_planned_for_tasks_that_install_and_for_triggers(repo):
    trigger = "[[trigger]]\n" + toml({"skill": "sweep", "should": ["Cut it."]})
    text = suite(task={"install": ["skills/sweep"]}) + trigger
    commit(repo, {"skills/sweep/SKILL.md": SKILL, "rerunner.toml": text})
    models = ("claude-haiku-4-5", "claude-sonnet-4-5")
    plan = compare(repo, "--model", *models, "--dry-run").json["plan"]
    assert [(row["trigger"], row["base_model"], row["head_model"]) for row in plan] == [
        (None, *models),
        ("sweep", *models),
    ]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "say what to compare"),
        (["--model", "a", "a"], "both models are"),
        (["--model", "a", ""], "not a model's name"),
        (["--model", "a", "b"], "custom agent"),
        (["--agent-version", "1.0.0", "2.0.0"], "only for an agent from npm"),
        (["--without=CLAUDE.md §Testin"], "Did you mean 'Testing'?"),
        (["--without=."], "is no file, skill"),
        (["--without=rerunner.toml"], "is the suite"),
    ],
)
def test_a_comparison_that_makes_no_sense_is_refused(repo, flags, said):
    commit(repo, {"rerunner.toml": suite(FOLLOWS)})
    result = compare(repo, *flags)
    assert result.code == 2 and said in result.err


def test_only_our_own_phrases_are_reworded():
    sentence = 'In 6 base and 5 head runs, `on base` and "head run" used the base class on head.'
    assert reworded(sentence, None) == sentence
    assert reworded(sentence, ("A", "B")) == (
        'In 6 runs on A and 5 runs on B, `on base` and "head run" used the base class on B.'
    )
