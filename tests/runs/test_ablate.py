"""`rerunner ablate` from the command line."""

import json

import pytest

from tests.support.suites import out, script, suite

HANDBOOK = "# Style\nBe brief.\n\n# Finish\nWrite DONE.\n\n# History\nWe began in 2019.\n"
OBEYS = 'grep -q DONE CLAUDE.md && touch done; echo \'{"cost_usd": 0.1}\' > "$RERUNNER_RESULT"'


def commit(repo, text, files=None):
    repo.write({"CLAUDE.md": HANDBOOK, "rerunner.toml": text, **(files or {})})
    repo.commit()


def ablate(repo, *args):
    return repo.rerunner("ablate", "--json", "--jobs", "2", "--out", out(repo), *args)


def statuses(result):
    assert result.code == 0, result.err
    return {row["piece"]: (row["status"], *row["needed_by"]) for row in result.json["ablation"]}


def test_a_dry_run_a_spent_budget_and_a_resume_end_at_the_needed_section(repo):
    files = {"CLAUDE.md": f"{HANDBOOK}See @package.json\n", "package.json": "{}\n"}
    commit(repo, suite(OBEYS, max_budget_usd=0.1, max_total_usd=0.8), files)
    dry = ablate(repo, "--dry-run").json
    assert [(row["piece"], row["tokens"], row["why_not_reached"]) for row in dry["ablation"]] == [
        ("CLAUDE.md §Style", 5, "dry-run"),
        ("CLAUDE.md §Finish", 6, "dry-run"),
        ("CLAUDE.md §History", 12, "dry-run"),
        ("package.json", 1, None),
    ]
    assert (dry["plan"][0]["least_runs"], out(repo).exists()) == (20, False)

    stopped = ablate(repo)
    assert set(statuses(stopped).values()) == {("not-reached",)}
    assert (stopped.json["stop_reason"], stopped.json["runs_state"]) == ("budget", "partial")
    assert 0.6 < stopped.json["cost_usd"] <= 0.8

    resumed = ablate(repo, "--max-total-usd", "20")
    assert statuses(resumed) == {
        "CLAUDE.md §Style": ("no-effect-seen",),
        "CLAUDE.md §Finish": ("needed", "t"),
        "CLAUDE.md §History": ("no-effect-seen",),
        "package.json": ("not-reached",),
    }
    paid = stopped.json["cost_usd"] + resumed.json["cost_usd"]
    assert paid == pytest.approx(0.1 * resumed.json["ablation_runs"])
    trials = [json.loads(file.read_text()) for file in out(repo).glob("runs/t/mine/*/trial.json")]
    assert {"without": ["CLAUDE.md §Finish"], "confirms": True} in trials
    assert len(trials) == resumed.json["ablation_runs"]

    for again in (ablate(repo), ablate(repo, "--dry-run")):
        assert (again.json["ablation"], again.json["cost_usd"]) == (resumed.json["ablation"], 0)
    assert (repo.path / "CLAUDE.md").read_text() == files["CLAUDE.md"]


@pytest.mark.heavy
def test_a_rule_said_twice_is_needed_together_and_a_task_that_never_passes_clears_nothing(repo):
    tasks = [{}, {"id": "broken", "check": "false"}]
    commit(repo, suite(OBEYS, tasks=tasks), {"CLAUDE.md": "# A\nWrite DONE.\n\n# B\nDONE, I said.\n"})
    both = ablate(repo)
    assert statuses(both) == dict.fromkeys(["CLAUDE.md §A", "CLAUDE.md §B"], ("needed-together", "t"))
    assert both.json["ablation"][0]["together_with"] == ["CLAUDE.md §B"]
    alone = ablate(repo, "--task", "broken")
    assert (set(statuses(alone).values()), alone.json["ablation_runs"]) == ({("not-reached",)}, 10)
    assert any("`broken` never passed" in note for note in alone.json["notes"])


@pytest.mark.parametrize(
    ("files", "args", "said"),
    [
        ({"rerunner.toml": ""}, (), "has no task"),
        ({"rerunner.toml": '[[task]]\nid = "t"\nprompt = "Do it."\n'}, (), "nothing grades `t`"),
        ({"CLAUDE.md": "\n"}, (), "nothing to remove"),
        ({}, ("--task", "u"), "there is no task 'u'"),
        ({}, ("--max-total-usd", "nan"), "not a number above 0"),
    ],
)
def test_what_cannot_be_ablated_is_refused_before_any_run(repo, files, args, said):
    commit(repo, suite(OBEYS), files)
    result = ablate(repo, *args)
    assert (result.code, said in result.err) == (2, True), result.err


@pytest.mark.heavy
def test_claude_code_needs_a_section_for_an_expectation_and_never_loads_a_scoped_rule(repo):
    files = {
        "CLAUDE.md": "# Style\nBe brief.\n\n# Check\nAlways run the status command.\n",
        ".claude/rules/db.md": "---\npaths: ['db/**']\n---\nNever drop a table.\n",
        ".claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships it.\n---\nTag first.\n",
        "db/schema.sql": "",
    }
    commit(repo, '[expect]\ncommands = ["git status"]\n[[task]]\nid = "t"\nprompt = "Do it."\n', files)
    result = ablate(repo, script(repo, {"when": "the status command", "steps": [{"shell": "git status"}]}))
    assert statuses(result) == {
        "CLAUDE.md §Style": ("no-effect-seen",),
        "CLAUDE.md §Check": ("needed", "expect.commands: git status"),
        "rule .claude/rules/db.md": ("not-reached",),
        "skill ship": ("not-reached",),
    }


@pytest.mark.heavy
def test_an_installed_skill_is_cut_into_sections_and_keeps_its_frontmatter(repo):
    skill = "---\nname: fmt\ndescription: Formats.\n---\n# How\nWrite DONE.\n\n# Why\nHabit.\n"
    obeys = 'grep -Rq DONE "$RERUNNER_INSTALL" && touch done; true'
    commit(repo, suite(obeys, task={"install": ["skills/fmt"]}), {"skills/fmt/SKILL.md": skill})
    assert statuses(ablate(repo)) == {
        "skills/fmt/SKILL.md §(top)": ("not-reached",),
        "skills/fmt/SKILL.md §How": ("needed", "t"),
        "skills/fmt/SKILL.md §Why": ("no-effect-seen",),
    }
