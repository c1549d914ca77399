"""What act hides: it sets INPUT_* variables, leaks the host's, and ignores a checkout's depth.

Here the step gets only what action.yml and a runner give it, in a checkout of one commit.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rerunner.ci.inputs import read_inputs
from tests.action.hosting import BASE, BREAK, WHEELHOUSE, push, shallow_checkout
from tests.support.forge import GitHub, outputs
from tests.support.repos import PROJECT

pytestmark = pytest.mark.heavy

ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())
(STEP,) = (step for step in ACTION["runs"]["steps"] if step.get("id") == "review")


def step_env(**given):
    inputs = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()} | given
    named = {key: re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1] for key, value in STEP["env"].items()}
    return {variable: inputs[name] for variable, name in named.items()}


def run_step(cwd, env):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", STEP["run"]],
        cwd=cwd,
        env={"PATH": path, "GITHUB_ACTION_PATH": str(PROJECT), "GITHUB_WORKSPACE": str(cwd), **env},
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.parametrize("name", ACTION["inputs"])
def test_each_input_arrives_without_an_input_variable(name, tmp_path):
    flags = {"cache": "false", "comment": "false"}
    flags |= dict.fromkeys(("root-cause", "require-runs", "fail-on-regression"), "true")
    value = {**flags, "drafts": "checks", "runtime": "host", "shard": "1/2", "sha": "a" * 40}.get(name, "7")

    def read(env):
        inputs = vars(read_inputs(env, tmp_path, tmp_path))
        return inputs | {"environ": {k: v for k, v in inputs["environ"].items() if k not in env}}

    assert read(step_env(**{name: value})) != read(step_env())


def test_a_bare_runner_with_a_shallow_checkout_is_enough_and_is_left_as_it_was(repo, tmp_path):
    # Python would import these from the working directory.
    shadows = {f"{name}.py": "raise SystemExit(99)\n" for name in ("pip", "venv", "rerunner", "yaml")}
    repo.pull_request(BASE | shadows, BREAK)
    with GitHub() as forge:
        push(repo, forge)
        checkout = shallow_checkout(repo, forge.merge_sha)
        config = (checkout.path / ".git/config").read_text()
        job = forge.job(tmp_path)
        inputs = step_env(**{"github-token": job.pop("GITHUB_TOKEN")}, paths="$(touch pwned)")
        users = {"PYTHONPATH": str(checkout.path), "PIP_USER": "1", "PIP_TARGET": str(checkout.path / "lib")}
        done = run_step(checkout.path, {**job, **inputs, **users, **WHEELHOUSE, "HOME": str(tmp_path)})

    assert (done.returncode, outputs(job).get("outcome")) == (1, "blocked"), done.stdout + done.stderr
    assert set(ACTION["outputs"]) <= set(outputs(job))
    assert len(forge.comments) == 1
    assert "docs/testing.md" in Path(job["GITHUB_STEP_SUMMARY"]).read_text()
    assert checkout.git("status", "--porcelain", "--ignored") == ""
    assert checkout.git("rev-parse", "HEAD") == forge.merge_sha
    assert (checkout.path / ".git/config").read_text() == config
    installed = {path.name for path in Path(job["RUNNER_TEMP"]).glob("*/venv/lib/*/site-packages/*")}
    assert "msgspec" in installed
    assert not installed & {"anthropic", "git", "numpy", "psutil", "pydantic", "scipy"}


def test_without_python_the_step_says_what_to_add(tmp_path):
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    done = run_step(tmp_path, {"PATH": str(tmp_path)})
    assert done.returncode == 2
    assert done.stdout.startswith("::error::Rerunner needs Python 3.10")


def test_without_a_package_index_the_step_says_so(tmp_path):
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "output")}
    done = run_step(tmp_path, {**runner, "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull})
    assert done.returncode == 2
    assert "PIP_INDEX_URL" in done.stdout
    assert "Traceback" not in done.stderr
