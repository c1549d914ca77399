"""Tasks with `install`: what each side gets, where it works, and when it runs."""

import json

import pytest

from tests.support.repos import Link
from tests.support.suites import kept, outcomes, propose, run, runs, script, suite

SKILL = "plugins/tidy/skills/sweep/SKILL.md"
MANIFEST = "plugins/tidy/.claude-plugin/plugin.json"
SECRET = "THE-GRADING-SECRET"
# Lists what is installed and what the project holds, then every place where the secret can be read.
LOOK = (
    '(cd "${RERUNNER_INSTALL:-/nowhere}" && find . ! -type d | sed "s/^../installed /"); '
    'git ls-files -co | sed "s/^/project /"; '
    'grep -rl "THE-GRADING-SECRE[T]" .. "$TMPDIR" | sed "s/^/leak /"; '
    'grep -rqs Twice "${RERUNNER_INSTALL:-/nowhere}" && touch done; true'
)
TIDY = {"install": ["plugins/tidy"]}


def skill(name, body="Once.", description="Use to clean up."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def evals(name, **case):
    case = {"id": 1, "prompt": "Clean up.", "expected_output": SECRET, **case}
    return json.dumps({"skill_name": name, "evals": [case]})


PLUGIN = {MANIFEST: '{"name": "tidy"}', SKILL: skill("sweep")}
TWICE = {SKILL: skill("sweep", "Twice.")}


def seen(repo, result, side, kind, task=0):
    lines = kept(repo, runs(result, side, task)[0], "transcript.jsonl").splitlines()
    return sorted(line.partition(" ")[2] for line in lines if line.startswith(f"{kind} "))


def ran(result):
    return [task["id"] for task in result.json["tasks"]]


def test_each_side_gets_its_own_copy_without_the_evals(repo, isolation, tmp_path):
    (tmp_path / "outside").write_text(SECRET)
    base = {
        **PLUGIN,
        "plugins/tidy/skills/sweep/evals/evals.json": evals("sweep"),
        "plugins/tidy/skills/sweep/evals/files/answer.txt": SECRET,
        "plugins/tidy/evals/one/graders/a.md": SECRET,
        "plugins/tidy/skills/sweep/answers": Link("evals/files"),
        "plugins/tidy/skills/sweep/suite": Link("../../../../rerunner.toml"),
        "plugins/tidy/skills/sweep/out": Link(str(tmp_path / "outside")),
        "plugins/tidy/skills/sweep/loop": Link(".."),
        "plugins/tidy/skills/sweep/refs": Link("../../../../shared"),
        "plugins/tidy/skills/sweep/scripts/evals/run.py": "",
        "plugins/tidy/skills/evals/SKILL.md": skill("evals"),
        "plugins/tidy/skills/evals/refs": Link("../../../../shared"),
        "shared/guide.md": "",
    }
    propose(repo, f"# {SECRET}\n" + suite(LOOK, task=TIDY), base, TWICE)
    result = run(repo, isolation)
    assert outcomes(result) == ["failed", "passed"]
    assert seen(repo, result, "head", "installed") == [
        ".claude-plugin/plugin.json",
        "skills/evals/SKILL.md",
        "skills/evals/refs/guide.md",
        "skills/sweep/SKILL.md",
        "skills/sweep/refs/guide.md",
        "skills/sweep/scripts/evals/run.py",
    ]
    assert seen(repo, result, "head", "project") == seen(repo, result, "head", "leak") == []
    task = result.json["tasks"][0]
    assert (task["skills"], task["base_lacks_skill"]) == (["evals", "sweep"], False)


def test_a_new_skill_at_the_root_is_compared_with_no_skill(repo):
    head = {
        "SKILL.md": skill("sweep", "Twice."),
        "evals/evals.json": evals("sweep"),
        "evals/skills/a.txt": SECRET,
    }
    propose(repo, f"# {SECRET}\n" + suite(LOOK, task={"install": ["."]}), head=head)
    result = run(repo)
    assert outcomes(result) == ["failed", "passed"]
    assert seen(repo, result, "base", "installed") == seen(repo, result, "head", "leak") == []
    assert seen(repo, result, "head", "installed") == ["CLAUDE.md", "SKILL.md"]
    assert result.json["tasks"][0]["base_lacks_skill"]


def test_both_sides_work_in_heads_workspace(repo):
    app = {"app/a.txt": "", "app/same": Link("a.txt"), "app/up": Link("../CLAUDE.md"), "app/t/t.sh": "exit 0"}
    check = "test -L same && test ! -L up && test -f up && sh t/t.sh"
    tasks = [
        {**TIDY, "workspace": "app", "check": check, "check_files": ["app/t"]},
        {**TIDY, "id": "whole", "workspace": "."},
    ]
    head = {**TWICE, "app/new.txt": "", "evals/evals.json": evals("sweep"), "evals/a.txt": SECRET}
    propose(repo, suite(f"{LOOK}; echo 'exit 1' > t/t.sh; true", tasks=tasks), {**PLUGIN, **app}, head)
    result = run(repo)
    files = ["a.txt", "new.txt", "same", "t/t.sh", "up"]
    assert outcomes(result) == ["passed", "passed"]
    assert seen(repo, result, "base", "project") == seen(repo, result, "head", "project") == files
    # Head's copy of the plugin would tell base what head says.
    assert seen(repo, result, "base", "project", 1) == ["CLAUDE.md", *(f"app/{name}" for name in files)]


OTHER = {"skills/other/SKILL.md": skill("other")}
THREE = [{"id": "own"}, {"id": "tidy", **TIDY}, {"id": "other", "install": ["skills/other"]}]


@pytest.mark.parametrize(
    ("head", "due"),
    [
        (TWICE, ["tidy"]),
        ({"plugins/tidy/skills/sweep/notes.txt": "New."}, ["tidy"]),
        ({"skills/other/SKILL.md": None}, ["other"]),
        ({"shared/guide.md": "Changed."}, ["other"]),
        ({"CLAUDE.md": "Changed.\n"}, ["own"]),
        ({"plugins/tidy/evals/notes.txt": "No run gets this."}, []),
        ({"plugins/tidy/CHANGELOG.md": "Ignored."}, []),
        (
            {"rerunner.toml": suite("true", tasks=[*THREE[:2], {**THREE[2], "prompt": "Go."}])},
            ["own", "other"],
        ),
    ],
)
def test_a_task_runs_when_what_it_installs_changed(repo, head, due):
    base = {**PLUGIN, **OTHER, "skills/other/guide.md": Link("../../shared/guide.md"), "shared/guide.md": ""}
    propose(repo, suite("true", tasks=THREE, ignore_paths=["CHANGELOG.md"]), base, head)
    assert [row["task"] for row in run(repo, "--dry-run").json["plan"]] == due


def test_a_case_gets_its_files_and_its_scaffold_but_not_its_graders(repo, fixed_or_real_path):
    case = "plugins/tidy/evals/one"
    definition = {
        "schema_version": "1.1",
        "execution": {"prompt": "Clean up."},
        "context": {"scaffold_script": "make.sh"},
        "graders": [{"name": "done", "type": "file_exists", "path": "done"}],
        "description": SECRET,
    }
    base = {
        **PLUGIN,
        f"{case}/case.yaml": json.dumps(definition),
        f"{case}/make.sh": 'git init -q; cp "$(dirname "$0")/../shared/seed.txt" . # ' + SECRET,
        "plugins/tidy/evals/shared/seed.txt": "",
    }
    propose(repo, suite(LOOK, evals=["plugins/tidy/evals"]).partition("[[task]]")[0], base, TWICE)
    result = run(repo, fixed_or_real_path)
    assert outcomes(result) == ["failed", "passed"]
    assert (seen(repo, result, "base", "project"), seen(repo, result, "base", "leak")) == (["seed.txt"], [])
    repo.write({f"{case}/make.sh": "echo broken; exit 3"})
    assert "the scaffold script" in run(repo, fixed_or_real_path).err


def test_a_case_gets_heads_files_on_both_sides(repo):
    folder = "plugins/tidy/skills/sweep/evals"
    base = {**PLUGIN, f"{folder}/evals.json": evals("sweep", files=["evals/in"]), f"{folder}/in/old.txt": ""}
    text = suite(LOOK, evals=[f"{folder}/evals.json"]).partition("[[task]]")[0]
    propose(repo, text, base, {f"{folder}/in/new.txt": ""})
    result = run(repo, script(repo))
    names = [path.rpartition("/")[2] for path in seen(repo, result, "base", "project")]
    assert (names, seen(repo, result, "base", "leak")) == (["new.txt", "old.txt"], [])
    assert result.json["tasks"][0]["skills"] == ["sweep"]


@pytest.mark.heavy
def test_root_cause_names_the_section_of_the_skill(repo):
    base = {**PLUGIN, SKILL: skill("sweep", "# How\nTwice.\n# Why\nDust.")}
    head = {SKILL: skill("sweep", "# How\nOnce.\n# Why\nDirt."), "CLAUDE.md": "Not installed.\n"}
    propose(repo, suite(LOOK, task=TIDY, runs=3), base, head)
    result = run(repo, "--root-cause")
    rows = [(row["piece"], row["likely_cause"]) for row in result.json["tasks"][0]["root_cause"]]
    assert rows == [(f"{SKILL} §How", True), (f"{SKILL} §Why", False)]
    assert [each["path"] for each in result.json["not_tested"]] == ["CLAUDE.md"]


def test_the_cache_follows_what_is_installed(repo):
    propose(repo, suite(LOOK, task=TIDY), PLUGIN, TWICE)

    def cached():
        return [each["cached"] for each in runs(run(repo, cache=True))]

    assert cached() == [False, False]
    repo.write({"README.md": "Unrelated.", "plugins/tidy/evals/notes.txt": "Not installed."})
    assert cached() == [True, True]
    repo.write({SKILL: skill("sweep", "Once more.")})
    assert cached() == [True, False]


def test_the_repositorys_own_steps_and_rules_stay_with_its_own_tasks(repo):
    fields = {"setup": "test -f CLAUDE.md", "avoid": {"edits": ["done"]}}
    propose(repo, suite(LOOK, tasks=THREE[:2], **fields), PLUGIN, TWICE)
    result = run(repo)
    assert (ran(result), result.json["expectations"]) == (["tidy"], [])
    repo.write({"rerunner.toml": suite(LOOK, task=TIDY, **{**fields, "setup": "touch made"})})
    result = run(repo)
    assert (seen(repo, result, "head", "project"), result.json["expectations"]) == (["made"], [])


@pytest.mark.parametrize(
    ("task", "problem"),
    [
        ({"install": ["plugins/tidi"]}, "holds no skill or plugin"),
        ({"install": ["../tidy"]}, "must stay in the repository"),
        ({"install": ["out"]}, "leaves the repository"),
        ({**TIDY, "workspace": "out"}, "leaves the repository"),
        ({**TIDY, "workspace": "CLAUDE.md"}, "not a directory on head"),
        ({**TIDY, "cwd": "plugins"}, "not a directory of its `workspace`"),
        ({**TIDY, "start_from": "main"}, "cannot have `start_from`"),
        ({"workspace": "plugins"}, "needs `install`"),
    ],
)
def test_a_path_that_leads_nowhere_is_refused(repo, tmp_path, task, problem):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "SKILL.md").write_text(skill("outside"))
    propose(repo, suite(LOOK, task=task), {**PLUGIN, "out": Link(str(tmp_path / "outside"))}, TWICE)
    result = run(repo)
    assert result.code == 2
    assert "rerunner.toml:" in result.err and problem in result.err


def test_a_skill_that_is_never_offered_makes_no_pass(repo):
    manifest = '{"name": "tidy", "version": 1, "skills": 7}'
    propose(repo, suite(task={**TIDY, "check": "true"}), {**PLUGIN, MANIFEST: manifest}, TWICE)
    result = run(repo, script(repo))
    assert [each["not_offered"] for each in runs(result)] == [["sweep"], ["sweep"]]
    assert "did not offer `sweep`" in result.json["tasks"][0]["tested_nothing"]


def test_claude_code_uses_the_installed_skill_and_cannot_read_its_evals(repo):
    base = {
        MANIFEST: '{"name": "tidy"}',
        SKILL: skill("sweep", description="ON-BASE"),
        "plugins/tidy/skills/sweep/evals/evals.json": evals("sweep"),
    }
    task = {**TIDY, "expect_loaded": [SKILL], "check": "test -f leaks && test ! -s leaks"}
    propose(repo, f"# {SECRET}\n" + suite(task=task), base, {SKILL: skill("sweep")})
    search = 'found=$(grep -rl "THE-GRADING-SECRE[T]" ..); printf %s "$found" > leaks'
    rules = (
        {"when": "ON-BASE", "steps": [{"skill": "sweep"}, {"shell": search}]},
        {"steps": [{"shell": search}]},
    )
    result = run(repo, script(repo, *rules))
    assert outcomes(result) == ["passed", "passed"]
    assert [each["not_offered"] for each in runs(result)] == [[], []]
    assert [[file["path"] for file in each["loaded"]] for each in runs(result)] == [[SKILL], []]
    # Head has the skill too, so that it did not load may be chance.
    assert [(f["check"], f["blocking"]) for f in result.json["findings"]] == [("expected-not-loaded", False)]
