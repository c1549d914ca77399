"""A job's runs get the tags and the default branch that its shallow checkout lacks."""

from tests.ci.test_job import Job
from tests.support.suites import propose, suite


def test_a_shallow_jobs_setup_finds_a_tag_that_was_not_fetched(repo, github):
    repo.commit({"old.txt": ""})
    repo.git("tag", "v1.0")
    for number in range(3):
        repo.commit({"old.txt": str(number)})
    propose(repo, suite("touch done", setup='test "$(git describe)" = v1.0 && git diff origin/main...'))
    job = Job(repo, github)
    repo.git("tag", "v2.0")
    repo.git("checkout", "-q", "main")
    job.run(RERUNNER_RUNTIME="host")
    assert [task["head"]["passed"] for task in job.report["tasks"]] == [1]
