"""`run --untrusted`: a stranger's suite gets no more than base's allows."""

import json
import os
import sys

import pytest

from tests.support.provider import (
    CACHE_READ_TOKENS,
    CACHE_WRITE_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Provider,
)
from tests.support.repos import PROJECT
from tests.support.suites import EDIT, outcomes, propose, run, runs, script, suite

pytestmark = pytest.mark.heavy

# Each of these has a test here or in tests/ci/test_forks.py.
BASES = {
    *("runs", "max_runs", "timeout_s", "max_turns", "max_budget_usd", "max_total_usd", "prices", "agents"),
    *("pass_env", "setup_env", "judge", "judge_model", "root_cause", "require_runs", "permissions", "task"),
    # These have theirs in test_expectations.py.
    *("expect", "avoid", "rubric", "covers", "inherit"),
    # This has its own in tests/runs/test_triggers.py.
    "trigger",
}
# These are the change under test, or policy whose loosening the report names.
HEADS = {
    *("schema_version", "model", "custom_agent", "compare", "paths", "ignore_paths", "block", "checks"),
    *("waiver", "setup", "smoke", "before_run", "after_run", "id", "prompt", "check", "cwd", "start_from"),
    *("expect_loaded", "must_not_load", "check_files", "check_files_from", "install", "workspace", "evals"),
}


def fork(repo, base, head):
    propose(repo, base, head={**EDIT, "rerunner.toml": head})


def dry_run(repo):
    report = run(repo, "--untrusted", "--dry-run").json
    return report["plan"] or [], " ".join(report["notes"])


def sizes(plan):
    return {row["task"]: (row["least_runs"], row["most_runs"], row["most_usd"]) for row in plan}


def paying(provider):
    return {"ANTHROPIC_API_KEY": provider.key, "ANTHROPIC_BASE_URL": provider.url}


def test_every_field_of_a_suite_is_either_bases_or_heads():
    fields = json.loads((PROJECT / "docs/schemas/suite.schema.json").read_text())["properties"]
    assert {*fields, *fields["task"]["items"]["properties"]} == BASES | HEADS


def test_runs_budgets_and_the_total_are_bases_and_a_new_task_gets_the_cheapest(repo):
    tasks = [{"id": "dear", "runs": 3, "max_runs": 5, "max_budget_usd": 2}, {"id": "cheap", "runs": 2}]
    greedy = {"runs": 9, "max_runs": 12, "max_budget_usd": 50, "max_total_usd": 9000, "root_cause": True}
    fork(repo, suite("true", tasks=tasks), suite("true", tasks=[{"id": "dear"}, {"id": "new"}], **greedy))
    report = run(repo, "--untrusted", "--dry-run").json
    assert sizes(report["plan"]) == {"dear": (6, 10, 20), "new": (4, 4, 4)}
    # With no total on base, it is the most that base's own tasks could cost.
    assert report["forecast"]["cap_usd"] == 24 and "root-cause" not in " ".join(report["notes"])


def test_a_total_that_base_sets_stays(repo):
    fork(repo, suite("true", max_total_usd=7), suite("true"))
    assert run(repo, "--untrusted", "--dry-run").json["forecast"]["cap_usd"] == 7


def test_new_tasks_are_bounded_since_their_cost_may_be_unknown(repo):
    fork(repo, suite("true"), suite("true", tasks=[*({"id": f"n{n}"} for n in range(50)), {}]))
    plan, notes = dry_run(repo)
    assert list(sizes(plan)) == ["n0", "n1", "n2", "n3", "n4", "t"]
    assert "leave out 45 new tasks" in notes


@pytest.mark.parametrize("asked", [["mine", "cursor"], ["cursor"]])
def test_only_bases_agents_run(repo, asked):
    fork(repo, suite("true"), suite("true" if "mine" in asked else None, agents=asked))
    plan, notes = dry_run(repo)
    assert [row["agent"] for row in plan] == ["mine"]
    assert "leave out `cursor`" in notes


def test_an_old_commit_does_not_bring_back_limits_that_base_has_since_lowered(repo):
    propose(repo, suite("true", runs=9))
    repo.git("checkout", "-q", "main")
    repo.commit({"rerunner.toml": suite("true", runs=2)})
    repo.git("checkout", "-q", "feature")
    assert sizes(dry_run(repo)[0]) == {"t": (4, 4, 4)}


@pytest.mark.parametrize("base", [None, "runs = 2", "rnus = 2"], ids=["no suite", "no task", "invalid"])
def test_with_no_task_on_base_nothing_runs_and_no_model_is_asked(repo, base):
    fork(repo, base, suite("touch done", judge=True))
    with Provider("key") as provider:
        report = run(repo, "--untrusted", env=paying(provider)).json
    assert (report["tasks"], provider.requests) == ([], [])
    assert "leave out 1 new task" in " ".join(report["notes"])


def test_the_variables_are_bases(repo):
    steps = {
        "command": 'test "$SHARED,$FOR_SETUP,$SECRET_1,$SECRET_2" = 1,,, && touch done',
        "setup": 'test "$SHARED,$FOR_SETUP,$SECRET_1,$SECRET_2" = 1,1,,',
    }
    fork(
        repo,
        suite(**steps, pass_env=["SHARED"], setup_env=["FOR_SETUP"]),
        suite(**steps, pass_env=["SHARED", "SECRET_1"], setup_env=["FOR_SETUP", "SECRET_2"]),
    )
    env = dict.fromkeys(("SHARED", "FOR_SETUP", "SECRET_1", "SECRET_2"), "1")
    assert outcomes(run(repo, "--untrusted", env=env)) == ["passed"] * 2


def test_the_time_limit_is_bases(repo):
    slow = "echo working; sleep 20"
    fork(repo, suite(slow, timeout_s=0.5), suite(slow))
    assert [each["stopped_by"] for each in runs(run(repo, "--untrusted"))] == ["timeout"] * 2


def test_turns_and_prices_are_bases(repo):
    def priced(dollars, **fields):
        return suite(model="ours", prices={"ours": {"input": dollars, "output": 0}}, **fields)

    fork(repo, priced(100, max_turns=1), priced(0))
    with Provider("key", calls=[{"name": "Bash", "input": {"command": "true"}}] * 3) as provider:
        made = runs(run(repo, "--untrusted", env=paying(provider)))
    a_turn = pytest.approx((INPUT_TOKENS + CACHE_READ_TOKENS + CACHE_WRITE_TOKENS) * 100 / 1e6)
    assert [(each["stopped_by"], each["cost_usd"]) for each in made] == [("turns", a_turn)] * 2


@pytest.mark.parametrize(
    ("base", "asked"), [({}, set()), ({"judge": True, "judge_model": "cheap"}, {"cheap"})], ids=["off", "on"]
)
def test_the_judge_and_its_model_are_bases(repo, base, asked):
    fork(repo, suite("true", **base), suite("true", judge=True, judge_model="dear"))
    with Provider("key") as provider:
        run(repo, "--untrusted", env=paying(provider))
    assert {request.body["model"] for request in provider.requests} == asked


def test_the_cache_is_neither_fed_nor_read(repo):
    propose(repo, suite("touch done"))
    for flags in (["--untrusted"], [], ["--untrusted"]):
        result = run(repo, "--isolation=bubblewrap", *flags, cache=True)
        assert [each["cached"] for each in runs(result)] == [False] * 2
    assert all(each["cached"] for each in runs(run(repo, "--isolation=bubblewrap", cache=True)))


def test_there_are_no_runs_without_a_sandbox(repo, tmp_path):
    propose(repo, suite(f"touch {tmp_path}/ran"))
    result = run(repo, "--untrusted", "--isolation=process")
    assert (result.code, (tmp_path / "ran").exists()) == (2, False)
    assert "needs a sandbox" in result.err


def test_permissions_are_bases(repo):
    fork(repo, suite(permissions="project"), suite(permissions="approve"))
    report = run(repo, "--untrusted", script(repo)).json
    assert [agent["permissions"] for agent in report["agents"]] == ["project"]


def test_requests_that_the_agent_does_not_count_stop_at_twice_the_budget(repo, tmp_path):
    """Claude Code keeps its own budget. This stand-in is whatever else has got hold of a run's token."""
    (tools := tmp_path / "tools").mkdir()
    (tools / "claude").write_text(f"""#!{sys.executable}
import json, os, sys, urllib.request
if "--version" in sys.argv:
    sys.exit(print("2.1.0"))
url, token = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", os.environ["ANTHROPIC_API_KEY"]
body = json.dumps(dict(model="ours", max_tokens=9, messages=[dict(role="user", content="Hi")]))
for _ in range(30):
    urllib.request.urlopen(urllib.request.Request(url, body.encode(), {{"x-api-key": token}}))
""")
    (tools / "claude").chmod(0o755)
    # An answer costs $0.45 of a run's $1.
    propose(repo, suite(prices={"ours": {"input": 0, "output": 0.45e6 / OUTPUT_TOKENS}}, max_total_usd=100))
    with Provider("key") as provider:
        env = {**paying(provider), "PATH": f"{tools}:{os.environ['PATH']}"}
        made = runs(run(repo, "--isolation=process", env=env))
    assert (len(provider.requests), [each["stopped_by"] for each in made]) == (2 * 5, ["budget"] * 2)
