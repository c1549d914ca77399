import pytest

from tests.support.suites import out, run, runs, script, suite

pytestmark = pytest.mark.heavy


def test_the_report_says_which_agent_a_change_reaches(repo):
    base = {"AGENTS.md": "One.\n", "CLAUDE.md": "@AGENTS.md\n", "GEMINI.md": "Own.\n"}
    repo.pull_request(base, {"AGENTS.md": "Two\u200bthree.\n"})
    flags = [f"--agent={name}" for name in ("claude-code", "codex", "opencode", "gemini")]
    text = repo.rerunner("check", *flags).out
    assert "`codex` (1 change), `opencode` (1 change). Does not reach `gemini`." in text
    assert "instructions (codex, opencode)" in text
    assert text.count("hidden-unicode") == 1


def test_each_agent_gets_its_verdict_and_an_unknown_price_is_said(repo):
    models = {"claude-code": "sonnet", "codex": "home-made"}
    task = {"must_not_load": ["AGENTS.md"]}
    base = {
        "CLAUDE.md": "FINISH it.\n",
        "AGENTS.md": "FINISH\n",
        "rerunner.toml": suite(agents=list(models), model=models, task=task),
    }
    repo.pull_request(base, {"AGENTS.md": "Idle.\n"})
    rules = script(repo, {"when": "FINISH", "steps": [{"shell": "touch done", "output_tokens": 1000}]})
    result = run(repo, rules)
    assert [(t["agent"], t["head"]["passed"]) for t in result.json["tasks"]] == [
        ("claude-code", 1),
        ("codex", 0),
    ]
    assert [(f["check"], f["agent"]) for f in result.json["findings"]] == [("forbidden-loaded", "codex")]
    assert runs(result, task=1)[0]["cost_usd"] is None
    assert "the budget was not enforced" in (out(repo) / "report.md").read_text()

    repo.commit({"rerunner.toml": base["rerunner.toml"] + '[prices."home-made"]\ninput = 0\noutput = 100\n'})
    priced = runs(run(repo, rules, "--agent=codex"))[0]
    assert priced["cost_usd"] == priced["tokens"]["output"] / 10_000


def test_an_agent_that_cannot_be_launched_for_a_probe_is_no_bug_of_ours(repo):
    settings = '{"security": {"auth": {"selectedType": "oauth-personal"}}}'
    repo.pull_request({"GEMINI.md": "One.\n"}, {".gemini/settings.json": settings})
    result = repo.rerunner("probe", "--agent=gemini")
    assert result.code == 2 and "security.auth.selectedType" in result.err
