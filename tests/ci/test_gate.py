"""What holds a merge when the agent was not tested: `require_runs`, drafts and forks."""

import pytest

from tests.ci.test_job import BROKEN, Job
from tests.ci.test_shared_work import run_shards
from tests.support.docker import put_docker
from tests.support.forge import GitLab, outputs
from tests.support.suites import EDIT, propose, suite

TWO_TASKS = [{"id": "a"}, {"id": "b"}]
REQUIRE = {"RERUNNER_REQUIRE_RUNS": "true"}
CHECKS_ONLY = {"RERUNNER_DRAFTS": "checks"}
NO_TASKS = {**EDIT, "rerunner.toml": "runs = 1\n"}


def states(github):
    return [status["state"] for status in github.statuses]


def in_container(job):
    folder = job.path.parent
    return put_docker(folder) | {"PATH": f"{folder}:{job.env['PATH']}", "RERUNNER_RUNTIME": "container"}


@pytest.mark.parametrize(
    ("base", "head", "variables", "code"),
    [
        (False, False, {}, 0),
        (False, False, REQUIRE, 2),
        (False, True, {}, 2),
        (True, False, {"RERUNNER_REQUIRE_RUNS": "false"}, 2),
    ],
    ids=["off", "input", "head", "base alone"],
)
def test_a_lost_key_fails_the_job_wherever_runs_are_required(repo, github, base, head, variables, code):
    propose(repo, suite(require_runs=base), head={**EDIT, "rerunner.toml": suite(require_runs=head)})
    job = Job(repo, github)
    result = job.run(**variables)
    assert (result.code, states(github)) == (code, ["error" if code else "success"])
    assert (job.report["runs_due"], outputs(job.env)["stop-reason"]) == (True, "cannot-run")
    assert ("require_runs" in result.err) == ("require_runs" in "".join(job.report["notes"])) == bool(code)


@pytest.mark.parametrize(
    ("fields", "container", "code"),
    [
        ({}, True, 0),
        ({"setup": "false"}, False, 2),
        ({"setup": "false"}, True, 2),
        ({"tasks": [{"id": "a"}, {"id": "b", "check": "no-such-tool"}]}, False, 2),
    ],
    ids=["made", "setup", "setup in the container", "one task not run"],
)
def test_required_runs_must_be_made(repo, github, fields, container, code):
    propose(repo, suite("touch done", require_runs=True, **fields))
    job = Job(repo, github)
    assert job.run(**(in_container(job) if container else {})).code == code
    assert states(github) == ["pending", "error" if code else "success"]


def test_a_block_is_still_exit_1(repo, github):
    propose(repo, suite(require_runs=True), head=BROKEN)
    assert (Job(repo, github).run().code, states(github)) == (1, ["failure"])


@pytest.mark.parametrize(
    ("text", "head", "event"),
    [
        (None, EDIT, None),
        (suite(), {"app.txt": ""}, None),
        (suite(task={"paths": ["api/**"]}), {"web/CLAUDE.md": "Web.\n"}, None),
        (suite(), EDIT, "merge_group"),
    ],
    ids=["no suite", "skipped", "no task reached", "queue"],
)
def test_nothing_is_required_when_no_runs_are_due(repo, github, text, head, event):
    repo.pull_request({"CLAUDE.md": "Be brief.\n", **({"rerunner.toml": text} if text else {})}, head)
    job = Job(repo, github, event)
    assert (job.run(**REQUIRE).code, states(github), job.report["runs_due"]) == (0, ["success"], False)
    assert not job.report["untested"]


@pytest.mark.parametrize("who", ["fork", "dependabot"])
def test_a_fork_and_dependabot_pass_the_job_and_get_no_status(repo, github, who):
    github.fork = who == "fork"
    propose(repo, suite(require_runs=True))
    job = Job(repo, github)
    assert job.run(GITHUB_ACTOR=f"{who}[bot]").code == 0
    assert (states(github), job.report["runs_due"]) == ([], True)


def test_dependabots_runs_that_fail_to_start_leave_no_pending_status(repo, github):
    propose(repo, suite("touch done", require_runs=True, setup="false"))
    assert Job(repo, github).run(GITHUB_ACTOR="dependabot[bot]").code == 0
    assert states(github) == ["pending", "error"]


@pytest.mark.heavy
def test_the_merging_job_holds_the_shards_to_their_own_requirement(repo, github):
    propose(repo, suite("touch done", tasks=TWO_TASKS))
    job = Job(repo, github)
    folder = run_shards(job, 3, **REQUIRE)
    assert job.run(RERUNNER_MERGE=str(folder)).code == 0

    no_docker = {"RERUNNER_RUNTIME": "container", **in_container(job), "FAILS": "version"}
    assert job.run("--out", folder / "2", RERUNNER_SHARD="2/3", **no_docker, **REQUIRE).code == 2
    assert job.run(RERUNNER_MERGE=str(folder)).code == 2
    assert (states(github), job.report["stop_reason"]) == (["success", "error"], "cannot-run")


@pytest.mark.parametrize("sharded", [False, True])
def test_a_draft_has_no_green_status_to_outlive_it(repo, github, sharded):
    github.draft = True
    propose(repo, suite("touch done", require_runs=True))
    job = Job(repo, github)
    variables = {"RERUNNER_MERGE": str(run_shards(job, 2, **CHECKS_ONLY))} if sharded else CHECKS_ONLY
    assert (job.run(**variables).code, states(github), job.report["runs_due"]) == (0, ["pending"], False)


@pytest.mark.parametrize(("head", "code"), [(EDIT, 2), ({"app.txt": ""}, 0)])
def test_on_gitlab_a_draft_that_awaits_runs_fails_its_pipeline(repo, head, code):
    propose(repo, suite("touch done"), head=head)
    with GitLab(draft=True) as gitlab:
        job = Job(repo, gitlab, checkout="feature")
        assert job.run(**CHECKS_ONLY).code == code
        assert ("run a new pipeline" in job.report["reason"]) == bool(code)
        # Marking it ready and retrying the last job makes no runs either.
        folder = run_shards(job, 1, **CHECKS_ONLY)
        assert job.run(RERUNNER_MERGE=str(folder), CI_MERGE_REQUEST_DRAFT="false").code == code


def test_on_gitlab_required_runs_and_an_approved_forks_fail_the_job(repo):
    propose(repo, suite("touch done", setup="false"))
    with GitLab() as gitlab:
        job = Job(repo, gitlab, checkout="feature")
        assert (job.run().code, job.run(**REQUIRE).code) == (0, 2)
        fork = {"CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "1", "RERUNNER_SHA": gitlab.head_sha}
        assert job.run(**fork, **REQUIRE).code == 0
        assert job.run(**fork, CI_JOB_MANUAL="true").code == 2


@pytest.mark.parametrize("head", [NO_TASKS, {**EDIT, "rerunner.toml": None}], ids=["tasks", "suite"])
def test_a_fork_that_deletes_the_tasks_waits_for_a_maintainer(repo, github, head):
    github.fork = True
    propose(repo, suite("touch done"), head=head)
    job = Job(repo, github, "pull_request_target", checkout="main")
    assert (job.run().code, states(github)) == (0, [])
    assert github.head_sha in job.report["reason"]

    approval = {"RERUNNER_PR": "7", "RERUNNER_SHA": github.head_sha}
    assert job.run(GITHUB_EVENT_NAME="workflow_dispatch", **approval).code == 0
    assert states(github) == ["success"]


def test_a_fork_that_branched_off_before_the_suite_waits_too(repo, github):
    github.fork = True
    repo.pull_request({"CLAUDE.md": "Be brief.\n"}, EDIT)
    repo.git("checkout", "-q", "main")
    repo.commit({"rerunner.toml": suite("touch done")})
    job = Job(repo, github, "pull_request_target", checkout="main")
    event = github.event() | {"pull_request": github.pull_request() | {"merge_commit_sha": None}}
    assert job.run(**github.job(repo.path.parent, "pull_request_target", event)).code == 0
    assert (states(github), job.report["untested"]) == ([], True)


def test_an_approved_fork_whose_setup_fails_is_not_green(repo, github):
    github.fork = True
    propose(repo, suite("touch done"), head={**EDIT, "rerunner.toml": suite("touch done", setup="false")})
    job = Job(repo, github, "workflow_dispatch", checkout="main")
    job.run(RERUNNER_PR="7", RERUNNER_SHA=github.head_sha)
    assert states(github) == ["pending", "error"]


@pytest.mark.parametrize(("fork", "expected"), [(False, ["error"]), (True, [])])
def test_a_job_that_cannot_plan_replaces_the_status_unless_it_is_a_forks(repo, github, fork, expected):
    github.fork = fork
    propose(repo, suite())
    assert (Job(repo, github).run(RERUNNER_SUITE="nowhere.toml").code, states(github)) == (2, expected)


@pytest.mark.parametrize(
    ("setup", "advised"), [("no-such-tool", True), ("echo exited with 127; false", False)]
)
def test_a_setup_that_lacks_a_tool_in_the_container_gets_advice(repo, github, setup, advised):
    propose(repo, suite("true", setup=setup))
    job = Job(repo, github)
    job.run(**in_container(job))
    assert any("The image lacks a tool" in note for note in job.report["notes"]) == advised
