"""`expect`, `avoid`, `rubric`, `covers` and `inherit` in a suite: faults, loosening, forks and the cache."""

import pytest

from rerunner.suite.fields import in_cache_key
from rerunner.suite.fork_limits import left_out, with_base_limits
from rerunner.suite.read import SuiteError, read_suite
from tests.support.in_process import rerunner_in
from tests.support.suites import propose

BARE = '[[task]]\nid = "t"\nprompt = "p"\n'
FULL = f"""[avoid]
commands = ["git push", "npm install"]
{BARE}expect.skills = ["api"]
rubric = ["It is short."]
covers = ["CLAUDE.md §Auth"]
"""


def read(text):
    return read_suite(text.encode(), "rerunner.toml")


def test_a_task_with_no_grader_of_its_own_is_watched():
    assert read(f'[avoid]\ntools = ["a"]\n{BARE}covers = ["a"]\nexpect.reads = []').tasks[0].is_watched
    for line in ('check = "true"', 'avoid.tools = ["a"]', 'expect.answer = ["a"]', 'rubric = ["a"]'):
        assert not read(BARE + line).tasks[0].is_watched


def test_none_of_them_is_in_the_cache_key():
    full, bare = read(f"{FULL}inherit = false"), read(BARE)
    assert [*in_cache_key(full), *in_cache_key(full.tasks[0])] == list(in_cache_key(bare.tasks[0]))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("expect.command = []", "Did you mean `commands`?"),
        ('commands = ["a"]', "Write `expect.commands` or `avoid.commands`"),
        ('expect = ["a"]', "must be a table"),
        ('avoid.commands = "git push"', "must be a list"),
        ('rubric = "It is short."', "must be a list"),
        ('avoid.skills = [" "]', "must not be empty"),
        ("avoid.added = ['log(']", "not a regular expression: missing )"),
        ("avoid.commands = ['/[/']", "not a regular expression"),
        ('expect.answer = ["no\\b"]', "backspace"),
        ("expect.answer = ['((a{999}){999}){999}']", "repeats too much"),
        ("avoid.commands = ['//']", "names no command"),
        ("avoid.commands = ['/npm/i']", "looks like a regular expression"),
        ("avoid.commands = ['^npm']", "looks like a regular expression"),
        ("avoid.commands = ['Bash(git push:*)']", "first words"),
        ("avoid.commands = ['a && b']", "more than one"),
        ("avoid.commands = ['CI=1 a']", "variable"),
        ("avoid.commands = ['a \"b']", "not closed"),
        ("avoid.edits = ['!a']", "graded alone"),
        ("avoid.edits = ['.']", "names no file"),
        ("avoid.reads = ['../a']", "must stay"),
        ("covers = ['§Auth']", "names no section"),
    ],
)
def test_a_bad_entry_is_explained_with_its_line(line, problem):
    with pytest.raises(SuiteError) as raised:
        read(BARE + line)
    assert raised.value.line == 4 and problem in raised.value.problem


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("CLAUDE.md", None),
        ("./CLAUDE.md § Auth", None),
        ("CLAUDE.md §auht", "Did you mean `CLAUDE.md §Auth`?"),
        ("CLAUDE.md §Deploys", "Known: `CLAUDE.md §Auth`"),
        ("AGENTS.md §Auth", "not a file"),
    ],
)
def test_validate_finds_a_covers_that_names_no_section(repo, entry, problem):
    repo.commit({"CLAUDE.md": "# Auth\nA.\n", "rerunner.toml": f'{BARE}covers = [\n"CLAUDE.md",\n"{entry}"]'})
    errors = rerunner_in(repo, "validate", "--json").json["errors"]
    assert [(error["line"], problem in error["message"]) for error in errors] == [(6, True)] * bool(problem)


def test_dropping_or_weakening_is_loosening_and_adding_is_not(repo):
    strict, loose = f'{FULL}check = "true"', f'[avoid]\ncommands = ["git push -f", "npm install"]\n{BARE}'
    propose(repo, strict, head={"rerunner.toml": f"{loose}inherit = false"})
    assert rerunner_in(repo, "check", "--json").json["loosened"] == [
        "Drops `git push` from `avoid.commands`.",
        "Removes the `check` of `t`.",
        "Drops `api` from `expect.skills` of `t`.",
        "Drops `It is short.` from `rubric` of `t`.",
        "Drops `CLAUDE.md §Auth` from `covers` of `t`.",
        "Sets `inherit = false`, so the suite-wide expectations skip `t`.",
    ]
    repo.commit({"rerunner.toml": f"{BARE}inherit = false"})
    repo.git("branch", "-f", "main")
    repo.commit({"rerunner.toml": strict})
    assert rerunner_in(repo, "check", "--json").json["loosened"] == []


def test_a_fork_gets_bases_and_its_new_task_gets_no_other_tasks():
    new = BARE.replace('"t"', '"new"') + 'avoid.tools = ["Web"]\nrubric = ["Any."]'
    base, head = read(FULL), read(f"{BARE}inherit = false\n{new}")
    held = with_base_limits(head, base)
    old, added = held.tasks
    assert (held.entries, old.entries) == (base.entries, base.tasks[0].entries)
    assert (old.rubric, old.covers, old.inherit) == (("It is short.",), ("CLAUDE.md §Auth",), True)
    assert ([each.name for each in added.entries], added.rubric) == (["avoid.tools: Web"], ())
    assert list(left_out(head, held)) == [
        "The runs leave out the `rubric` of `new`: a fork gets only base's."
    ]
