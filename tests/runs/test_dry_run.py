"""The price that a dry run gives, and what it rests on."""

import pytest

from tests.support.provider import Provider
from tests.support.suites import propose, run, runs, suite

FLAT = {"input": 1, "output": 0}


def test_the_likely_cost_follows_the_context_and_the_judge_is_priced(repo):
    tasks = [{"id": "a", "rubric": ["One.", "Two."]}, {"id": "b", "setup": "cd ."}]
    prices = {"m": FLAT, "j": {"input": 1, "output": 1}}
    text = suite(tasks=tasks, model="m", judge_model="j", prices=prices, setup="true", max_turns=2)
    propose(repo, text, head={"CLAUDE.md": "abc " * 5000})
    report = run(repo, "--dry-run").json
    row, forecast = report["plan"][0], report["forecast"]
    assert (row["head_model"], row["turns"], row["start_tokens"]) == ("m", 2, pytest.approx(17_200, abs=20))
    # Two requests a side, the second 2,000 tokens longer.
    assert row["likely_usd"] == pytest.approx((2 * 12_200 + 2 * 17_200 + 4_000) / 1e6, abs=1e-4)
    assert (forecast["due_to"], forecast["set_ups"]) == (["CLAUDE.md"], 4)
    assert forecast["judge"] == {"model": "j", "judgments": 4, "tokens": 6300, "likely_usd": 0.0252}
    assert any("no credentials for Claude Code" in each for each in forecast["obstacles"])


def test_an_unknown_price_is_said_and_is_never_zero(repo):
    propose(repo, suite(model="unheard-of"))
    said = repo.rerunner("run", "--dry-run", "--no-cache").out
    assert "The price of `unheard-of` is not known" in " ".join(said.split()) and "$0.00" not in said


def test_cached_runs_are_the_basis_once_there_are_any(repo):
    propose(repo, suite())
    with Provider("made-up-key") as provider:
        env = {"ANTHROPIC_BASE_URL": provider.url}
        made = run(repo, cache=True, env={**env, "ANTHROPIC_API_KEY": provider.key})
        # With no key, as a dry run needs none.
        [row] = run(repo, "--dry-run", "--runs=2", cache=True, env=env).json["plan"]
    costs = [each["cost_usd"] for each in runs(made)]
    assert (row["least_runs"], row["priced_from_runs"], row["turns"]) == (2, 2, None)
    assert row["likely_usd"] == pytest.approx(sum(costs), abs=1e-5)


def test_init_and_the_dry_run_give_one_price(repo):
    repo.commit({"CLAUDE.md": "Be brief.\n" * 2000})
    cost = repo.rerunner("init", "--json").json["cost"]
    plan = run(repo, "--dry-run").json["plan"]
    assert sum(row["likely_usd"] for row in plan) == pytest.approx(cost["likely_usd"], abs=0.01)


@pytest.mark.parametrize(("cap", "is_named"), [(1.5, True), (500, False)])
def test_the_total_budget_is_named_only_if_the_review_could_reach_it(repo, cap, is_named):
    propose(repo, suite(max_budget_usd=1, max_total_usd=cap))
    assert ("`max_total_usd` stops" in repo.rerunner("run", "--dry-run", "--no-cache").out) is is_named
