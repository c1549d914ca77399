import json
from pathlib import Path

import pytest

from rerunner.common.errors import RerunnerError
from rerunner.common.files import read_limited
from rerunner.gateway.script import read_script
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
            [{"status": "skipped"}, {**P, "check": "other"}, {"status": None}],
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


@pytest.mark.parametrize(
    ("words", "is_infrastructure"),
    [
        *[
            (words, True)
            for words in (
                "status: \x1b[33m503\x1b[39m",
                "statusCode: 503",
                '{"status": "502"}',
                "503 Server Error: for url",
                "500 Internal Server Error",
                "npm ERR! code E503",
                "responded with a status of 429",
                "{ code: 503 }",
                "Errno::ECONNREFUSED",
                "Net::ReadTimeout",
                "Timeout::Error",
                "::error file=a.js::timeout",
                "ECONNRESET\n" + "\rDownloading 1 of 2" * 5000,
            )
        ],
        *[
            (words, False)
            for words in (
                "FAIL tests\\network\\config.js",
                "test net::timeout::works ... FAILED",
                "a.py::Network",
                "\x1b[92mtest_network\x1b[0m",
                "waiting for network\r\x1b[2Kready",
                "assert r.status_code == 503",
                "line 503",
                "status 5030",
            )
        ],
    ],
    ids=lambda value: repr(value)[:40],
)
def test_patterns_in_real_output(words, is_infrastructure):
    result = triage("unit", words, past_runs([P], "unit", ""))
    assert (result.classification == "infra_flake") == is_infrastructure


@pytest.mark.parametrize("check", [None, "", " Unit\r"])
def test_decoration_changes_no_count(check):
    history = [
        {"status": " passed\r", "check": check},
        failed("2026-12-01T10:00:00.1Z ##[error]a\\b.js: no\r"),
    ]
    assert (
        triage("unit", "\x1b[31ma/b.js: no\x1b[0m", past_runs(history, "unit", "")).classification == "flaky"
    )


@pytest.mark.parametrize(
    ("error", "history", "expected"),
    [
        ("Error: read \x1b[31mECONNRESET\x1b[0m", [P], "infra_flake"),
        ("expected 3, got 4", [P, failed("expected 3, got 4")], "flaky"),
        ("expected 3, got 45", [P, failed("expected 3, got 4")], "insufficient_evidence"),
        ("Test timed out", [failed("Test timed out")], "real_failure"),
    ],
)
def test_a_log_is_judged_by_its_failure(repo, error, history, expected):
    lines = ["timeout: 30", "npm WARN ECONNRESET", "✓ network error", error, *["at f"] * 50]
    lines += ["##[error]Process completed with exit code 1.", "docker network rm"]
    log = "".join(f"2026-12-01T10:00:00.1234567Z {line}\r\n" for line in lines)
    repo.write({"job.log": log, "past.json": json.dumps(history)})
    result = repo.rerunner("triage", "--check=unit", "--log=job.log", "--past=past.json", "--json")
    assert result.json["classification"] == expected


def test_a_status_that_does_not_count_is_named():
    assert "`ok`" in triage("unit", "x", past_runs([{"status": "ok"}, failed("x")], "unit", "")).evidence[-1]


def test_endless_input_is_refused(repo):
    repo.write({"past.json": "[]"})
    history = repo.rerunner("triage", "--check=unit", "--past=/dev/zero")
    log = repo.rerunner("triage", "--check=unit", "--past=past.json", "--log=/dev/zero")
    assert (history.code, log.code) == (1, 2) and "8 MiB" in history.err and "16 MiB" in log.err
    with pytest.raises(RerunnerError, match="at most 8 MiB"):
        read_script(Path("/dev/zero"))


def test_a_small_file_takes_little_memory_whatever_the_limit(tmp_path):
    (tmp_path / "small").write_text("{}")
    assert read_limited(tmp_path / "small", 2**60) == b"{}"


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


@pytest.mark.parametrize("earlier", ["no cafe\u0301", "no café.", "\uff4e\uff4f café"])
def test_a_signature_is_the_same_in_another_spelling(earlier):
    assert (
        triage("unit", "no café", past_runs([P, failed(earlier)], "unit", "past")).classification == "flaky"
    )


def test_a_check_is_the_same_in_another_spelling():
    history = [{**P, "check": name} for name in ("café.", "cafe\u0301", "\uff43afé", "cafe")]
    assert len(past_runs(history, "café", "past")) == 3
