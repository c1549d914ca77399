"""A provider that refuses every request fails the job only where runs are required."""

import pytest

from tests.ci.test_job import Job
from tests.support.faulty_provider import KEY, FaultyProvider, words
from tests.support.forge import outputs
from tests.support.suites import EDIT, propose, suite


@pytest.mark.parametrize(
    ("fault", "required", "code", "state"),
    [("404", False, 0, "success"), ("404", True, 2, "error"), ("spend-cap", True, 2, "error")],
)
def test_the_exit_code_on_a_refusal(repo, github, fault, required, code, state):
    propose(repo, suite(require_runs=required))
    job = Job(repo, github)
    with FaultyProvider("anthropic", lambda text, step: fault, "claude-code") as provider:
        result = job.run(RERUNNER_ANTHROPIC_API_KEY=KEY, ANTHROPIC_BASE_URL=provider.url)
    comment = github.comments[0]["body"]
    assert (result.code, github.statuses[-1]["state"]) == (code, state)
    assert outputs(job.env)["stop-reason"] == "refused"
    assert words("anthropic", fault) in comment and "❔" in comment and "✅" not in comment
    assert "retired" not in comment


def test_a_change_that_replaces_a_retired_model_is_told_what_to_do(repo, github):
    propose(repo, suite(model="old-model"), head={**EDIT, "rerunner.toml": suite(model="new-model")})
    job = Job(repo, github)
    with FaultyProvider(
        "anthropic", lambda text, step: "404" if "old-model" in text else None, "claude-code"
    ) as provider:
        result = job.run(RERUNNER_ANTHROPIC_API_KEY=KEY, ANTHROPIC_BASE_URL=provider.url)
    assert (result.code, job.report["stop_reason"]) == (0, "refused")
    assert "If `old-model` is retired" in job.report["reason"] and "`new-model`" in job.report["reason"]
    assert "✅" not in github.comments[0]["body"]
