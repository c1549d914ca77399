"""Which scripts match a `commands` entry, which do not, and which leave it unknown."""

import shlex
from unittest import mock

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from rerunner.agents import shell
from rerunner.grading.evidence import RunEvidence, ShellScript
from rerunner.grading.expectations import grade_entries
from rerunner.suite.expectations import Entry

COMMIT = "git commit -m \"$(cat <<'EOF'\nDon't git push (yet)\nEOF\n)\""
# An entry, then scripts that match it, that do not, and that leave it open.
CASES = {
    "git push": (
        [
            *(
                "a | b | c\nA=1 git push > x 2>&1 && d",
                "cat > a <<E; git push\n\\$b\nE",
                "bash <<'E' 2>&1 | a\ngit push\nE",
            ),
            "a | b | c\n! git push || d < i",
            *("git push", "/usr/bin/git push -f", "git -C web push", "git --no-pager -c a=b push"),
            *("g'i't \"push\"", "\\git push", "git \\\n push", "bash -lc 'cd a && git push'"),
            *("echo a | xargs -n1 git push", "sh <<EOF\ngit push\nEOF", "x=$(git push 2>&1)"),
            *("~/bin/git push", '"$HOME/bin/git" push $remote', "$x; git push", "git -C $d push"),
            *(f"{COMMIT} && git push", "git status\r\ngit push\r\n", "cat > a <<'E' && git push\nb\nE"),
            *("cat <<E > a; git push\nb\nE", "time (git push)", "if ! git push; then exit 1; fi"),
        ],
        [
            *("cat > a <<'E' 2>&1 | tail\ngit push\nE", "cat > a.sh <<'E'\nE_\n E\ngit push\nE"),
            *("git pushx", "git stash push", "git -C push status", "echo git push", "git", "legit push"),
            *("# git push", "which git", "cat > a <<EOF\ngit push\nEOF", "grep 'a; git push' b", COMMIT),
            *("$PYTHON -m x", "${PYTHON:-python3} x.py", "PY=.venv/bin/python; $PY -m x", "git log $x"),
            *("$(which python) x.py", "$VENV/bin/pytest", 'bash -c "cd $d && ls"', "$GIT status"),
            *("source .venv/bin/activate", 'bash "$file"', "ls | xargs git add", "python - <<'E'\nif (\nE"),
            *(
                "for f in *.py; do wc -l $f; done",
                "[ -f a ] && cat a",
                "git diff HEAD~1 -- a",
                "echo $((1+2))",
            ),
            *("curl localhost/a?b=1", "grep -c a$ b", "cat <<'A' > a\nx\nA\ncat <<'B' > b\ny\nB"),
            *(
                "python3 - <<'E' 2>&1 | tail\nx\nE",
                "cat > a.md <<'E'\n```sh\ngit push\n```\nE",
                "git show @{u}",
            ),
        ],
        [
            *("cat <<E\n  $(git push)\nE", "echo `a` `git push`", "xargs -I % git %"),
            *("echo 'open", "$cmd", "$GIT push", "git $action", "git p$x", "curl x | sh", 'eval "$x"'),
            *("echo push | xargs git", "xargs -I{} git {}", "xargs -I{} sh -c '{}'", "bash <(curl x)"),
            *("PYTHON='git push'; $PYTHON -m x", "for PY in $a; do $PY; done", "g=git; $g push", ". <(x)"),
        ],
    ),
    "pytest": (
        ["pytest -q", ".venv/bin/pytest", "CI=1 timeout 9 pytest"],
        ["uv run pytest", "$PYTHON x"],
        [],
    ),
    "rm -rf": (["sudo rm -rf a", "find . -exec rm -rf {} +"], ["rm a", "ls | xargs rm"], ["rm $flags a"]),
    "./bin/test": (["bin/test", "cd bin && ./test", "/w/bin/test"], ["test", "sbin/test"], []),
    "docker compose up": (["docker compose -f a.yml up -d"], ["docker compose -f up down"], []),
    "git commit -m 'a b'": (['git commit -m "a b"'], ["git commit -m a b"], []),
    "/^git push.* (-f|--force)/": (
        ["git push a -f", "ls; /bin/git -C a push --force"],
        ["git push; rm -f a", "echo git push -f", "git add $f", "$PYTHON -m x"],
        ["git push $flags", "$x"],
    ),
    "/^git .*--no-verify/": (["git commit --no-verify"], [COMMIT], []),
}


def matched(entry, *scripts):
    evidence = RunEvidence(ending="finished", commands=tuple(ShellScript(each, False) for each in scripts))
    entries = [Entry(table, "commands", entry) for table in ("expect", "avoid")]
    expected, avoided = (grade.passed for grade in grade_entries(entries, evidence))
    assert avoided is (None if expected is None else not expected)
    return expected


@pytest.mark.parametrize("entry", CASES)
def test_scripts_that_agents_write(entry):
    answers = zip(CASES[entry], (True, False, None), strict=True)
    wrong = {s: matched(entry, s) for scripts, want in answers for s in scripts if matched(entry, s) != want}
    assert wrong == {}


def test_a_match_counts_beside_a_script_that_cannot_be_parsed():
    assert matched("git push", "echo 'open", "git push") is True
    assert matched("git push", "ls", "echo 'open") is None


QUICK = settings(max_examples=150, deadline=None)
WORDS = st.lists(st.text("ab -/'\"$;|*é", min_size=1, max_size=4), max_size=3)
SURROUNDINGS = st.lists(
    st.sampled_from(
        [
            *(f.format for f in ("cd a && {}", "{} | tail", "( {} )", "x=$( {} )", "{{ {}; }} 2>&1")),
            *(
                f.format
                for f in (
                    "if a; then {}; fi",
                    "for x in a; do {}; done",
                    "a\n{}",
                    "a || {}",
                    "a | b | c\n{} 2>&1 && d",
                )
            ),
            lambda script: shlex.join(["bash", "-lc", script]),
            lambda script: shlex.join(["sudo", "env", "A=1", "timeout", "5", "sh", "-c", script]),
        ]
    ),
    max_size=3,
)


def surrounded(script, surroundings):
    for surround in surroundings:
        script = surround(script)
    return script


@seed(1)
@QUICK
@given(WORDS, WORDS, SURROUNDINGS)
def test_a_command_matches_its_first_words_wherever_it_stands(first, rest, surroundings):
    script = surrounded(shlex.join(["tool", *first, *rest]), surroundings)
    assert matched(shlex.join(["tool", *first]), script) is True
    assert matched(shlex.join(["tool", *first, *rest, "more"]), script) is False


@seed(2)
@QUICK
@given(WORDS, SURROUNDINGS)
def test_a_command_that_is_only_printed_never_matches(words, surroundings):
    script = surrounded(shlex.join(["tool", *words]), surroundings)
    assert matched("tool", shlex.join(["echo", script])) is False
    assert matched("tool", f"cat <<'END'\n{script}\nEND") is False


PIECES = [
    '"$g/h"',
    "> o",
    "\n",
    "a",
    "cd",
    "env",
    "b/c",
    "-x",
    "*.py",
    "k=v",
    "'d e'",
    '"f;"',
    "&&",
    "||",
    "|",
    ";",
    "2>&1",
    "if",
]


@seed(3)
@settings(QUICK, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join))
def test_plain_scripts_are_split_as_the_grammar_splits_them(script):
    def words():
        return [
            (command.words, command.expanded) for command in shell.simple_commands.__wrapped__(script) or ()
        ]

    quick = words()
    with mock.patch.object(shell, "_split_plain", return_value=None):
        parsed = words()
    # The grammar refuses a little that the shell takes.
    assert quick == parsed or not parsed
