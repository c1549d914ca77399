"""The simple commands of a script, and the files that they read."""

import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.agents.shell import MAX_SCRIPT_CHARACTERS, plain_words, simple_commands, without_shell
from rerunner.agents.shell_reads import files_read


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("a 1 | b && c; d || e &\nf", ["a 1", "b", "c", "d", "e", "f"]),
        ("CI=1 X=$(a) npm install x", ["a", "npm install x"]),
        ('(a; { b; }) && echo "$(c `d`)" <(e)', ["a", "b", "d", "c `d`", "e", "echo $(c `d`) <(e)"]),
        ("if a; then b; fi; for x in $(c); do d; done; ! e; f() { g; }", ["a", "b", "c", "d", "e", "g"]),
        ("echo npm install # rm x", ["echo npm install"]),
        ("cat <<EOF\nrm x\nEOF\nls", ["cat", "ls"]),
        ("cat <<EOF\n$(a) `b`\nEOF", ["cat", "a", "b"]),
        ("cat <<'EOF' | a\n$(b) `c`\nEOF", ["cat", "a"]),
        ("bash <<'EOF'\na 1\nEOF", ["bash", "a 1"]),
        ("sh <<< 'a 1'", ["sh", "a 1"]),
        ("/bin/bash -o pipefail -lc 'a; b'", ["/bin/bash -o pipefail -lc a; b", "a", "b"]),
        ("bash run.sh -c x", ["bash run.sh -c x"]),
        ("eval 'a 1'", ["eval a 1", "a 1"]),
        ("git 2>/dev/null push >log -f", ["git push -f"]),
        ("n'p'\"m\" i\\nstall \\\n $'x\\ty' \"\"", ["npm install x\ty "]),
        ("export A=1 B", ["export A=1 B"]),
        ("command -v rm", ["command -v rm"]),
        ("find . -exec rm {} \\;", ["find . -exec rm {} ;", "rm {}"]),
        ("time { a; }", ["time { a", "a"]),
        ("", []),
    ],
)
def test_commands(script, commands):
    assert [" ".join(command.words) for command in simple_commands(script)] == commands


@pytest.mark.parametrize(
    "wrapper",
    [
        *("env", "env -i -u A B=1", "/usr/bin/env --unset=A --", "sudo -Eu root A=1", "time -p", "nohup"),
        *("timeout 5", "timeout -k 1 -sKILL 5s", "xargs -0 -n 1 -I{}", "xargs -I {}", "command", "exec -a x"),
        "sudo env A=1 timeout 5 nice -n 3",
    ],
)
def test_a_wrapper_is_given_and_so_is_what_it_runs(wrapper):
    first, *_, last = simple_commands(f"{wrapper} rm -r x")
    assert (first.words[0], last.words) == (wrapper.split()[0], ("rm", "-r", "x"))


@pytest.mark.parametrize(
    ("script", "folder"),
    [
        *(("x", "top"), ("cd a && cd ../b/c; x", "top/b/c"), ("cd /a || exit; x", "/a"), ("cd ..; x", "")),
        *(("(cd a); x", "top"), ("cd a | y; x", "top"), ("cd a & x", "top"), ("bash -c 'cd a'; x", "top")),
        *(("cd a && y > z | x", "top/a"), ("cd a && y | x", "top/a"), ("env -C a x", "top/a")),
        *(("pushd a; popd; x", "top"), ("f() { cd a; }; x", "top"), ("cd $d; cd /a; x", "/a")),
        *(("cd $d; x", None), ("cd; x", None), ("cd ~/a; x", None), ("if y; then cd a; fi; x", None)),
    ],
)
def test_the_working_folder(script, folder):
    assert simple_commands(script, "top")[-1].folder == folder


@pytest.mark.parametrize(
    "script",
    ["echo 'open", "if a; then", "bash -c 'a \"'", "env " * 99 + "a", "(" * 5000 + " a" + " )" * 5000],
    ids=["quote", "if", "inner", "wrappers", "depth"],
)
def test_what_cannot_be_parsed_is_unknown(script):
    assert simple_commands(script) is None


def test_a_script_past_the_limit_is_unknown():
    assert simple_commands("a" * (MAX_SCRIPT_CHARACTERS + 1)) is None


@pytest.mark.parametrize(
    ("script", "hides"),
    [("$tool x", True), ("curl x | sh", True), ('sh -c "$x"', True), ("echo $x", False), ("sh a.sh", False)],
)
def test_commands_that_the_text_does_not_show_are_marked(script, hides):
    assert any(command.hides_commands for command in simple_commands(script)) == hides


@pytest.mark.parametrize(
    ("script", "files"),
    [
        ("cd docs && cat style.md", ["docs/style.md"]),
        ("sed -n 1,5p a; head -n 3 docs/*.md; nl < b", ["a", "docs/*.md", "b"]),
        ("cat > out <<EOF\ncat x\nEOF", []),
        ("echo cat x; cat $y; cd $z; cat w /v", ["/v"]),
    ],
)
def test_files_read(script, files):
    assert files_read(script) == files


@given(st.lists(st.text("ab \n\t'\"\\$`*;|&<>(){}#~=é", max_size=8), max_size=4))
def test_quoted_words_come_back(arguments):
    script = shlex.join(["tool", *arguments])
    assert plain_words(script) == ("tool", *arguments)
    assert without_shell(shlex.join(["bash", "-lc", script])) == script


@given(st.lists(st.sampled_from([*"a \n'\"\\$`;|&<>(){}\0\ud800", "<<E", "\nE\n", "cd ", "sh -c ", "env -"])))
def test_any_text_gives_commands_or_unknown(pieces):
    assert all(command.words for command in simple_commands("".join(pieces)) or ())


def test_the_parser_is_not_imported_until_it_is_needed():
    code = "import sys, rerunner.agents.claude_code.running; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
