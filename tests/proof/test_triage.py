import json

import pytest

from rerunner.proof.triage import past_runs, triage
from tests.support.suites import out, propose, run, runs, suite

P = {"status": "Passed"}


def failed(signature=None):
    return {"status": "failure", "error_signature": signature}


@pytest.mark.parametrize(
    ("signature", "history", "expected"),
    [
        (
            "timeout",
            [{"status": "skipped"}, {**P, "check": "other"}, {**P, "check": None}],
            "insufficient_evidence",
        ),
        ("boom", [P, failed("boom")], "flaky"),
        ("timeout", [P, failed("timeout")], "flaky"),
        ("timeout", [P, P], "infra_flake"),
        ("timeout", [failed("boom"), failed("boom")], "infra_flake"),
        ("timeout", [failed("timeout"), failed()], "infra_flake"),
        ("timeout", [failed("timeout")], "real_failure"),
        (None, [failed("a"), failed("b")], "real_failure"),
        ("boom", [failed("boom"), failed("other")], "insufficient_evidence"),
        ("boom", [P, failed("Boom")], "insufficient_evidence"),
        (None, [P, failed()], "insufficient_evidence"),
        *[(words, [P], "infra_flake") for words in ("HTTP 529 overloaded", "rate_limit_error", "ETIMEDOUT")],
        ("test_login failed: ReadTimeout", [P], "infra_flake"),
        *[
            (f"{name} failed", [P], "insufficient_evidence")
            for name in ("test_network_config", "TestTimeout", "tests/dns/a.py::b", "network.spec.ts")
        ],
    ],
)
def test_the_rules(signature, history, expected):
    assert triage("unit", signature, past_runs(history, "unit", "")).classification == expected


def test_the_command(repo):
    repo.write({"past.json": "\ufeff" + json.dumps([{**P, "check": "unit"}, failed("x")], indent=1)})
    result = repo.rerunner(
        "triage", "--check", " unit ", "--signature=ECONNRESET", "--past=past.json", "--json"
    ).json
    assert list(result) == ["check", "classification", "recommendation", "evidence", "past_summary"]
    assert (result["check"], result["recommendation"]) == ("unit", "rerun") and "econnreset" in result[
        "evidence"
    ][1]
    assert list(result["past_summary"].values()) == [2, 1, 1, 0]


@pytest.mark.parametrize(
    ("history", "named"),
    [
        (None, "cannot be read"),
        ("[\n{", "past.json:2"),
        ("{}", "array"),
        ('[{"status": "pass"}, 5]', "entry 2"),
    ],
)
def test_a_bad_history_is_exit_1(repo, history, named):
    repo.write({"past.json": history})
    result = repo.rerunner("triage", "--check=unit", "--past=past.json")
    assert result.code == 1 and named in result.err


def test_a_review_retries_and_advises_by_the_same_patterns(repo):
    tasks = [
        {"id": "broken", "check": "echo test_network failed; false"},
        {"id": "shaky", "check": "cat said; false"},
        {"id": "overloaded"},
    ]
    agent = """case $RERUNNER_TASK$RERUNNER_RUN in shaky1) echo connection reset > said;;
    overloaded1) echo 'API error 529' >&2; exit 1;; esac"""
    propose(repo, suite(agent, tasks=tasks, runs=2))
    result = run(repo)
    assert [task["triage"]["recommendation"] for task in result.json["tasks"][:2]] == ["fix", "rerun"]
    assert "Rerun it" in (out(repo) / "report.md").read_text()
    assert [(each["attempts"], each["counted"]) for each in runs(result, "head", task=2)] == [
        (3, False),
        (1, True),
    ]
