"""The container path, with a stand-in for `docker`."""

import json
import os
import signal
from dataclasses import replace

import pytest

from rerunner.ci.container import ContainerJob, credential_variables, run_in_container
from rerunner.ci.image import PUBLISHED
from rerunner.ci.inputs import read_inputs
from rerunner.common.errors import CannotRun
from tests.support import suites
from tests.support.docker import put_docker
from tests.support.repos import PROJECT, clean_env


class Runner:
    def __init__(self, repo):
        self.repo, self.scratch, self.said = repo, repo.path.parent, []

    def review(self, fails="", say=None, env=None, **fields):
        environ = clean_env(self.scratch, **put_docker(self.scratch, fails))
        environ |= {
            "PATH": f"{self.scratch}:{environ['PATH']}",
            "GITHUB_ACTION_PATH": str(PROJECT),
            "RERUNNER_CACHE_DIR": str(self.scratch / "runs"),
            **(env or {}),
        }
        base, head = self.repo.git("rev-parse", "main", "HEAD").split()
        job = replace(ContainerJob(self.repo.path, (base, head), base, head, (), (), (), True), **fields)
        inputs = read_inputs(environ, self.repo.path, self.scratch / "out")
        return run_in_container(inputs, job, say or self.said.append)

    def calls(self, verb):
        calls = map(json.loads, (self.scratch / "calls").read_text().splitlines())
        return [call for call in calls if call["words"][0] == verb]


@pytest.fixture
def runner(repo):
    suite = suites.suite(
        'sleep "${NAP:-0}"; test "$PASSED" = arrived && touch done', pass_env=["PASSED", "NAP"]
    )
    dockerfile = f"FROM {PUBLISHED}:v1\nRUN echo "
    suites.propose(
        repo, suite, base={"ci/Dockerfile": dockerfile + "base"}, head={"ci/Dockerfile": dockerfile + "head"}
    )
    repo.commit(suites.EDIT)
    return Runner(repo)


def test_the_review_gets_its_variables_and_files_and_never_the_forges_token(runner, repo, tmp_path):
    token = os.urandom(20).hex()
    repo.git("config", "http.extraheader", token)
    fork = repo.git("rev-parse", "main")
    repo.git("branch", "-f", "main", repo.git("commit-tree", "main^{tree}", "-p", "main", "-m", "later"))
    (tmp_path / "google.json").write_text("{}")
    (tmp_path / "ca.pem").write_text("ours")
    env = {"PASSED": "arrived", "GITHUB_TOKEN": token, "ALIAS": token, "CLAUDE_CODE_USE_VERTEX": "1"}
    env["GOOGLE_APPLICATION_CREDENTIALS"] = str(tmp_path / "google.json")
    report = runner.review(
        env={**env, "UNNAMED": "x", "SSL_CERT_FILE": str(tmp_path / "ca.pem")},
        variables=tuple(env),
        agents=("claude-code",),
    )
    assert [run.outcome for run in report.tasks[0].runs] == ["passed"] * 2
    assert report.base.sha == fork
    assert any(line.startswith("[2/2]") for line in runner.said)
    call, chown = runner.calls("run")
    assert {word.removeprefix("--env=") for word in call["words"] if word.startswith("--env=")} == {
        "PASSED",
        "RERUNNER_IMAGE_ID=sha256:" + "a" * 64,
        "CLAUDE_CODE_USE_VERTEX",
        "GOOGLE_APPLICATION_CREDENTIALS=/job/GOOGLE_APPLICATION_CREDENTIALS",
        "SSL_CERT_FILE=/certificates/SSL_CERT_FILE",
    }
    assert (call["files"]["GOOGLE_APPLICATION_CREDENTIALS"], call["files"]["SSL_CERT_FILE"]) == ("{}", "ours")
    assert token not in json.dumps(call)
    assert {"--init", "--network=host", "--user=0:0"} <= set(call["words"])
    assert "--entrypoint=chown" in chown["words"]
    assert chown["words"][-2:] == ["/out", "/job/cache"] and "--cache-dir" in call["words"]
    assert not runner.calls("build") and any((tmp_path / "runs").iterdir())


@pytest.mark.parametrize(("trusted", "side"), [(True, "head"), (False, "base")])
def test_a_dockerfile_is_built_on_ours_and_a_forks_is_not_used(runner, trusted, side):
    with pytest.raises(CannotRun, match="wrote no report"):
        runner.review(
            "pull run", env={"RERUNNER_IMAGE": "./ci/Dockerfile"}, trusted=trusted, agents=("claude-code",)
        )
    assert ("--no-cache" in runner.calls("run")[0]["words"]) != trusted
    ours, theirs = runner.calls("build")
    assert {"--build-arg=AGENTS=claude-code", str(PROJECT)} <= set(ours["words"])
    tag = next(word.removeprefix("--tag=") for word in ours["words"] if word.startswith("--tag="))
    assert theirs["files"]["Dockerfile"] == f"FROM {tag}\nRUN echo {side}"


@pytest.mark.parametrize(
    ("fails", "env", "message"),
    [
        ("", {"PATH": "/nowhere"}, "not on PATH.*runtime: host"),
        ("version", {}, "engine does not answer.*runtime: host"),
        ("pull build", {}, "(?s)did not build.*it went wrong"),
        ("image pull", {"RERUNNER_IMAGE": "localhost/ours:1"}, "could not be pulled"),
        ("", {"RERUNNER_IMAGE": "gone/Dockerfile"}, "neither an image's name nor"),
        ("", {"RERUNNER_IMAGE": "--privileged"}, "neither an image's name nor"),
        ("", {"RERUNNER_IMAGE": "CLAUDE.md"}, "does not build on Rerunner's image"),
    ],
)
def test_an_obstacle_says_what_to_do(runner, fails, env, message):
    with pytest.raises(CannotRun, match=message):
        runner.review(fails, env=env)


def test_a_cancelled_job_keeps_its_finished_runs(runner):
    def cancel(line):
        if line.startswith("[1/"):
            os.kill(os.getpid(), signal.SIGTERM)

    arguments = ("--runs=50", "--jobs=1")
    report = runner.review(say=cancel, env={"NAP": "0.3"}, variables=("NAP",), arguments=arguments)
    assert report.runs_state == "partial"
    assert 1 <= len(report.tasks[0].runs) < 100


def test_credential_variables():
    environ = {"ANTHROPIC_API_KEY": "k", "AWS_REGION": "r", "ANTHROPIC_BASE_URL": "", "GITHUB_TOKEN": "t"}
    assert credential_variables(["claude-code", "mine"], environ) == ("ANTHROPIC_API_KEY", "AWS_REGION")
    assert credential_variables(["mine"], environ) == ()


def test_an_image_that_is_built_again_keeps_its_id_until_its_dockerfile_changes(runner, repo):
    def image_id():
        with pytest.raises(CannotRun, match="wrote no report"):
            runner.review("pull run", env={"RERUNNER_IMAGE": "ci/Dockerfile"})
        [word] = [word for word in runner.calls("run")[-2]["words"] if "IMAGE_ID" in word]
        return word

    first = image_id()
    assert image_id() == first
    repo.commit({"ci/Dockerfile": f"FROM {PUBLISHED}:v1\nRUN echo other"})
    assert image_id() != first
