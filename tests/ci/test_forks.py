"""What `rerunner ci` lets a fork do, before and after a maintainer approves its commit."""

import json
import os

import pytest

from rerunner.ci.image import PUBLISHED
from tests.ci.test_job import Job
from tests.support.docker import put_docker
from tests.support.forge import GitLab
from tests.support.suites import EDIT, propose, suite

pytestmark = pytest.mark.heavy

DOCKERFILE = f"FROM {PUBLISHED}:v1\nRUN echo "


class Approved(Job):
    """The job that a maintainer starts by hand, with a stand-in for `docker`."""

    def __init__(self, repo, github, docker_fails="", runtime="container"):
        github.fork = True
        super().__init__(repo, github, "workflow_dispatch", checkout="main")
        self.tools = repo.path.parent / "tools"
        self.tools.mkdir()
        self.env |= put_docker(self.tools, docker_fails)
        self.env |= {"PATH": f"{self.tools}:{self.env['PATH']}", "RERUNNER_RUNTIME": runtime}
        self.env |= {"RERUNNER_PR": "7", "RERUNNER_SHA": github.head_sha}

    def docker(self, verb):
        log = self.tools / "calls"
        calls = map(json.loads, log.read_text().splitlines() if log.exists() else ())
        return [call for call in calls if call["words"][0] == verb]


def outcomes(job):
    return [run["outcome"] for task in job.report["tasks"] for run in task["runs"]]


def test_the_container_holds_a_fork_to_bases_suite_and_dockerfile_and_has_no_cache(repo, github):
    agent = 'test -n "$ALLOWED" && touch done'
    greedy = suite(agent, runs=2, pass_env=["ALLOWED", "SECRET_1"], setup_env=["SECRET_2"])
    base = {"ci/Dockerfile": DOCKERFILE + "base"}
    head = {**EDIT, "rerunner.toml": greedy, "ci/Dockerfile": DOCKERFILE + "head"}
    propose(repo, suite(agent, pass_env=["ALLOWED"]), base, head)
    job = Approved(repo, github)
    job.run(RERUNNER_IMAGE="ci/Dockerfile", ALLOWED="1", SECRET_1="1", SECRET_2="1")

    assert outcomes(job) == ["passed"] * 2 and job.report["isolation"] != "process"
    [build] = job.docker("build")
    assert build["files"]["Dockerfile"].endswith("RUN echo base")
    words = job.docker("run")[0]["words"]
    assert [word for word in words if word.startswith("--env=")] == ["--env=ALLOWED"]
    assert not any(word.endswith(":/job/cache") for word in words)


def test_a_dockerfile_that_only_the_fork_has_is_neither_built_nor_taken_for_an_images_name(repo, github):
    propose(repo, suite("touch done"), head={**EDIT, "ci/image": DOCKERFILE + "head"})
    job = Approved(repo, github)
    job.run(RERUNNER_IMAGE="ci/image")
    assert "which base lacks" in job.report["reason"]
    assert job.docker("build") == job.docker("pull") == job.docker("run") == []


def test_a_suite_that_the_job_wrote_does_not_enter_a_forks_container(repo, github):
    propose(repo, None, {"ci/suite.toml": suite("touch done")})
    job = Approved(repo, github, docker_fails="run")
    (job.path / "ci/suite.toml").write_text("# Written by an earlier step.")
    stand_in, found = (job.tools / "docker").rename(job.tools / "stand-in"), job.tools / "found"
    (job.tools / "docker").write_text(
        f'#!/bin/sh\nfind "$RUNNER_TEMP" -name suite.toml >> {found}\nexec {stand_in} "$@"\n'
    )
    (job.tools / "docker").chmod(0o755)
    job.run(RERUNNER_SUITE="ci/suite.toml")
    assert job.docker("run") and found.read_text() == ""


def test_a_fork_that_cannot_be_merged_gets_the_limits_and_dockerfile_of_todays_base(repo, github):
    propose(repo, suite("touch done", runs=2), {"ci/Dockerfile": DOCKERFILE + "old"})
    repo.git("checkout", "-q", "main")
    repo.commit({"rerunner.toml": suite("touch done"), "ci/Dockerfile": DOCKERFILE + "today"})
    job = Approved(repo, github)
    github.merge_sha = None
    job.run(RERUNNER_IMAGE="ci/Dockerfile")
    assert outcomes(job) == ["passed"] * 2
    assert job.docker("build")[0]["files"]["Dockerfile"].endswith("RUN echo today")


@pytest.mark.parametrize(
    ("state", "variables", "words"),
    [
        ("closed", {}, "is closed"),
        ("open", {"RERUNNER_SHA": "f" * 40}, "moved on"),
        ("open", {"RERUNNER_SHA": ""}, "needs both"),
    ],
)
def test_an_approval_holds_only_for_an_open_pull_requests_named_commit(repo, github, state, variables, words):
    propose(repo, suite("touch done"))
    job = Approved(repo, github)
    pull = github.pull_request()
    github.pull_request = lambda: {**pull, "state": state}
    result = job.run(**variables)
    assert (result.code, job.docker("run"), github.statuses) == (2, [], [])
    assert words in result.err


def test_a_test_merge_of_another_commit_is_not_what_runs(repo, github):
    propose(repo, suite("test ! -f unread && touch done"))
    job = Approved(repo, github, runtime="host")
    repo.git("checkout", "-q", "feature")
    later = repo.commit({"unread": ""})
    github.merge_sha = repo.git("commit-tree", "HEAD^{tree}", "-p", "main", "-p", later, "-m", "merge")
    job.run()
    assert (job.report["head"]["sha"], outcomes(job)) == (github.head_sha, ["passed"] * 2)


@pytest.mark.parametrize("in_image", ["", "1"], ids=["runner", "image"])
def test_without_bubblewrap_a_fork_runs_as_another_user_in_the_image_or_not_at_all(repo, github, in_image):
    propose(repo, suite("touch done"))
    job = Approved(repo, github, runtime="host")
    (job.tools / "bwrap").symlink_to("/bin/false")
    result = job.run(RERUNNER_IN_IMAGE=in_image)
    if in_image and os.geteuid() == 0:
        assert job.report["isolation"] == "user"
    else:
        assert (result.code, github.statuses[-1]["state"]) == (2, "error")


@pytest.mark.parametrize("event", ["issue_comment", "workflow_run", "merge_group"])
def test_a_comment_another_workflow_or_a_merge_queue_starts_no_agent(repo, github, event):
    propose(repo, suite("touch done"))
    job = Job(repo, github, event, checkout="main")
    assert (job.run().code, outcomes(job)) == (0, [])
    if event == "merge_group":
        assert ([status["state"] for status in github.statuses], github.comments) == (["success"], [])


def test_an_unapproved_run_leaves_the_approved_runs_comment_and_status(repo, github, tmp_path):
    propose(repo, suite("touch done"))
    job = Approved(repo, github, runtime="host")
    job.run()
    comment, statuses = github.comments[0]["body"], list(github.statuses)
    # The approval's variables count for nothing in another event.
    job.run(**github.job(tmp_path, "pull_request_target"))
    assert outcomes(job) == []
    assert ([each["body"] for each in github.comments], github.statuses) == ([comment], statuses)


def test_on_gitlab_only_a_manual_job_that_names_the_newest_commit_runs_a_fork(repo):
    propose(repo, suite("touch done"), head={**EDIT, "rerunner.toml": suite("touch done", runs=2)})
    with GitLab(fork=True) as gitlab:
        job = Job(repo, gitlab, checkout="feature")
        manual, named = {"CI_JOB_MANUAL": "true"}, {"RERUNNER_SHA": gitlab.head_sha}
        for half in (manual, named):
            job.run(**half)
            assert outcomes(job) == []
        job.run(**manual, **named)
        assert outcomes(job) == ["passed"] * 2

        # Without a token, the pipeline's own commit is all that there is to compare with.
        other = job.run(**manual, RERUNNER_SHA="f" * 40, RERUNNER_GITLAB_TOKEN="")
        elsewhere = job.run(**manual, **named, RERUNNER_PR="8")
        gitlab.head_sha = "e" * 40
        pushed_since = job.run(**manual, **named)
    assert [each.code for each in (other, elsewhere, pushed_since)] == [2, 2, 2]
    assert "moved on" in other.err and "moved on" in pushed_since.err and "not 8" in elsewhere.err


def test_a_merge_train_starts_no_agent(repo):
    propose(repo, suite("touch done"))
    with GitLab() as gitlab:
        job = Job(repo, gitlab, "merge_train")
        assert (job.run().code, outcomes(job), gitlab.comments) == (0, [], [])


@pytest.mark.parametrize(("on_base", "code"), [(True, 2), (False, 0)])
def test_whether_runs_are_required_of_a_fork_is_bases_choice(repo, github, on_base, code):
    head = {**EDIT, "rerunner.toml": suite(require_runs=not on_base)}
    propose(repo, suite(require_runs=on_base), head=head)
    # With no key, the runs cannot be made.
    assert Approved(repo, github).run().code == code
    assert github.statuses[-1]["state"] == "error"


def test_a_fork_from_before_the_suite_still_waits_for_a_maintainer(repo, github):
    propose(repo, None)
    repo.git("checkout", "-q", "main")
    repo.commit({"rerunner.toml": suite("touch done")})
    github.fork = True
    job = Job(repo, github, "pull_request_target", checkout="main")
    github.merge_sha = None
    job.run(**github.job(repo.path.parent, "pull_request_target"))
    assert (github.statuses, job.report["untested"]) == ([], True)


def test_a_head_that_is_no_commit_id_reaches_neither_git_nor_the_api(repo, github, tmp_path):
    propose(repo, suite("touch done"))
    github.fork, github.head_sha = True, "feature"
    result = repo.rerunner("ci", env=github.job(tmp_path, "pull_request_target"))
    assert (result.code, github.requests) == (2, [])
    assert "must be a full commit id" in result.err


def test_a_failed_job_that_anyone_can_start_sets_no_status(repo, github, tmp_path):
    propose(repo, suite("touch done"))
    # Neither commit of this event exists.
    github.fork = True
    assert repo.rerunner("ci", env=github.job(tmp_path, "pull_request_target")).code == 2
    assert github.statuses == []


def test_on_gitlab_an_approved_fork_gets_the_limits_of_the_targets_tip(repo):
    propose(repo, suite("touch done", runs=2))
    with GitLab(fork=True) as gitlab:
        job = Job(repo, gitlab, checkout="feature")
        repo.git("checkout", "-q", "main")
        repo.commit({"rerunner.toml": suite("touch done")})
        job.run(CI_JOB_MANUAL="true", RERUNNER_SHA=gitlab.head_sha)
    assert outcomes(job) == ["passed"] * 2


def test_in_the_image_a_fork_is_refused_when_no_sandbox_works(repo, github):
    propose(repo, suite("touch done"))
    job = Approved(repo, github, runtime="host")
    (job.tools / "bwrap").symlink_to("/bin/false")
    (job.tools / "sitecustomize.py").write_text("import os\nos.geteuid = lambda: 1000\n")
    result = job.run(RERUNNER_IN_IMAGE="1", PYTHONPATH=str(job.tools))
    assert (result.code, github.statuses[-1]["state"]) == (2, "error")
