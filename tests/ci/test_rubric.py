"""A rubric in a CI job: its key is looked for before the container is built, and is then passed in."""

import json

import pytest

from tests.ci.test_gate import in_container
from tests.ci.test_job import Job
from tests.runs import test_eval_cases as cases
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


def test_with_no_judge_a_job_runs_the_eval_cases_that_it_can_grade(repo, github):
    cases.propose(repo, [cases.SEARCH, cases.CASE], cases.skill("tidy", body="Work hard."))
    job = Job(repo, github)
    result = job.run()
    assert result.code == 0 and [len(task["runs"]) for task in job.report["tasks"]] == [2, 0]
    assert result.err.index("cannot be graded or run: `tidy/1`") < result.err.index("[1/2]")
    assert "cannot be graded or run" in github.comments[0]["body"]


def test_a_job_whose_cases_all_need_the_missing_judge_says_so(repo, github):
    cases.propose(repo, [cases.CASE], cases.skill("tidy", body="Work hard."))
    job = Job(repo, github)
    assert job.run().code == 0 and job.report["untested"]
    assert "cannot be graded or run" in github.comments[0]["body"]
