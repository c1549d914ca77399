"""The imports that the manual promises, called as release a255961 allowed."""

import re

import pytest

import rerunner
from rerunner.agents.install import installable
from rerunner.cli.main import main
from rerunner.proof import repro
from rerunner.review import Request, review


def test_main_and_the_version(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"rerunner {rerunner.__version__}\n")
    assert re.match(r"\d+\.\d+", rerunner.__version__)
    assert main(argv=["no-such-command"]) == 2


def test_review(repo):
    repo.pull_request({"CLAUDE.md": "Hi\n"}, {"CLAUDE.md": "@docs/gone.md\n"})
    released = {
        "repo": repo.path,
        "base": "main",
        "head": "HEAD",
        "agents": ("claude-code",),
        "suite": None,
        "audit": False,
        "staged": False,
        "paths": (),
        "untrusted": False,
    }
    assert Request(*released.values()) == Request(**released)
    report = review(request=Request(**released), options=None)
    assert (report.outcome, [finding.check for finding in report.findings]) == ("blocked", ["broken-import"])


def test_installable():
    assert installable(["claude-code"]) == ["claude-code"]
    assert "codex" in installable(names=["all"])


def test_repro(repo):
    assert {"Proof", "Repro", "prove"} <= set(repro.__all__)
    repo.pull_request({"state": "broken\n"}, {"state": "fixed\n"})
    proof = repro.prove(repro.Repro(repo.path, "main", "HEAD", "grep fixed state"), cancelled=lambda: False)
    assert isinstance(proof, repro.Proof)
    assert proof.verdict == "VERIFIED"
