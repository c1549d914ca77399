"""The template, included as a user would, under gitlab-ci-local. Its shell executor ignores the image."""

import json
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from tests.action.hosting import BASE, BREAK, FIX, FORGE_TOOLS, push, shallow_checkout, tool_env
from tests.action.offline import run_offline
from tests.support.forge import GitLab
from tests.support.repos import PROJECT
from tests.support.suites import propose, suite

pytestmark = pytest.mark.heavy

PIPELINE = {
    "ci/rerunner.yml": (PROJECT / "templates/gitlab/rerunner.yml").read_text(),
    # The project's own `before_script` must not reach our jobs.
    ".gitlab-ci.yml": "include: [{local: ci/rerunner.yml}]\ndefault: {before_script: [exit 9]}\n",
}


@pytest.fixture
def forge():
    with GitLab() as server:
        yield server


def pipeline(repo, forge, *jobs, **variables):
    """The finished process, and a function that reads an artifact of the one job that ran."""
    push(repo, forge)
    checkout = shallow_checkout(repo, forge.head_sha).path
    variables = forge.job(manual=bool(jobs)) | variables
    command = [
        FORGE_TOOLS / "node_modules/.bin/gitlab-ci-local",
        *jobs,
        *("--force-shell-executor", "--shell-isolation"),
        *(f"--variable={name}={value}" for name, value in variables.items()),
    ]
    done = run_offline(command, urlsplit(forge.url).port, cwd=checkout, env=tool_env(checkout.parent))
    print(done.stdout)

    def artifact(name):
        (path,) = checkout.glob(f".gitlab-ci-local/artifacts/*/**/rerunner-out/{name}")
        return path.read_text()

    return done, artifact


def test_a_broken_import_fails_the_job_until_a_second_push_fixes_it(repo, forge):
    repo.pull_request(BASE | PIPELINE, BREAK)
    done, artifact = pipeline(repo, forge)
    assert done.returncode == 1
    assert "CLAUDE.md" in [
        each["location"]["path"] for each in json.loads(artifact("gl-code-quality-report.json"))
    ]
    assert ElementTree.fromstring(artifact("junit.xml")).findall(".//failure")
    (first,) = [note["body"] for note in forge.comments]

    repo.commit(FIX)
    done, artifact = pipeline(repo, forge)
    assert (done.returncode, json.loads(artifact("report.json"))["outcome"]) == (0, "passed")
    (second,) = [note["body"] for note in forge.comments]
    assert second != first


def test_parallel_jobs_end_in_one_note(repo, forge):
    files = {
        "ci/shards.yml": (PROJECT / "templates/gitlab/rerunner-shards.yml").read_text(),
        ".gitlab-ci.yml": "include: [ci/rerunner.yml, ci/shards.yml]\nrerunner: {parallel: 2}\n",
    }
    propose(repo, suite("touch done", tasks=[{"id": "a"}, {"id": "b"}]), base=PIPELINE | files)
    done, artifact = pipeline(repo, forge)
    assert (done.returncode, len(forge.comments)) == (0, 1)
    assert [task["id"] for task in json.loads(artifact("report.json"))["tasks"]] == ["a", "b"]


def test_a_fork_gets_runs_only_from_the_manual_job_with_the_reviewed_commit(repo, forge):
    propose(repo, suite("touch done"), base=PIPELINE)
    forge.fork = True
    done, artifact = pipeline(repo, forge)
    assert (done.returncode, json.loads(artifact("report.json"))["runs_state"]) == (0, "not-run")

    done, _ = pipeline(repo, forge, "rerunner-fork")
    assert "RERUNNER_SHA: Start this job with" in done.stdout

    _, artifact = pipeline(repo, forge, "rerunner-fork", RERUNNER_SHA=forge.head_sha)
    assert json.loads(artifact("report.json"))["runs_state"] == "complete"
