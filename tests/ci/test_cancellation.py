"""A job that is cancelled at any step exits 130, and leaves a status that is neither green nor pending."""

import json
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tests.ci.test_gate import in_container, states
from tests.ci.test_job import Job
from tests.support.forge import outputs
from tests.support.repos import command, rerunner
from tests.support.suites import propose, suite, wait_until

# The second task adds a sentence to the report's `reason`.
TASKS = [{"id": "slow"}, {"id": "unrun", "check": "no-such-tool"}]


@contextmanager
def started(job, *args, **variables):
    with subprocess.Popen(
        command("ci", *args), cwd=job.path, env=job.env | variables, stdout=subprocess.DEVNULL
    ) as process:
        try:
            yield process
            process.wait(60)
        finally:
            process.kill()


@pytest.mark.parametrize("container", [False, True])
def test_in_the_runs(repo, github, container):
    propose(repo, suite("[ $RERUNNER_RUN = 1 ] || sleep 600", runs=2, tasks=TASKS))
    job = Job(repo, github)
    with started(job, **(in_container(job) if container else {})) as process:
        wait_until(lambda: any(job.out.rglob("run.json")))
        process.terminate()
    assert (process.returncode, states(github)) == (130, ["pending", "error"])
    assert "no-such-tool" in job.report["reason"]
    assert github.statuses[-1]["description"] == "Not settled: the review was interrupted."
    assert (outputs(job.env)["outcome"], outputs(job.env)["stop-reason"]) == ("", "interrupted")


def test_in_a_shard_of_this_release_or_an_earlier_one(repo, github, tmp_path):
    propose(repo, suite("[ $RERUNNER_RUN = 1 ] || sleep 600", runs=2, tasks=TASKS))
    job, shard = Job(repo, github), tmp_path / "shards/1"
    with started(job, "--out", str(shard), RERUNNER_SHARD="1/1") as process:
        wait_until(lambda: any(shard.rglob("run.json")))
        process.terminate()
    assert (process.returncode, states(github)) == (130, [])
    stored = json.loads((shard / "report.json").read_text())
    for dropped in ((), ("stop_reason", "runs_due")):
        (shard / "report.json").write_text(json.dumps({k: stored[k] for k in stored if k not in dropped}))
        assert job.run(RERUNNER_MERGE=str(shard.parent)).code == 130
        assert rerunner("merge", shard, "--out", tmp_path / "m", cwd=job.path, env=job.env).code == 130
    assert states(github) == ["error"] * 2


@pytest.mark.parametrize(("program", "posted"), [("git", []), ("docker", ["pending"])])
def test_while_it_plans_or_waits_for_docker(repo, github, tmp_path, program, posted):
    propose(repo, suite("touch done"))
    job = Job(repo, github)
    variables = in_container(job)
    hang = f"touch {tmp_path}/began; exec sleep 5"
    real = shutil.which("git")
    script = f'case " $* " in *" fetch "*|" version ") {hang};; esac; exec {real} "$@"'
    (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / program).chmod(0o755)
    with started(job, **variables) as process:
        wait_until((tmp_path / "began").exists)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, states(github)) == (130, [*posted, "error"])


@pytest.mark.parametrize(
    ("during", "answered", "expected"),
    [
        ("pending", True, ["pending", "error"]),
        ("pending", False, ["error"]),
        ("success", False, ["pending", "error"]),
    ],
)
def test_while_a_status_is_on_its_way(repo, github, during, answered, expected):
    propose(repo, suite("touch done"))
    job, answer, overtaken = Job(repo, github), github.answer, threading.Event()

    def slow(request):
        state = (request.body or {}).get("state")
        if state == during:
            process.send_signal(signal.SIGINT)
            # A job that does not wait for this request sends its last status meanwhile.
            overtaken.wait(0.5 if answered else 60)
            if not answered:
                return 500, {}
        elif state == "error":
            process.terminate()
        reply = answer(request)
        if state == "error":
            overtaken.set()
        return reply

    github.answer = slow
    with started(job) as process:
        pass
    assert (process.returncode, states(github)) == (130, expected)
