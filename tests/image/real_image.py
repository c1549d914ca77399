"""The Dockerfile, really built and run. `make image-test` starts these."""

import json
import os
import subprocess

import pytest

from rerunner.ci.image import PUBLISHED
from tests.support import suites
from tests.support.forge import GitHub
from tests.support.repos import PROJECT

IMAGE = "localhost/rerunner-image-test"
# A run fails if it can read what it must not, or if the thing is not there to be read.
SEALED = """set -ex
test "$(id -u)" != 0
test -d /job && test -d /out
for closed in /job/repo /out /root; do if ls "$closed"; then exit 1; fi; done
if cat /proc/[0-9]*/environ | grep -a ONLY_FOR_SETUP=; then exit 1; fi
test "$(our-tool)" = added && test "$PASSED" = arrived && test -f set-up && test -f done
"""


@pytest.fixture(scope="module")
def image():
    subprocess.run(["docker", "build", f"--tag={IMAGE}", str(PROJECT)], check=True)
    return IMAGE


def run(*words):
    done = subprocess.run(["docker", "run", "--rm", *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("user", "isolation"), [("0:0", "user"), ("4321:4321", "process")])
def test_the_demo(image, user, isolation):
    report = json.loads(run(f"--user={user}", image, "demo", "--json"))
    assert report["isolation"] == isolation
    assert [task["id"] for task in report["tasks"] if task["verdict"] == "REGRESSED"] == ["account-export"]


def test_copilot_comes_with_its_licence_and_runs(image):
    licence = run(image, "sh", "-c", "cat /opt/agents/node_modules/@github/copilot/LICENSE.md")
    assert "GitHub Copilot CLI License" in licence
    report = json.loads(run(image, "demo", "--agent=copilot", "--json"))
    assert [task["id"] for task in report["tasks"] if task["verdict"] == "REGRESSED"] == ["account-export"]


def test_gitlabs_shell_finds_the_tools_and_may_read_a_strangers_checkout(image, repo):
    sha = repo.commit({"CLAUDE.md": "Be brief.\n"})
    script = "rerunner --version && rg --version && npm --version && env -i git -C /builds/app rev-parse HEAD"
    assert sha in run("--user=4321:0", f"--volume={repo.path}:/builds/app", image, "sh", "-c", script)


def test_a_run_can_read_neither_a_mounted_checkout_nor_the_key(image, repo):
    check = "! ls /builds/app && ! cat /proc/[0-9]*/environ | grep -a ANTHROPIC_API_KEY= && test -f done"
    suites.propose(repo, suites.suite("touch done", task={"check": check}))
    repo.path.chmod(0o755)
    options = [f"--volume={repo.path}:/builds/app", f"--env=ANTHROPIC_API_KEY={os.urandom(12).hex()}"]
    report = json.loads(run(*options, image, "run", "--repo=/builds/app", "--json"))
    assert [each["outcome"] for each in report["tasks"][0]["runs"]] == ["passed"] * 2
    assert repo.path.stat().st_mode & 0o777 == 0o755


def test_ci_runs_in_the_users_dockerfile_where_a_run_can_read_neither_checkout_nor_secret(repo, tmp_path):
    suite = suites.suite(
        "touch done",
        task={"check": SEALED},
        setup='test -n "$ONLY_FOR_SETUP" && touch set-up',
        pass_env=["PASSED"],
        setup_env=["ONLY_FOR_SETUP"],
    )
    toolchain = {
        "ci/Dockerfile": f"FROM {PUBLISHED}:v1\nCOPY ci/our-tool /usr/local/bin/\n",
        "ci/our-tool": "#!/bin/sh\necho added\n",
    }
    suites.propose(repo, suite, base=toolchain)
    out = tmp_path / "out"
    with GitHub(head_sha=repo.git("rev-parse", "HEAD"), base_sha=repo.git("rev-parse", "main")) as forge:
        env = forge.job(tmp_path) | {
            "PATH": os.environ["PATH"],
            "GITHUB_ACTION_PATH": str(PROJECT),
            "RERUNNER_RUNTIME": "container",
            "RERUNNER_IMAGE": "ci/Dockerfile",
            "PASSED": "arrived",
            "ONLY_FOR_SETUP": os.urandom(12).hex(),
        }
        result = repo.rerunner("ci", "--repo", repo.path, "--out", out, env=env, timeout=900)
    report = json.loads((out / "report.json").read_text())
    logs = result.err + "".join(path.read_text() for path in out.rglob("check.txt"))
    assert [run["outcome"] for task in report["tasks"] for run in task["runs"]] == ["passed"] * 2, logs
    assert (result.code, report["isolation"], len(forge.comments)) == (0, "user", 1)
    assert {path.lstat().st_uid for path in (out, *out.rglob("*"))} == {os.getuid()}
