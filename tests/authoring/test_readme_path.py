import json
import re
import shlex
import subprocess

import pytest

from tests.support.history import FIX, make_fix
from tests.support.repos import PROJECT, clean_env, command
from tests.support.suites import script

pytestmark = pytest.mark.heavy


def test_the_readmes_commands_lead_from_an_empty_repository_to_a_verdict(repo):
    block = re.search(r"## On your own machine.*?```sh\n(.*?)```", (PROJECT / "README.md").read_text(), re.S)
    lines = [shlex.split(line, comments=True) for line in block[1].splitlines()]
    assert {line[0] for line in lines} == {"rerunner"}
    init, run, view, mine, review, doctor = (line[1:] for line in lines)

    def enter(*words, typed="", **variables):
        env = clean_env(repo.path.parent, **variables)
        done = subprocess.run(
            command(*words), cwd=repo.path, env=env, input=typed, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    enter(*init)
    make_fix(repo)
    repo.write({"CLAUDE.md": "Keep changes small.\n"})
    # The flags stand in for a key, and keep it short.
    flags = (script(repo, {"steps": [{"shell": FIX}]}), "--runs=1", "--json")
    watched = json.loads(enter(*run, *flags))["tasks"]
    assert [(task["watched"], len(task["runs"])) for task in watched] == [(True, 2)] * 5
    enter(*mine)
    enter(*review, typed="y\n")
    mined = json.loads(enter("validate", "--json"))["tasks"][-1]
    [task] = json.loads(enter(*run, *flags, f"--task={mined}"))["tasks"]
    assert [each["outcome"] for each in task["runs"]] == ["passed", "passed"]
    assert "6 tasks" in enter(*doctor, ANTHROPIC_API_KEY="made-up")
    assert enter(*view).endswith("report.html\n")
