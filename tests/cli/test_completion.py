import shlex
import subprocess

import pytest

from rerunner.cli.main import main
from tests.support.repos import clean_env


@pytest.fixture
def script(capsys):
    def of(shell):
        assert main(["completion", shell]) == 0
        return capsys.readouterr().out

    return of


@pytest.mark.parametrize(
    ("typed", "offers"),
    [
        ("rerunner ch", ["check"]),
        ("rerunner check --a", ["--audit", "--agent"]),
        ("rerunner init --json --forge ", ["github", "gitlab"]),
        ("rerunner repro ", ["run", "detect"]),
        ("rerunner repro run --test-f", ["--test-file"]),
        ("rerunner completion z", ["zsh"]),
        # No offer leaves it to the shell, which completes a file name.
        ("rerunner run --suite ", []),
        ("rerunner validate ", []),
    ],
)
def test_bash_offers_what_the_parser_takes(script, typed, offers):
    words = typed.split(" ")
    press_tab = (
        f'COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}; _rerunner; echo "${{COMPREPLY[@]}}"'
    )
    done = subprocess.run(["bash"], input=script("bash") + press_tab, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offers, "")


@pytest.mark.heavy
def test_zsh_takes_the_script(script, tmp_path):
    ask = "print -r -- $_comps[rerunner]"
    done = subprocess.run(
        ["zsh", "-f"], input=script("zsh") + ask, env=clean_env(tmp_path), capture_output=True, text=True
    )
    assert (done.stdout.split()[-2:], done.stderr) == (["-F", "_rerunner"], "")


@pytest.mark.heavy
def test_fish_offers_what_the_parser_takes(script, tmp_path):
    press_tab = "complete -C 'rerunner init --forge '; complete -C 'rerunner repro run --test-f'"
    done = subprocess.run(
        ["fish", "-N"],
        input=script("fish") + press_tab,
        env=clean_env(tmp_path),
        capture_output=True,
        text=True,
    )
    assert (done.stdout.split(), done.stderr) == (["github", "gitlab", "--test-file"], "")
