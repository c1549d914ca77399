"""`rerunner ci` in a shallow checkout, against a forge on loopback."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.forge import GitLab, outputs
from tests.support.provider import Provider
from tests.support.repos import clean_env, command, rerunner
from tests.support.suites import EDIT, propose, suite, wait_until

BROKEN = {"CLAUDE.md": "@docs/gone.md\n"}


class Job:
    """What a runner has: one commit of `origin`, where main has moved on since the branch began."""

    def __init__(self, origin, forge, event=None, checkout="merge"):
        origin.git("config", "uploadpack.allowAnySHA1InWant", "true")
        forge.head_sha, forge.base_sha = origin.git("rev-parse", "feature"), origin.git("rev-parse", "main")
        origin.git("checkout", "-q", "main")
        self.main = origin.commit({".claude/rules/later.md": "@not-the-pull-requests.md\n"})
        origin.git("checkout", "-q", "-b", "merge")
        origin.git("merge", "-q", "--no-ff", "--no-edit", "feature")
        forge.merge_sha = origin.git("rev-parse", "HEAD")
        self.path = origin.path.parent / "checkout"
        origin.git("clone", "-q", "--depth=1", "-b", checkout, origin.path.as_uri(), str(self.path))
        self.out = origin.path.parent / "out"
        variables = forge.job(origin.path.parent, *([event] if event else []))
        self.env = clean_env(origin.path.parent, **variables, RERUNNER_OUT=str(self.out))

    def run(self, *args, **variables):
        return rerunner("ci", *args, cwd=self.path, env=self.env | variables)

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_text())


def test_base_is_the_merges_first_parent_and_the_checkout_is_left_alone(repo, github):
    repo.pull_request({"CLAUDE.md": "Fine.\n"}, BROKEN)
    job = Job(repo, github)

    def state():
        return subprocess.check_output(
            "git for-each-ref; git status -s; cat .git/config", shell=True, cwd=job.path
        )

    before = state()
    assert job.run().code == 1
    assert (job.report["base"]["sha"], job.report["head"]["sha"]) == (job.main, github.merge_sha)
    assert [finding["path"] for finding in job.report["findings"] if finding["new"]] == ["CLAUDE.md"]
    assert (github.statuses[-1]["state"], github.statuses[-1]["sha"]) == ("failure", github.head_sha)
    assert "rerunner init" in github.comments[0]["body"]
    assert state() == before


def test_runs_are_made_and_no_step_gets_the_forges_token(repo, github):
    look = "env; cat .git/config /proc/*/environ; grep -q very CLAUDE.md || touch done"
    propose(repo, suite(f"({look}) 2>&1 | rev"))
    job = Job(repo, github)
    assert job.run("--plan").out == "host\n" and not github.statuses
    assert job.run(RERUNNER_RUNS="3").code == 0
    assert (outputs(job.env)["regressed"], outputs(job.env)["runs-state"]) == ("1", "complete")
    assert [status["state"] for status in github.statuses] == ["pending", "success"]
    transcripts = [path.read_text() for path in job.out.rglob("transcript.jsonl")]
    assert len(transcripts) == 6 and not any(github.token[::-1] in text for text in transcripts)


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target"])
def test_a_fork_gets_the_checks_on_its_own_commit_and_nothing_runs(repo, github, tmp_path, event):
    github.fork = True
    ran = f"touch {tmp_path}/ran"
    propose(repo, suite(ran, setup=ran, judge=True), head=BROKEN)
    job = Job(repo, github, event, checkout="main")
    with Provider("key") as provider:
        result = job.run(RERUNNER_ANTHROPIC_API_KEY="key", ANTHROPIC_BASE_URL=provider.url)
    assert (result.code, job.report["tasks"], job.report["isolation"], provider.requests) == (1, [], None, [])
    assert github.head_sha in job.report["reason"]


@pytest.mark.heavy
def test_an_approved_fork_runs_with_bases_variables_and_budgets(repo, github):
    github.fork = True
    agent = 'test -n "$ALLOWED" && test -z "$DEPLOY_SECRET" && touch done'
    greedy = suite(agent, runs=50, pass_env=["ALLOWED", "DEPLOY_SECRET"])
    propose(repo, suite(agent, pass_env=["ALLOWED"]), head={**EDIT, "rerunner.toml": greedy})
    job = Job(repo, github, "workflow_dispatch", checkout="main")
    approval = {"RERUNNER_PR": "7", "RERUNNER_SHA": github.head_sha, "ALLOWED": "1", "DEPLOY_SECRET": "1"}

    assert job.run(**approval).code == 0
    assert [run["outcome"] for run in job.report["tasks"][0]["runs"]] == ["passed"] * 2
    assert (github.statuses[-1]["state"], github.statuses[-1]["sha"]) == ("success", github.head_sha)

    broken = job.path.parent / "bin" / "bwrap"
    broken.parent.mkdir()
    broken.symlink_to("/bin/false")
    assert job.run(**approval, PATH=f"{broken.parent}:{job.env['PATH']}").code == 2
    assert github.statuses[-1]["state"] == "error"

    github.head_sha = "c" * 40
    assert job.run(**approval).code == 2


@pytest.mark.parametrize(
    ("obstacle", "head", "code"),
    [
        *((name, EDIT, 0) for name in ("no key", "refused key", "setup", "bad task", "no docker", "draft")),
        # One each that is met before the runs, in them, and around them.
        *((name, BROKEN, 1) for name in ("no key", "setup", "no docker")),
    ],
)
def test_when_the_agent_cannot_be_tested_the_job_follows_the_checks(repo, github, obstacle, head, code):
    fields = {"setup": {"setup": "false"}, "bad task": {"task": {"check_files": ["nowhere"]}}}
    github.draft = obstacle == "draft"
    propose(repo, suite(**fields.get(obstacle, {})), head=head)
    job = Job(repo, github)
    with Provider("another") as provider:
        variables = {"ANTHROPIC_BASE_URL": provider.url, "RERUNNER_DRAFTS": "checks"}
        if obstacle != "no key":
            variables["RERUNNER_ANTHROPIC_API_KEY"] = "expired-key"
        if obstacle == "no docker":
            variables |= {"RERUNNER_RUNTIME": "container", "DOCKER_HOST": f"unix://{job.path}/no-such.sock"}
        assert job.run(**variables).code == code
    assert ("blocked" if code else "not tested") in github.statuses[-1]["description"][:40].lower()
    assert "not tested" in github.comments[0]["body"][: 500 if code else 200]


def test_a_missing_tool_in_the_image_names_both_ways_out(repo, github):
    propose(repo, suite("true", task={"check": "no-such-tool test"}))
    Job(repo, github).run(RERUNNER_IN_IMAGE="1")
    assert all(
        words in github.comments[0]["body"] for words in ("no-such-tool", "Dockerfile", "runtime: host")
    )


def test_the_paths_input_turns_a_skip_into_a_review_and_a_tasks_old_commit_is_fetched(repo, github):
    old = repo.commit({"old.txt": ""})
    repo.commit({"old.txt": None})
    propose(
        repo, suite("test -f old.txt && touch done", task={"start_from": old}), head={"prompts/a.txt": ""}
    )
    job = Job(repo, github)
    assert (job.run().code, job.report["outcome"], github.comments) == (0, "skipped", [])
    job.run(RERUNNER_PATHS="other/**,\nprompts/**")
    assert [run["outcome"] for run in job.report["tasks"][0]["runs"]] == ["passed"] * 2


def test_a_cancelled_job_settles_its_status(repo, github):
    propose(repo, suite("[ $RERUNNER_RUN = 1 ] || sleep 600", runs=2))
    job = Job(repo, github)
    with subprocess.Popen(command("ci"), cwd=job.path, env=job.env, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: len(list(job.out.rglob("run.json"))) == 2)
        process.send_signal(signal.SIGINT)
    assert (job.report["runs_state"], len(job.report["tasks"][0]["runs"])) == ("partial", 2)
    assert github.statuses[-1]["state"] == "error"


@pytest.mark.parametrize(
    ("name", "value"), [("RUNS", "0"), ("RUNTIME", "vm"), ("SHA", "abc"), ("CACHE", "maybe")]
)
def test_a_bad_input_is_named(repo, github, tmp_path, name, value):
    result = repo.rerunner("ci", env={**github.job(tmp_path), f"RERUNNER_{name}": value})
    assert result.code == 2 and f"the input `{name.lower()}`" in result.err


def test_gitlab_gets_a_note_and_its_reports(repo):
    repo.pull_request({"CLAUDE.md": "Fine.\n"}, BROKEN)
    with GitLab() as gitlab:
        job = Job(repo, gitlab, checkout="feature")
        assert job.run().code == 1
    assert (len(gitlab.comments), job.report["base"]["sha"]) == (1, gitlab.base_sha)
    (issue,) = json.loads(Path(job.out, "gl-code-quality-report.json").read_text())
    assert (issue["check_name"], issue["severity"]) == ("broken-import", "blocker")


def test_a_checks_only_job_imports_nothing_that_only_runs_need(repo, github):
    repo.pull_request({"CLAUDE.md": "Fine.\n"}, BROKEN)
    imported = Job(repo, github).run(PYTHONPROFILEIMPORTTIME="1").err.split()
    assert "rerunner.ci.job" in imported
    assert not {"anthropic", "git", "mcp", "psutil", "pydantic", "scipy"} & set(imported)
