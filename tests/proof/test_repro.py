import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rerunner.common.errors import RerunnerError
from rerunner.proof.repro import Repro, prove
from tests.support.repos import Link, clean_env, command
from tests.support.suites import wait_until

RUN = ("repro", "run", "--base", "main", "--head", "feature")
TEST = "def test_fixed(): open('fixed')\n"


@pytest.fixture
def fix(repo):
    repo.pull_request({"a": ""}, {"fixed": ""})
    return repo


def proof_of(repo, **fields):
    return prove(Repro(repo.path, "main", "feature", **fields))


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_report_and_receipt_and_an_untouched_repository(fix, tmp_path):
    fix.write({"check it.sh": "#!/bin/sh\nseq 40; git tag mine; test -f fixed\n"})
    before = {path: path.read_bytes() for path in fix.path.rglob("*") if path.is_file()}
    receipt = tmp_path / "new" / "receipt.json"
    flags = ("--cmd", "'./check it.sh'", "--test-file", "check it.sh", "--setup", "touch built")
    done = fix.rerunner(*RUN, *flags, "--json", "--receipt", receipt, env={"GIT_DIR": str(fix.path / ".git")})
    report = done.json
    assert (done.code, report["verdict"], report["setupCommand"]) == (0, "VERIFIED", "touch built")
    assert report["base"]["outputTail"].split() == [str(n) for n in range(16, 41)]
    assert (report["base"]["exitCode"], report["base"]["setupExitCode"]) == (1, 0)
    assert json.loads(receipt.read_text()) == report["receipt"]
    names = "schemaVersion kind verdict checkedAt repo command testFile red green verified"
    assert set(report["receipt"]) == set(names.split())
    assert report["receipt"]["green"]["sha"] == fix.git("rev-parse", "feature")
    assert before == {path: path.read_bytes() for path in fix.path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("flags", "code", "last_line"),
    [
        (["--cmd", "true"], 1, "NOT-REPRODUCED: "),
        (["--cmd", "true", "--setup", "exit 3"], 2, "ERROR: On base, the setup failed (exit 3)."),
        (
            ["--cmd", "true", "--setup", "sleep 99", "--timeout", "0.1"],
            2,
            "ERROR: On base, the setup timed out",
        ),
    ],
)
def test_exit_codes(fix, flags, code, last_line):
    done = fix.rerunner(*RUN, *flags)
    assert done.code == code and done.out.splitlines()[-1].startswith(last_line)


def test_a_refusal_is_one_line_with_no_report(fix, tmp_path):
    done = fix.rerunner(*RUN, "--runner", "pytest", "--json", "--receipt", tmp_path / "receipt")
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert done.err.startswith("error: No tests found") and not (tmp_path / "receipt").exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"runner": "cargo", "test_file": "test_a.py"}, "Wrong runner"),
        ({"runner": "node"}, "Wrong runner"),
        ({"test_file": "a"}, "Wrong runner"),
        ({"runner": "auto"}, "Ambiguous runner"),
        ({"runner": "junit"}, "Unknown runner"),
        ({"test_name": "test_fixed"}, "Ambiguous test name"),
        ({"test_name": 'it\'s "not" here'}, "Test name not found"),
        ({"test_file": "a_test.go", "test_name": "test_fixed"}, "Test name not found"),
        ({"test_file": "test_c.py"}, "Test file not found"),
        ({"test_file": "../outside.py"}, "outside the repository"),
        ({"test_file": "link.py"}, "outside the repository"),
        ({"test_file": ".git/config", "command": "true"}, "outside the repository"),
        ({"test_name": "inline"}, "could carry the fix"),
        ({"command": "true", "runner": "go"}, "exclude each other"),
        ({"command": "true", "test_name": "x"}, "needs --runner"),
        ({"command": " "}, "blank"),
        ({"command": "true", "timeout_s": float("nan")}, "above 0"),
        ({"command": "true", "files": {"../x": b""}}, "not a file's path"),
    ],
)
def test_faults_are_found_before_anything_runs(fix, tmp_path, fields, message):
    fix.write(
        {"test_a.py": TEST, "test_b.py": TEST, "a_test.go": "", "src/lib.rs": "#[test]\nfn inline() {}"}
    )
    fix.write({"../outside.py": TEST, "link.py": Link("../outside.py")})
    with pytest.raises(RerunnerError, match=message):
        proof_of(fix, setup=f"touch {tmp_path}/ran", **fields)
    assert not (tmp_path / "ran").exists()


def test_repeats_find_a_flaky_test_from_any_thread(fix):
    files = {"check": b"test -f fixed && mkdir once"}
    with ThreadPoolExecutor(1) as pool:
        proof = pool.submit(proof_of, fix, command="sh check", files=files, repeats=2).result()
    assert (proof.verdict, proof.flaky, proof.detail) == (
        "ERROR",
        True,
        "On head, the test is flaky (pass, fail).",
    )
    steady = proof_of(fix, command="test -f fixed", repeats=2)
    assert (steady.verdict, steady.flaky, len(steady.base.attempts)) == ("VERIFIED", False, 2)


def test_a_timeout_ends_the_children_too(fix, tmp_path):
    script = f"env -i sleep 99 & echo $! >>{tmp_path}/pids; wait"
    red = proof_of(fix, command=script, timeout_s=0.5).receipt()["red"]
    assert (red["outcome"], red["timedOut"], red["exitCode"]) == ("did-not-run", True, None)
    wait_until(lambda: all(map(is_gone, (tmp_path / "pids").read_text().split())))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(fix, tmp_path, stop):
    scratch, pids = tmp_path / "scratch", tmp_path / "pids"
    scratch.mkdir()
    script = f"setsid sleep 99 & echo $! $$ >{pids}.new; mv {pids}.new {pids}; wait"
    env = clean_env(tmp_path, TMPDIR=str(scratch))
    with subprocess.Popen(command(*RUN, "--cmd", script), cwd=fix.path, env=env) as process:
        wait_until(pids.exists)
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        wait_until(lambda: not os.listdir(scratch))
    else:
        assert (process.returncode, os.listdir(scratch)) == (130, [])
    wait_until(lambda: all(map(is_gone, pids.read_text().split())))


def test_an_editable_install_does_not_carry_the_fix_to_base(repo):
    repo.pull_request({".gitignore": ".venv\n", "src/old.py": ""}, {"src/new.py": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    [site] = repo.path.glob(".venv/lib/*/site-packages")
    (site / "project.pth").write_text(f"{repo.path}/src\n")
    (site / "dependency.py").touch()
    proof = proof_of(repo, command=f"{repo.path}/.venv/bin/python -c 'import dependency, old, new'")
    assert proof.verdict == "VERIFIED" and "No module named 'new'" in proof.base.last.output_tail


def test_detect_gives_evidence(repo):
    assert repo.rerunner("repro", "detect").out == "No test runners found.\n"
    repo.write({"pytest.ini": "", "conftest.py": "", "t/test_a.py": "", "go.mod": "", ".gitignore": "build"})
    repo.write({"node_modules/x/a.test.js": "", "build/test_b.py": ""})
    assert repo.rerunner("repro", "detect", "--json").json == {
        "repo": str(repo.path),
        "runners": [
            {
                "id": "pytest",
                "evidence": ["config:pytest.ini", "conftest.py", "test files:1"],
                "testFiles": ["t/test_a.py"],
            },
            {"id": "go", "evidence": ["go.mod"], "testFiles": []},
        ],
    }


def test_a_plain_python_is_that_of_the_venv_which_the_setup_made(repo):
    repo.pull_request({"a": ""}, {"fixed": ""})
    setup = "python3 -m venv --without-pip .venv && touch $(echo .venv/lib/*/site-packages)/installed.py"
    check = "python3 -c 'import installed' && test -f fixed"
    result = repo.rerunner("repro", "run", "--base=main", "--setup", setup, "--cmd", check, "--json")
    assert result.json["verdict"] == "VERIFIED"
