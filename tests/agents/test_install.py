from rerunner.agents import AGENTS
from rerunner.agents.install import find_executable
from tests.support.repos import PROJECT, TOOLS, clean_env, rerunner


def install(tmp_path, directory, *args):
    """With tmp_path alone on PATH."""
    env = clean_env(tmp_path, PATH=str(tmp_path))
    return rerunner("install", "--dir", directory, *args, cwd=tmp_path, env=env)


def test_an_installed_agent_needs_no_npm(tmp_path):
    result = install(tmp_path, PROJECT / ".tools")
    assert (result.code, result.out) == (0, "")
    assert AGENTS["claude-code"].tested_version in result.err


def test_no_npm(tmp_path):
    result = install(tmp_path, "new")
    assert result.code == 2
    assert "Install Node.js" in result.err


def test_npms_complaint_is_passed_on(tmp_path):
    (tmp_path / "npm").write_text("#!/bin/sh\necho no registry >&2\nexit 1\n")
    (tmp_path / "npm").chmod(0o755)
    result = install(tmp_path, "new")
    assert result.code == 2
    assert "no registry" in result.err


def test_path_is_searched_before_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_executable("claude-code") is None
    (tmp_path / "rerunner").mkdir()
    (tmp_path / "rerunner/agents").symlink_to(PROJECT / ".tools")
    assert find_executable("claude-code") == tmp_path / "rerunner/agents/node_modules/.bin/claude"
    monkeypatch.setenv("PATH", str(TOOLS))
    assert find_executable("claude-code") == TOOLS / "claude"


def test_another_version_is_asked_of_npm(tmp_path):
    (tmp_path / "npm").write_text('#!/bin/sh\necho "$@" > asked\n')
    (tmp_path / "npm").chmod(0o755)
    install(tmp_path, "new", "--version", "2.0.1")
    assert (tmp_path / "asked").read_text().split()[-1] == "@anthropic-ai/claude-code@2.0.1"


def test_all_stands_for_every_agent_on_npm(tmp_path):
    (tmp_path / "npm").write_text('#!/bin/sh\necho "$@" > asked\n')
    (tmp_path / "npm").chmod(0o755)
    install(tmp_path, "new", "--agent", "all")
    asked = {word.rpartition("@")[0] for word in (tmp_path / "asked").read_text().split() if "@" in word}
    assert asked == {agent.npm_package for agent in AGENTS.values()} - {None}


def test_a_version_must_be_exact(tmp_path):
    result = install(tmp_path, "new", "--version", "latest")
    assert result.code == 2
    assert "must be exact" in result.err
