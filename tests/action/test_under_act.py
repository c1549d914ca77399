"""The example workflows and the real action.yml, run by act in host mode."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from tests.action.hosting import BASE, BREAK, FIX, UNRELATED, WHEELHOUSE, push, shallow_checkout, tool_env
from tests.action.offline import run_offline
from tests.support.docker import put_docker
from tests.support.forge import GitHub
from tests.support.keys import anthropic_key
from tests.support.repos import PROJECT
from tests.support.suites import EDIT, propose, suite

pytestmark = pytest.mark.heavy

STEPS = yaml.safe_load((PROJECT / "action.yml").read_text())["runs"]["steps"]
_, SAVE, UPLOAD = (step["uses"] for step in STEPS if "uses" in step)
RESTORE_CACHE = """echo "cache-primary-key=$KEY" >> "$GITHUB_OUTPUT"
[ ! -d "$SAVED" ] || cp -R "$SAVED" "$FOLDER"
"""
SAVE_CACHE = 'rm -rf "$SAVED"; cp -R "$FOLDER" "$SAVED"'
KEEP_ARTIFACT = 'cp -R "$FOLDER" "$KEPT/$NAME"'
# Does the task only under base's handbook.
FRAGILE = "grep -q very CLAUDE.md || touch done"


@dataclass(frozen=True)
class Job:
    code: int
    log: str
    outputs: dict
    artifacts: list[Path]

    @property
    def report(self):
        (artifact,) = self.artifacts
        return json.loads((artifact / "report.json").read_text())


@pytest.fixture
def forge():
    with GitHub() as server:
        yield server


@pytest.fixture(scope="module")
def action(tmp_path_factory):
    """A copy without the development tools, because act copies all of it for each job."""
    copy = tmp_path_factory.mktemp("action") / "action"
    shutil.copytree(PROJECT, copy, ignore=shutil.ignore_patterns(".*", "tests", "docs", "__pycache__"))
    return copy


@pytest.fixture
def act(repo, forge, action):
    def run(event="pull_request", example="rerunner.yml", *, key="", upload=KEEP_ARTIFACT, **inputs):
        job = forge.job(repo.path.parent, event)
        scratch = Path(job["RUNNER_TEMP"])
        (scratch / "kept").mkdir()
        variables = {
            **WHEELHOUSE,
            **{name: job[name] for name in job if name.endswith(("_URL", "_REPOSITORY", "_RUN_ID"))},
            "GITHUB_GRAPHQL_URL": f"{forge.url}/graphql",
            **put_docker(scratch),
            "KEPT": scratch / "kept",
            "SAVED": repo.path.parent / "saved",
        }
        write_stub(scratch / "upload", upload)
        write_stub(scratch / "cache/restore", RESTORE_CACHE)
        write_stub(scratch / "cache/save", SAVE_CACHE)
        command = [
            *("act", event, "--eventpath", job["GITHUB_EVENT_PATH"]),
            *("--workflows", write_workflow(scratch, example, inputs)),
            *("-P", "ubuntu-latest=-self-hosted", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--secret", f"GITHUB_TOKEN={forge.token}", "--secret", f"ANTHROPIC_API_KEY={key}"),
            *("--local-repository", f"rerunner/action@v1={action}"),
            *("--local-repository", f"{UPLOAD}={scratch / 'upload'}"),
            *("--local-repository", f"{SAVE.replace('/save', '')}={scratch / 'cache'}"),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        env = tool_env(scratch)
        done = run_offline(
            command,
            urlsplit(forge.url).port,
            cwd=shallow_checkout(repo, job["GITHUB_SHA"]).path,
            env={**env, "PATH": f"{scratch}:{env['PATH']}", "ACT_DISABLE_VERSION_CHECK": "1"},
        )
        print(done.stdout)
        outputs = json.loads((scratch / "outputs.json").read_text())
        return Job(done.returncode, done.stdout, outputs, list((scratch / "kept").iterdir()))

    return run


def write_workflow(scratch, example, inputs):
    workflow = yaml.safe_load((PROJECT / "examples" / "workflows" / example).read_text())
    workflow["on"] = workflow.pop(True)  # YAML 1.1 reads `on` as true.
    (job,) = workflow["jobs"].values()
    job["steps"][-1]["id"] = "rerunner"
    job["steps"][-1]["with"].update(inputs)
    env = {"OUTPUTS": "${{ toJSON(steps.rerunner.outputs) }}", "FILE": str(scratch / "outputs.json")}
    job["steps"].append({"if": "always()", "env": env, "run": 'printenv OUTPUTS > "$FILE"'})
    (scratch / "workflow.yml").write_text(yaml.safe_dump(workflow))
    return scratch / "workflow.yml"


def write_stub(folder, script):
    env = {"FOLDER": "${{ inputs.path }}", "NAME": "${{ inputs.name }}", "KEY": "${{ inputs.key }}"}
    runs = {"using": "composite", "steps": [{"id": "it", "shell": "bash", "env": env, "run": script}]}
    inputs = {name: {} for name in ("name", "path", "overwrite", "key", "restore-keys")}
    outputs = {"cache-primary-key": {"value": "${{ steps.it.outputs.cache-primary-key }}"}}
    folder.mkdir(parents=True)
    (folder / "action.yml").write_text(yaml.safe_dump({"inputs": inputs, "outputs": outputs, "runs": runs}))


def last_status(forge):
    return forge.statuses[-1]["sha"], forge.statuses[-1]["context"], forge.statuses[-1]["state"]


def test_a_broken_import_blocks_until_a_second_push_fixes_it(repo, forge, act):
    repo.pull_request(BASE, BREAK)
    push(repo, forge)
    blocked = act()
    assert (blocked.code, blocked.outputs["outcome"], blocked.report["outcome"]) == (1, "blocked", "blocked")
    assert last_status(forge) == (forge.head_sha, "rerunner", "failure")
    (first,) = [comment["body"] for comment in forge.comments]
    assert "docs/testing.md" in first

    repo.commit(FIX)
    push(repo, forge)
    fixed = act()
    assert (fixed.code, fixed.outputs["outcome"], fixed.outputs["runs-state"]) == (0, "passed", "not-run")
    assert last_status(forge) == (forge.head_sha, "rerunner", "success")
    (second,) = [comment["body"] for comment in forge.comments]
    assert second != first
    assert blocked.artifacts[0].name != fixed.artifacts[0].name


def test_a_skip_is_green_and_silent_even_when_the_upload_fails(repo, forge, act):
    repo.pull_request(BASE, UNRELATED)
    push(repo, forge)
    job = act(upload="echo no room for artifacts; exit 1")
    assert (job.code, job.outputs["outcome"], forge.comments) == (0, "skipped", [])
    assert "| no room for artifacts" in job.log
    assert last_status(forge) == (forge.head_sha, "rerunner", "success")


def test_a_regression_on_the_container_path_is_counted_and_does_not_block(repo, forge, act):
    propose(repo, suite(FRAGILE))
    push(repo, forge)
    job = act(runs=3, jobs=2)
    assert (job.code, job.outputs["runs-state"], job.outputs["regressed"]) == (0, "complete", "1")
    assert len(job.report["tasks"][0]["runs"]) == 6
    assert job.outputs["report"].endswith("report.json")
    assert [status["state"] for status in forge.statuses] == ["pending", "success"]
    assert any((repo.path.parent / "saved").iterdir())


def test_a_fork_gets_runs_only_when_a_maintainer_dispatches_them(repo, forge, act):
    propose(repo, suite("touch done"), head=EDIT)
    push(repo, forge)
    forge.fork = forge.read_only = True
    job = act(runtime="host", key=anthropic_key())
    assert (job.code, job.outputs["outcome"], job.outputs["runs-state"]) == (0, "passed", "not-run")
    assert "fork" in job.report["reason"]
    assert forge.comments == forge.statuses == []

    forge.read_only = False
    job = act("workflow_dispatch", "rerunner-fork.yml", runtime="host")
    assert (job.code, job.outputs["runs-state"]) == (0, "complete")
    assert last_status(forge) == (forge.head_sha, "rerunner", "success")
    assert len(forge.comments) == 1
    assert not (repo.path.parent / "saved").exists()
