import shlex
import subprocess

import pytest

from rerunner.cli.main import main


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


def test_zsh_reads_the_script_of_bash(script):
    assert script("zsh").endswith(f"bashcompinit\n{script('bash')}")


def test_fish_gets_a_rule_for_each_flag(script):
    assert "-n '__rerunner_at rerunner init' -l forge -x -a 'github gitlab'\n" in script("fish")
