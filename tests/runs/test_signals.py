"""What a signal leaves of the last report, and of `after_run`."""

import json
import signal
import subprocess

import pytest

from tests.support.repos import clean_env, command
from tests.support.suites import out, propose, run, suite, wait_until


def start(repo, tmp_path):
    words = command("run", "--isolation=process", "--jobs=1", "--no-cache", "--out", out(repo))
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(words, cwd=repo.path, env=clean_env(tmp_path), **streams)


def until(file):
    return f"for _ in $(seq 1200); do [ -e {file} ] && break; sleep 0.05; done"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.heavy
def test_a_signal_before_the_runs_leaves_the_last_report_whole(repo, tmp_path, stop):
    propose(repo, suite("touch done"), {".gitattributes": "slow filter=slow\n"})
    run(repo, "--isolation=process")
    before = files(out(repo))
    # A filter holds the next review up while it reads the working tree.
    repo.git("config", "filter.slow.clean", f"touch {tmp_path}/reading; {until(tmp_path / 'go')}; cat")
    repo.write({"slow": "x"})
    with start(repo, tmp_path) as process:
        wait_until((tmp_path / "reading").exists)
        process.send_signal(stop)
        code = process.wait(60)
        (tmp_path / "go").touch()
    if stop == signal.SIGKILL:
        assert run(repo, "--task=mistyped").code == 2
    else:
        assert code == 130
    assert files(out(repo)) == before


@pytest.mark.parametrize("during", ["the agent", "after_run"])
def test_after_run_finishes_once_the_report_is_safe(repo, tmp_path, during):
    # `done` tells a run from the check's trial.
    started, report = tmp_path / "started", out(repo) / "report.json"
    agent = f"touch done {started}; sleep 60" if during == "the agent" else "touch done"
    after = f"[ -e done ] || exit 0; touch {started}; {until(report)}; sleep 2.5; touch {tmp_path}/cleaned"
    propose(repo, suite(agent, after_run=after))
    with start(repo, tmp_path) as process:
        wait_until(started.exists)
        process.terminate()
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, json.loads(report.read_text())["runs_state"]) == (130, "partial")
    assert (tmp_path / "cleaned").exists() and "warning" not in said


@pytest.mark.parametrize(
    ("after", "again", "warning"),
    [
        ("echo no such database; exit 1", False, "`after_run` failed: no such database"),
        ("sleep 60", False, "`after_run` was stopped after 10 s"),
        ("sleep 60", True, "`after_run` was stopped before it had finished"),
    ],
)
@pytest.mark.heavy
def test_a_clean_up_that_does_not_finish_is_named(repo, tmp_path, after, again, warning):
    started = tmp_path / "started"
    propose(repo, suite(f"touch done {started}; sleep 60", after_run=f"[ -e done ] || exit 0; {after}"))
    with start(repo, tmp_path) as process:
        wait_until(started.exists)
        process.terminate()
        if again:
            wait_until((out(repo) / "report.json").exists)
            process.terminate()
        assert warning in process.communicate(timeout=60)[1]
    assert process.returncode == 130
