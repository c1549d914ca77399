import argparse
import os
import subprocess
from pathlib import Path

import pytest

from rerunner.cli.commands import validate
from rerunner.cli.main import COMMANDS, build_parser, main
from tests.support.keys import anthropic_key
from tests.support.repos import clean_env, command
from tests.support.suites import propose, suite


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from parsers(child)


def test_every_command_has_an_example_and_every_flag_says_what_it_is_for():
    for parser in list(parsers(build_parser(COMMANDS)))[1:]:
        assert f"examples:\n  {parser.prog}" in parser.format_help()
        flags = [action for action in parser._actions if not isinstance(action, argparse._SubParsersAction)]
        assert [flag.dest for flag in flags if (flag.help or "default").startswith("default")] == []


@pytest.mark.parametrize(
    ("words", "code", "told"),
    [
        ("", 2, "Start with `rerunner demo`"),
        ("help", 0, "Start with `rerunner demo`"),
        ("help repro run", 0, "--receipt"),
        ("chek", 2, "Did you mean `check`?"),
        ("check --nope", 2, "rerunner check: error: unrecognized arguments: --nope"),
    ],
)
def test_a_newcomer_is_shown_the_way(capsys, words, code, told):
    with pytest.raises(SystemExit) as stop:
        raise SystemExit(main(words.split()))
    assert stop.value.code == code
    assert told in "".join(capsys.readouterr())


def test_a_bug_gives_one_line_and_a_log_without_secrets(monkeypatch, capsys):
    variables = {"db_password": "hunter2", "WAREHOUSE": "correct horse battery"}
    secrets = [*variables.values(), anthropic_key()]

    def fail(_):
        raise KeyError(secrets)

    monkeypatch.setattr(validate, "run", fail)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert main(["validate", anthropic_key()]) == 3
    [line] = "".join(capsys.readouterr()).splitlines()
    log = Path(line.split()[-1])
    text = log.read_text()
    log.unlink()
    assert "KeyError: ['[masked]', '[masked]', '[masked]']" in text
    assert not any(secret in text + line for secret in secrets)


def in_shell(repo, words, redirection, **env):
    argv = ["sh", "-c", f'"$@" {redirection}', "sh", *command(*words.split())]
    return subprocess.run(argv, cwd=repo.path, env=clean_env(repo.path.parent, **env), capture_output=True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has /dev/full")
@pytest.mark.parametrize("words", ["check", "context --json", "validate", "completion bash"])
def test_a_full_stdout_is_told_in_one_line(repo, words):
    propose(repo, suite("true"))
    done = in_shell(repo, words, ">/dev/full")
    told = b"error: cannot write to stdout: No space left on device. Send it elsewhere.\n"
    assert (done.returncode, done.stderr) == (2, told)


def test_a_closed_stream_keeps_the_exit_code_and_the_other_stream_clean(repo):
    propose(repo, suite("true"), head={"CLAUDE.md": "@docs/gone.md\n"})
    done = in_shell(repo, "check", ">&-")
    assert (done.returncode, done.stderr) == (1, b"")
    done = in_shell(repo, "check --base nope", "2>&-")
    assert (done.returncode, done.stdout) == (2, b"")


def test_a_locale_without_our_signs_gets_their_ascii_forms(repo):
    propose(repo, suite("true"))
    repo.write({"é.toml": suite("true")})
    assert b"+1 -1" in in_shell(repo, "check", "", PYTHONIOENCODING="ascii").stdout
    assert b"\\xe9.toml is valid" in in_shell(repo, "validate é.toml", "", PYTHONIOENCODING="ascii").stdout
