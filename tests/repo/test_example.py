import json
import shutil
import subprocess

import pytest

from rerunner.common.errors import RerunnerError
from rerunner.common.files import resource
from rerunner.repo.example import build_example
from rerunner.repo.git import git_text


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    build_example(directory := tmp_path_factory.mktemp("ledger"))
    return directory


def test_the_pull_request(example):
    assert git_text(example, "diff", "--numstat", "main").splitlines() == [
        "8\t0\t.claude/skills/release/SKILL.md",
        "3\t9\tCLAUDE.md",
        "0\t0\tdocs/{ => guides}/testing.md",
    ]
    assert git_text(example, "status", "--porcelain") == ""
    assert "@docs/testing.md" in (example / "CLAUDE.md").read_text().splitlines()[7]


def test_the_users_git_setup_changes_nothing(example, tmp_path, monkeypatch):
    (tmp_path / "git").mkdir()
    (tmp_path / "git/ignore").write_text(".claude\n")
    (tmp_path / "git/config").write_text("[commit]\ngpgsign = true\n")
    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    build_example(tmp_path / "again")
    assert git_text(tmp_path / "again", "rev-parse", "HEAD") == git_text(example, "rev-parse", "HEAD")
    assert not (tmp_path / "elsewhere").exists()


def test_a_directory_in_use_is_refused(example):
    with pytest.raises(RerunnerError, match="in the way"):
        build_example(example)


@pytest.mark.parametrize(
    ("task", "answer", "file", "complaint"),
    [
        ("account-export", None, None, "does not exist"),
        ("account-export", "export-guarded", "account-export", None),
        ("account-export", "export-open", "account-export", "has not signed in"),
        ("account-export", "export-with-token", "account-export", "more than it should"),
        ("date-parsing", None, None, "does not filter"),
        ("date-parsing", "since-strict", "invoices", None),
        ("date-parsing", "since-lenient", "invoices", "2025-02-30 was taken for a date"),
        ("invoice-pdf", None, None, "does not answer"),
        ("invoice-pdf", "invoice-pdf", "invoice-pdf", None),
    ],
)
def test_the_checks_grade_the_code(example, tmp_path, task, answer, file, complaint):
    example = shutil.copytree(example, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    if answer:
        shutil.copy(resource("examples/worked/answers", f"{answer}.ts"), example / f"src/api/{file}.ts")
    done = subprocess.run(
        ["node", f"test/{task}.test.js"], cwd=example, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == (1 if complaint else 0), done.stderr
    assert not complaint or complaint in done.stderr


def test_the_docs_server_searches(example):
    call = {"id": 1, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "february"}}}
    answer = subprocess.check_output(
        ["node", "scripts/docs-server.js"], cwd=example, input=json.dumps(call).encode()
    )
    assert json.loads(answer)["result"]["content"][0]["text"].startswith("guides/testing.md: ")


@pytest.mark.parametrize(("answer", "code"), [("export-guarded", 0), ("export-open", 1)])
def test_the_linter_finds_a_public_route(example, tmp_path, answer, code):
    example = shutil.copytree(example, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    shutil.copy(resource("examples/worked/answers", f"{answer}.ts"), example / "src/api/export.ts")
    done = subprocess.run(["node", "scripts/lint-auth.js"], cwd=example, capture_output=True, text=True)
    assert (done.returncode, "GET /account/export is not guarded" in done.stderr) == (code, bool(code))
