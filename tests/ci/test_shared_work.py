"""Work that `rerunner ci` shares: with other jobs as shards, and with later pushes through the cache."""

import shutil

import pytest

from tests.ci.test_job import BROKEN, Job
from tests.support.forge import GitLab
from tests.support.suites import EDIT, propose, suite

pytestmark = pytest.mark.heavy


def run_shards(job, count, **variables):
    folder = job.path.parent / "shards"
    for index in range(1, count + 1):
        job.run("--out", folder / str(index), RERUNNER_SHARD=f"{index}/{count}", **variables)
    return folder


def cached(job):
    return [run["cached"] for run in job.report["tasks"][0]["runs"]]


def test_shards_end_in_one_comment_and_a_missing_or_stale_one_fails(repo, github):
    propose(repo, suite("touch done", tasks=[{"id": "a"}, {"id": "b"}]))
    job = Job(repo, github)
    folder = run_shards(job, 2)
    assert github.comments == github.statuses == []

    assert job.run(RERUNNER_MERGE=str(folder)).code == 0
    assert ([task["id"] for task in job.report["tasks"]], job.report["runs_state"]) == (
        ["a", "b"],
        "complete",
    )
    assert (len(github.comments), [status["state"] for status in github.statuses]) == (1, ["success"])

    stale = job.run(RERUNNER_MERGE=str(folder), GITHUB_SHA=job.main)
    assert stale.code == 2 and "Run every job again" in stale.err
    shutil.rmtree(folder / "2")
    assert job.run(RERUNNER_MERGE=str(folder)).code == 2
    assert github.statuses[-1]["state"] == "error" and "2/2" in github.statuses[-1]["description"]


@pytest.mark.parametrize(
    ("fork", "head", "code", "outcome"),
    [(True, BROKEN, 1, "blocked"), (False, {"app.txt": ""}, 0, "skipped")],
)
def test_shards_that_were_held_back_merge(repo, github, fork, head, code, outcome):
    github.fork = fork
    propose(repo, suite(), head=head)
    job = Job(repo, github)
    assert job.run(RERUNNER_MERGE=str(run_shards(job, 2))).code == code
    merged = job.report
    job.run()
    assert (merged, merged["outcome"]) == (job.report, outcome)


def test_a_second_push_reuses_runs_and_an_approved_fork_does_not(repo, github):
    propose(repo, suite("touch done"))
    job = Job(repo, github, "workflow_dispatch", checkout="main")
    approval = {"RERUNNER_PR": "7", "RERUNNER_SHA": github.head_sha}
    for fork, expected in ((True, False), (False, False), (False, True), (True, False)):
        github.fork = fork
        job.run(**approval)
        assert cached(job) == [expected] * 2


def test_a_committed_cache_is_neither_read_nor_left_to_be_saved(repo):
    propose(repo, suite("touch done"), head={**EDIT, "kept/made-up.json": "{}"})
    with GitLab() as gitlab:
        job = Job(repo, gitlab, checkout="feature")
        result = job.run(RERUNNER_CACHE_DIR="kept")
    assert result.code == 0 and "files are committed there" in result.err
    assert (cached(job), list((job.path / "kept").iterdir())) == ([False] * 2, [])
