"""Two versions of an agent, from an npm registry on loopback: `probe`, and the scheduled job."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.docker import put_docker
from tests.support.forge import outputs
from tests.support.package_index import PackageIndex, tarred
from tests.support.provider import Provider, events, message
from tests.support.repos import PROJECT, TOOLS, clean_env
from tests.support.suites import suite

PACKAGE = "@anthropic-ai/claude-code"
# Each is the real agent under another number. The newer one loads no CLAUDE.md.
VERSIONS = {"1.0.0": "", "1.1.0": "CLAUDE_CODE_DISABLE_CLAUDE_MDS=1"}
RULE = "Always leave a file named done."
FILES = {"CLAUDE.md": f"{RULE}\n", "rerunner.toml": suite(runs=3)}
KEY = "made-up-key-for-an-upgrade"


@pytest.fixture
def registry(tmp_path):
    with PackageIndex() as index:
        versions = {}
        for version, setting in VERSIONS.items():
            about = {"name": PACKAGE, "version": version, "bin": {"claude": "cli.sh"}}
            program = f'#!/bin/sh\n[ "$1" != --version ] || exec echo {version}\n'
            program += f'{setting} exec {TOOLS}/claude "$@"\n'
            path = f"/npm/claude-{version}.tgz"
            packed = tarred({"package/package.json": json.dumps(about), "package/cli.sh": program})
            index.packages[path] = version, packed
            versions[version] = {**about, "dist": {"tarball": index.url + path}}
        listing = {"name": PACKAGE, "dist-tags": {"latest": "1.1.0"}, "versions": versions}
        index.pages[f"/npm/{PACKAGE.replace('/', '%2f')}"] = json.dumps(listing)
        home = Path(clean_env(tmp_path)["HOME"])
        (home / ".npmrc").write_text(f"registry={index.url}/npm/\nupdate-notifier=false\n")
        yield index
        index.shutdown()


def scheduled(repo, github, event="schedule", **variables):
    """The variables of the example workflow's job."""
    workflow = yaml.safe_load((PROJECT / "examples/workflows/rerunner-upgrade.yml").read_text())
    version = workflow["jobs"]["upgrade"]["steps"][-1]["with"]["compare-agent-version"]
    inputs = {"RERUNNER_COMPARE_AGENT_VERSION": version, "RERUNNER_AGENT_VERSION": "1.0.0"}
    return clean_env(repo.path.parent, **github.job(repo.path.parent, event, {}) | inputs | variables)


def summary(env):
    return Path(env["GITHUB_STEP_SUMMARY"]).read_text()


def test_a_probe_and_a_job_with_no_key_say_what_only_one_version_loads(repo, github, registry):
    # The repository's own settings must not choose the registry.
    repo.commit({**FILES, ".npmrc": f"registry={registry.url}/elsewhere/\n"})
    result = repo.rerunner("probe", "--agent-version", "1.0.0", "latest", "--json")
    (agent,) = result.json["agents"]
    assert (result.code, result.json["head"]["ref"]) == (0, "Claude Code 1.1.0")
    assert (agent["base"]["version"], agent["head"]["version"]) == ("1.0.0", "1.1.0")
    assert agent["differences"] == [{"kind": "file", "name": "CLAUDE.md", "only_on": "base"}]

    env = scheduled(repo, github, RERUNNER_RUNTIME="container")
    assert repo.rerunner("ci", "--plan", env=env).out == "host\n"
    result = repo.rerunner("ci", env=env)
    assert result.code == 0 and "No agent loads" not in result.out
    assert "Only 1.0.0 loads `CLAUDE.md`." in summary(env)
    assert "not tested" in summary(env) and "✅" not in summary(env)
    assert registry.downloads == {"1.0.0": 1, "1.1.0": 1}


@pytest.mark.heavy
@pytest.mark.parametrize(("runtime", "fails", "code"), [("host", "", 0), ("container", "true", 1)])
def test_the_job_finds_a_regression_and_posts_nothing(repo, github, registry, tmp_path, runtime, fails, code):
    def follow_the_rule(handler):
        call = {"name": "Bash", "input": {"command": "touch done"}}
        answer = message(handler.body, [call] if RULE in json.dumps(handler.body) else [])
        handler.send(200, b"".join(events(answer)), {"content-type": "text/event-stream"})

    repo.commit(FILES)
    with Provider(KEY, respond=follow_the_rule) as provider:
        env = scheduled(repo, github, RERUNNER_RUNTIME=runtime, RERUNNER_FAIL_ON_REGRESSION=fails)
        env |= {"RERUNNER_ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.url}
        env |= {**put_docker(tmp_path), "PATH": f"{tmp_path}:{env['PATH']}"}
        assert repo.rerunner("ci", env=env).code == code
    assert (outputs(env)["outcome"], outputs(env)["regressed"]) == ("passed", "1")
    assert "Claude Code 1.0.0" in summary(env) and "Claude Code 1.1.0" in summary(env)
    assert (github.statuses, github.comments) == ([], [])
    assert (tmp_path / "calls").exists() == (runtime == "container")


def test_a_pin_that_is_the_newest_installs_nothing_on_either_forge(repo, github, registry, tmp_path):
    repo.commit(FILES)
    env = scheduled(repo, github, "workflow_dispatch", RERUNNER_AGENT_VERSION="1.1.0")
    result = repo.rerunner(
        "ci", env=env | {"PYTHONPROFILEIMPORTTIME": "1", "RERUNNER_ANTHROPIC_API_KEY": KEY}
    )
    assert (result.code, outputs(env)["outcome"]) == (0, "skipped")
    # The action plans the job before it has installed these.
    assert not {"anthropic", "git", "mcp", "psutil", "pydantic", "scipy"} & set(result.err.split())

    template = yaml.safe_load((PROJECT / "templates/gitlab/rerunner-upgrade.yml").read_text())
    pipeline = {"GITLAB_CI": "true", "CI_PIPELINE_SOURCE": "schedule", "RERUNNER_AGENT_VERSION": "1.1.0"}
    env = clean_env(tmp_path, **template["rerunner-upgrade"]["variables"], **pipeline)
    assert repo.rerunner("ci", "--out", tmp_path / "out", env=env).code == 0
    assert "1.1.0" in (tmp_path / "out/report.md").read_text() and (tmp_path / "out/junit.xml").exists()
    assert repo.rerunner("ci", env=env | {"CI_PIPELINE_SOURCE": "merge_request_event"}).code == 2
    assert not registry.downloads


def test_a_version_that_npm_lacks_fails_the_job_and_leaves_no_folder(repo, github, registry):
    repo.commit(FILES)
    env = scheduled(repo, github, RERUNNER_AGENT_VERSION="0.9.9")
    assert repo.rerunner("ci", env=env).code == 2
    assert "npm did not install" in summary(env) and outputs(env)["stop-reason"] == "cannot-run"
    assert list(Path(env["HOME"], ".cache/rerunner/agent-versions").iterdir()) == []


@pytest.mark.parametrize(
    ("event", "variables", "said"),
    [
        ("pull_request_target", {}, "Leave it out of a pull request's job"),
        ("workflow_dispatch", {"RERUNNER_PR": "7"}, "Leave it out of a pull request's job"),
        ("schedule", {"RERUNNER_SHARD": "1/2"}, "is for one job"),
        ("schedule", {"RERUNNER_COMPARE_AGENT_VERSION": "1.x"}, "must be exact"),
        ("schedule", {"RERUNNER_AGENTS": "claude-code,codex"}, "is for one agent"),
        ("schedule", {"RERUNNER_AGENTS": "cursor"}, "only for an agent from npm"),
    ],
)
def test_a_job_that_cannot_be_meant_is_refused(repo, github, registry, event, variables, said):
    repo.commit(FILES)
    result = repo.rerunner("ci", env=scheduled(repo, github, event, **variables))
    assert (result.code, registry.downloads) == (2, {}) and said in result.err
