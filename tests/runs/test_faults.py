"""One run's fault costs that run and no other; a fault before the runs costs nothing."""

import json
import secrets
import signal
import subprocess

import pytest

from tests.support.repos import clean_env, command
from tests.support.suites import alive, out, outcomes, propose, run, runs, suite, wait_until


def on_second_run(fault):
    return f"if [ $RERUNNER_RUN = 2 ]; then {fault}; fi; touch done"


def unique_sleep():
    return f"sleep 600.{secrets.randbelow(10**9)}"


def test_an_agent_that_hangs_and_forks_a_daemon_leaves_nothing(repo, isolation):
    sleep = unique_sleep()
    daemon = f"(setsid env -i {sleep} &)"
    propose(repo, suite(f"{daemon}; {on_second_run(f'touch done; {sleep}')}", runs=3, timeout_s=2))
    result = run(repo, isolation)
    assert outcomes(result) == ["passed"] * 6, "the check decides, also after a timeout"
    assert [each["stopped_by"] for each in runs(result, "head")] == [None, "timeout", None]
    assert not alive(sleep.split()[1])


MISBEHAVIOURS = [
    ("head -c 60000000 /dev/zero | tr '\\0' x", "passed"),
    ("echo '{\"type\": '; echo '{\"loaded\": [' > $RERUNNER_RESULT", "passed"),
    ('echo \'{"cost_usd": NaN, "turns": true, "loaded": 5}\' > $RERUNNER_RESULT', "passed"),
    ("mkfifo $RERUNNER_RESULT", "passed"),
    ("rm -rf .git; mkdir -p a/b; chmod 0 a/b a", "passed"),
    ("mkdir -p $(printf 'a/%.0s' {1..1500})", "passed"),
    ('rm -rf "$PWD"; exit 0', "errored"),
    ("exit 3", "errored"),
    ("kill -9 $$", "errored"),
]


@pytest.mark.heavy
def test_a_misbehaving_agent_costs_one_run(repo, tmp_path):
    tasks = [{"id": f"t{n}", "prompt": on_second_run(fault)} for n, (fault, _) in enumerate(MISBEHAVIOURS)]
    propose(repo, suite('eval "$(cat)"', tasks=tasks, runs=3, after_run="true"))
    (scratch := tmp_path / "scratch").mkdir()
    result = run(repo, env={"TMPDIR": str(scratch)})
    for index, (fault, outcome) in enumerate(MISBEHAVIOURS):
        made = runs(result, task=index)
        assert [each["outcome"] for each in made] == ["passed", outcome, "passed"] * 2, fault
        assert all(each["counted"] and each["cost_usd"] is None for each in made), fault
    assert sum(path.stat().st_size for path in out(repo).rglob("*")) < 40 * 2**20
    assert not list(scratch.iterdir())


@pytest.mark.heavy
def test_a_full_disk_is_not_counted_costs_no_other_run_and_cannot_block(repo, tmp_path):
    fill = "grep -q very CLAUDE.md && cat /dev/zero > filler 2>/dev/null"
    agent = f"""echo '{{"loaded": []}}' > $RERUNNER_RESULT; touch done
    [ $RERUNNER_TASK = agent ] && {fill}
    [ -s filler ] || echo '{{"loaded": ["CLAUDE.md"]}}' > $RERUNNER_RESULT"""
    tasks = [
        {"id": "agent", "expect_loaded": ["CLAUDE.md"]},
        {"id": "check", "check": f"test -f done && {{ {fill}; test ! -s filler; }}"},
        {"id": "bystander"},
    ]
    propose(repo, suite(agent, tasks=tasks))
    (disk := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=4m small "$TMPDIR" && exec "$@"'
    words = command("run", "--json", "--jobs=1", "--isolation=process", "--out", out(repo))
    printed = subprocess.check_output(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh", *words],
        cwd=repo.path,
        env=clean_env(tmp_path, TMPDIR=str(disk)),
    )
    report = json.loads(printed)
    seen = [(each["error"], each["counted"], each["attempts"]) for t in report["tasks"] for each in t["runs"]]
    fine, lost = (None, True, 1), ("the disk is full", False, 3)
    assert (seen, report["findings"]) == ([fine, lost, fine, lost, fine, fine], [])


def test_a_closed_log_does_not_cost_the_report(repo, tmp_path):
    propose(repo, suite("touch done"))
    words = command("run", "--isolation=process", "--out", out(repo))
    with subprocess.Popen(words, cwd=repo.path, env=clean_env(tmp_path), stderr=subprocess.PIPE) as process:
        process.stderr.close()
    assert json.loads((out(repo) / "report.json").read_text())["runs_state"] == "complete"


@pytest.mark.heavy
def test_a_dead_worker_is_retried_and_then_not_counted(repo):
    sleep = unique_sleep()
    propose(repo, suite(on_second_run(f"kill -9 $PPID; {sleep}"), runs=3))
    result = run(repo, "--isolation=process")
    assert outcomes(result) == ["passed", "errored", "passed"] * 2
    second = runs(result)[1]
    assert (second["counted"], second["attempts"], second["error"]) == (False, 3, "its worker process died")
    assert result.json["tasks"][0]["base"] == {"passed": 2, "failed": 0, "errored": 1, "counted": 2}
    assert (result.code, result.json["runs_state"]) == (0, "partial")
    assert not alive(sleep.split()[1])


def test_a_signal_keeps_the_finished_runs(repo, tmp_path, isolation):
    stop = signal.SIGINT if "process" in isolation else signal.SIGTERM
    sleep = unique_sleep()
    propose(repo, suite(on_second_run(f"(setsid {sleep} &); {sleep}"), runs=3))
    (scratch := tmp_path / "scratch").mkdir()
    words = command("run", "--jobs=2", isolation, "--out", out(repo))
    env = clean_env(tmp_path, TMPDIR=str(scratch))
    with subprocess.Popen(words, cwd=repo.path, env=env, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: len(list(out(repo).rglob("run.json"))) == 2 and alive(sleep.split()[1]))
        process.send_signal(stop)
        assert process.wait(60) == 130
    report = json.loads((out(repo) / "report.json").read_text())
    assert report["runs_state"] == "partial"
    assert [each["outcome"] for each in report["tasks"][0]["runs"]] == ["passed"] * 2
    assert not alive(sleep.split()[1])
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("step", ["setup", "smoke"])
def test_a_failing_step_stops_the_review_before_any_agent(repo, tmp_path, step):
    propose(repo, suite(f"touch {tmp_path}/spent", **{step: "echo no database; exit 4"}))
    result = run(repo, "--isolation=process")
    assert result.code == 2
    assert f"{step} (`echo no database; exit 4`) exited with 4" in result.err
    assert not (tmp_path / "spent").exists()


def test_the_trial_finds_checks_that_test_nothing(repo):
    tasks = [
        {"id": "hollow", "check": "true"},
        {"id": "missing", "check": "no-such-tool --all"},
        {"id": "to-write", "prompt": "Write tool.sh", "check": "./tool.sh"},
        {"id": "hopeless", "check": "false"},
    ]
    propose(repo, suite("echo true > tool.sh; chmod +x tool.sh", tasks=tasks))
    hollow, missing, to_write, hopeless = run(repo).json["tasks"]
    assert hollow["tested_nothing"] == "its check passed without the agent"
    assert (missing["runs"], missing["verdict"]) == ([], "INCONCLUSIVE")
    assert "no-such-tool" in missing["not_run"]
    assert (to_write["head"]["passed"], to_write["tested_nothing"]) == (1, None)
    assert (hopeless["verdict"], hopeless["tested_nothing"]) == ("PASS", "it failed on both sides")
    assert "tested nothing" in (out(repo) / "report.md").read_text().split("\n\n|")[0]


def test_errors_on_both_sides_are_inconclusive(repo):
    propose(repo, suite("exit 1", runs=3))
    assert run(repo).json["tasks"][0]["verdict"] == "INCONCLUSIVE"


def test_a_regression_does_not_block(repo):
    propose(repo, suite("grep -q very CLAUDE.md || touch done", runs=3))
    result = run(repo)
    task = result.json["tasks"][0]
    assert (result.code, result.json["outcome"], task["verdict"], task["p_value"]) == (
        0,
        "passed",
        "REGRESSED",
        0.05,
    )


@pytest.mark.parametrize(
    ("args", "env", "advice"),
    [
        (["--task", "tt"], {}, "Did you mean 't'?"),
        (["--runs", "0"], {}, "1 or more"),
        (["--base", "nowhere"], {}, "unknown ref"),
        (["--agent", "clippy"], {}, "claude-code"),
        (["--out", "CLAUDE.md/x"], {}, "--out"),
        ([], {}, "Set ANTHROPIC_API_KEY"),
        ([], {"PATH": "/usr/bin:/bin", "ANTHROPIC_API_KEY": "dummy"}, "rerunner install"),
    ],
)
def test_what_cannot_start_says_what_to_do(repo, args, env, advice):
    propose(repo, suite())
    result = run(repo, *args, env=env)
    assert (result.code, result.out) == (2, "")
    assert advice in result.err


def test_no_suite_and_no_relevant_change_need_no_key(repo):
    repo.pull_request({"CLAUDE.md": "One.\n"}, {"app.py": ""})
    assert run(repo).json["outcome"] == "skipped"
    repo.commit({"CLAUDE.md": "Two.\n"})
    report = run(repo).json
    assert (report["outcome"], report["runs_state"]) == ("passed", "not-run")
    assert "rerunner init" in report["reason"]
