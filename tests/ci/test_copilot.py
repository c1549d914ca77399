"""A CI job for a team that has only Copilot's files."""

import json

import pytest

from tests.ci.test_gate import in_container
from tests.ci.test_job import Job
from tests.support.provider import Provider
from tests.support.suites import suite

RULE = ".github/instructions/api.instructions.md"
KEY = "made-up-provider-key"


def test_a_change_to_its_instructions_is_reviewed_with_no_suite(repo, github):
    repo.pull_request({RULE: "Be brief.\n"}, {RULE: "Be very brief.\n"})
    job = Job(repo, github)
    assert job.run().code == 0
    changed = [(each["agent"], each["path"]) for each in job.report["context"] if each["status"] == "changed"]
    assert changed == [("copilot", RULE)]


@pytest.mark.heavy
def test_the_container_gets_the_providers_key_and_no_github_token(repo, github):
    base = {RULE: "Be brief.\n", "rerunner.toml": suite(agents=["copilot"], task={"check": "true"})}
    repo.pull_request(base, {RULE: "Be very brief.\n"})
    job = Job(repo, github)
    with Provider(KEY) as provider:
        own = {"TYPE": "anthropic", "BASE_URL": provider.url, "API_KEY": KEY}
        variables = {f"COPILOT_PROVIDER_{name}": value for name, value in own.items()}
        result = job.run(**in_container(job), **variables, COPILOT_GITHUB_TOKEN="made-up-login")
    assert [run["outcome"] for run in job.report["tasks"][0]["runs"]] == ["passed"] * 2, result.err
    assert sum("Be very brief." in json.dumps(request.body) for request in provider.requests) == 1
    calls = (job.path.parent / "calls").read_text().splitlines()
    words = [word for line in calls for word in json.loads(line)["words"]]
    assert "--env=COPILOT_PROVIDER_API_KEY" in words
    assert not any("GITHUB_TOKEN" in word for word in words)
