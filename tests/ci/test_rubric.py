"""A rubric in a CI job: its key is looked for before the container is built, and is then passed in."""

import json

import pytest

from tests.ci.test_gate import in_container
from tests.ci.test_job import Job
from tests.runs.test_rubric import KEY, aimed_at, judge, rubric_suite
from tests.support.suites import propose


@pytest.mark.heavy
def test_the_container_gets_the_judges_key_and_a_run_does_not(repo, github):
    propose(repo, rubric_suite())
    job = Job(repo, github)
    variables, calls = in_container(job), job.path.parent / "calls"
    assert job.run(**variables).code == 0
    assert "`rubric`, and there is no key" in job.report["reason"] and not calls.exists()
    with judge() as provider:
        job.run(**variables, **aimed_at(provider), GEMINI_API_KEY="not-needed-key")
    assert [run["outcome"] for run in job.report["tasks"][0]["runs"]] == ["passed"] * 2
    words = [word for line in calls.read_text().splitlines() for word in json.loads(line)["words"]]
    assert "--env=OPENAI_API_KEY" in words and "--env=GEMINI_API_KEY" not in words
    # The agent wrote its environment into the diff that the judge was sent.
    sent = json.dumps(provider.requests[0].body)
    assert "RERUNNER_RESULT=" in sent and "OPENAI_" not in sent and KEY not in sent
