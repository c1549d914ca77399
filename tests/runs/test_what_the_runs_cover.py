"""A review's tick and budget follow what the suite really runs: its agents, and its prices."""

import pytest

from tests.support.suites import EDIT, out, propose, run, runs, script, suite

FINISH = {"shell": "touch done"}
OTHERS = {"GEMINI.md": "Be brief.\n", ".codex/config.toml": 'sandbox_mode = "workspace-write"\n'}


@pytest.mark.parametrize(
    ("fields", "head", "untested"),
    [
        ({}, {}, []),
        ({}, {".codex/config.toml": 'sandbox_mode = "read-only"\n'}, [".codex/config.toml"]),
        ({}, {"GEMINI.md": "Be slow.\n"}, ["GEMINI.md"]),
        ({"agents": ["claude-code"]}, {"GEMINI.md": "Be slow.\n"}, []),
    ],
    ids=["unchanged", "settings", "handbook", "left out"],
)
def test_a_change_for_an_agent_that_does_no_task_is_not_tested(repo, fields, head, untested):
    propose(repo, suite(runs=1, max_runs=3, **fields), OTHERS, {**EDIT, **head})
    result = run(repo, script(repo, {"steps": [FINISH]}), "--isolation=process")
    comment = (out(repo) / "report.md").read_text()
    assert [each["path"] for each in result.json["not_tested"]] == untested
    assert ("✅" in comment, 'Add `agents = ["claude-code", ' in comment) == (not untested, bool(untested))
    assert "Add a task that needs it" not in comment


@pytest.mark.parametrize(("price", "cut_off"), [(0, None), (0.7, "budget")])
def test_claude_codes_budget_is_at_the_suites_price(repo, price, cut_off):
    prices = {"home-made": {"input": price, "output": 0}}
    propose(repo, suite(model="home-made", max_budget_usd=0.05, prices=prices))
    rules = script(repo, {"steps": [{"shell": "true", "input_tokens": 90_000}, FINISH]})
    made = runs(run(repo, rules, "--isolation=process"))
    assert {(each["stopped_by"], each["outcome"]) for each in made} == {
        (cut_off, "failed" if cut_off else "passed")
    }
    assert all(each["cost_usd"] == pytest.approx(0.09 * price) for each in made)
