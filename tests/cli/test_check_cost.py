"""What `check` imports and how often it loads, which is most of what it costs."""

import json
import shutil
import subprocess
import sys

import pytest

from rerunner.agents.claude_code import loading
from rerunner.checks import pipeline
from rerunner.review import Request, preview
from tests.support.in_process import rerunner_in

LISTS_IMPORTS = """
import json, sys
before = set(sys.modules)
from rerunner.cli.main import main
code = main(["check"])
print(json.dumps([code, sorted(set(sys.modules) - before)]))
"""
# The parsers of what the repository below holds. Anything else belongs inside the function that needs it.
LIBRARIES = {"rerunner", "markdown_it", "mdurl", "linkify_it", "uc_micro", "yaml", "cython_runtime"}
NOT_NEEDED = (
    *("asyncio", "email", "http", "multiprocessing", "socket", "ssl", "statistics", "xml"),
    *(f"rerunner.{name}" for name in ("authoring", "ci", "forges", "model_client", "probe")),
    *(f"rerunner.runs.{name}" for name in ("engine", "pipeline", "plan", "scheduling", "worker")),
    *(f"rerunner.agents.{name}" for name in ("copilot", "cursor", "gemini", "opencode")),
    *("rerunner.agents.claude_code.running", "rerunner.gateway.server", "rerunner.grading.evidence"),
)
STATUS_LINE = {"type": "command", "command": "sh ../tools/x.sh"}


def test_check_imports_only_what_it_needs(repo):
    skill = "---\nname: ship\ndescription: Use to ship.\n---\nTag it.\n"
    files = {"CLAUDE.md": "@a.md\n", "a.md": "A.\n", ".claude/skills/ship/SKILL.md": skill}
    repo.pull_request({**files, ".claude/settings.json": '{"model": "sonnet"}'}, {"CLAUDE.md": "@b.md\n"})
    done = subprocess.run(
        [sys.executable, "-c", LISTS_IMPORTS], cwd=repo.path, capture_output=True, text=True, check=True
    )
    code, modules = json.loads(done.stdout.splitlines()[-1])
    assert code == 1
    packages = {name.partition(".")[0] for name in modules if not name.startswith("_")}
    assert packages - sys.stdlib_module_names - LIBRARIES == set()
    unwanted = tuple(f"{name}." for name in NOT_NEEDED)
    assert [name for name in modules if f"{name}.".startswith(unwanted)] == []


def monorepo(packages):
    agents = 'agents = ["a", "b"]\n[custom_agent.a]\ncommand = "true"\n[custom_agent.b]\ncommand = "true"\n'
    tasks = (f'[[task]]\nid = "t{n}"\nprompt = "x"\ncheck = "true"\ncwd = "p{n}"\n' for n in range(packages))
    handbooks = {f"p{n}/CLAUDE.md": f"Package {n}.\n" for n in range(packages)}
    return {"rerunner.toml": agents + "".join(tasks), "tools/x.md": "Old.\n", **handbooks}


def test_tasks_that_start_alike_share_their_loading(repo, monkeypatch):
    starts, load = [], loading.load
    monkeypatch.setattr(loading, "load", lambda tree, cwd="": starts.append(cwd) or load(tree, cwd))
    repo.pull_request(monorepo(30), {"tools/x.md": "New.\n"})
    assert rerunner_in(repo, "check", "--json").json["outcome"] == "skipped"
    assert list(filter(None, starts)) == ["p0", "p0"]


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        ({"p7/.claude/settings.json": json.dumps({"statusLine": STATUS_LINE})}, "tools/x.sh"),
        ({".claude/commands/go.md": "Follow @notes/x.md\n"}, "p7/notes/x.md"),
        ({".claude/commands/go.md": "Follow @../notes/x.md\n"}, "notes/x.md"),
    ],
)
def test_a_file_that_only_a_lower_start_reaches_calls_for_runs(repo, files, changed):
    repo.pull_request({**monorepo(10), **files, changed: "old\n"}, {changed: "new\n"})
    assert preview(Request(repo.path)).calls_for_runs


SLOW_GIT = """#!/bin/sh
case " $* " in *" status "*) until [ -e "$0.checked" ]; do sleep 0.02; done;; esac
exec {git} "$@"
"""


@pytest.mark.parametrize(
    ("staged", "on_disk", "code", "passes"),
    [
        ("@b.md\n", "@b.md\n", 1, 1),
        ("@b.md\n", "Mended.\n", 0, 2),
        ("Sound.\n", "@b.md\n", 1, 2),
        ("".join(f"@{n}.md\n" for n in range(4000)), "Mended.\n", 0, 2),
    ],
    ids=["same", "mended", "broken", "refused"],
)
def test_the_index_checked_while_git_is_slow_counts_only_if_the_disk_agrees(
    repo, tmp_path, monkeypatch, staged, on_disk, code, passes
):
    repo.pull_request({"CLAUDE.md": "@b.md\n", "b.md": "B.\n"}, {"CLAUDE.md": staged, "b.md": None})
    repo.write({"CLAUDE.md": on_disk})
    slow = tmp_path / "bin" / "git"
    slow.parent.mkdir()
    slow.write_text(SLOW_GIT.format(git=shutil.which("git")))
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", str(slow.parent), prepend=":")
    made, review_context = [], pipeline.review_context

    def counted(*args):
        made.append(args)
        slow.with_suffix(".checked").touch()
        return review_context(*args)

    monkeypatch.setattr(pipeline, "review_context", counted)
    assert (rerunner_in(repo, "check").code, len(made)) == (code, passes)


def test_a_skills_pictures_are_not_needed(repo):
    skill = "---\ndescription: Use to draw.\n---\nDraw it.\n"
    files = {".claude/skills/draw/SKILL.md": skill, ".claude/skills/draw/Logo.PNG": b"\x89PNG\0"}
    repo.pull_request(files, {".claude/skills/draw/SKILL.md": f"{skill}Well.\n"})
    oid = repo.git("rev-parse", "HEAD:.claude/skills/draw/Logo.PNG")
    (repo.path / ".git/objects" / oid[:2] / oid[2:]).unlink()
    assert repo.rerunner("check", "--head", "HEAD", "--json").json["outcome"] == "passed"
