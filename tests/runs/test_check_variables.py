"""A check gets the run's evidence and the commit that it began from."""

import json

import pytest

from tests.support.suites import kept, outcomes, propose, run, runs, suite

SHOW = {"check": 'cat "$RERUNNER_EVIDENCE"'}
UNKNOWN = dict.fromkeys(("commands", "reads", "skills", "tools", "answer"))


def reporting(**result):
    return f"echo '{json.dumps(result)}' > $RERUNNER_RESULT"


def shown(repo, result):
    return json.loads(kept(repo, runs(result, "head")[0], "check.txt"))


def test_a_custom_agents_report_reaches_the_check(repo):
    told = reporting(
        commands=["cd web && CI=1 npm install x | tail"],
        reads=["./a.md", "/etc/hosts"],
        loaded=["CLAUDE.md"],
        skills=["api"],
        tools=["Bash", "Bash"],
        answer="No.",
    )
    propose(repo, suite(f"echo one > new; {told}", task=SHOW), base={"a.md": "a\n"})
    assert shown(repo, run(repo)) == {
        "commands": ["cd web", "npm install x", "tail"],
        "reads": ["CLAUDE.md", "a.md"],
        "edits": ["new"],
        "added": ["one"],
        "skills": ["api"],
        "tools": ["Bash"],
        "answer": "No.",
    }


def test_what_is_reported_badly_is_unknown_and_before_run_makes_no_edit(repo):
    told = reporting(commands=["ls", 5], reads="a.md", skills={}, answer=["No."])
    propose(repo, suite(told, task={**SHOW, "before_run": "echo x > fixture"}))
    assert shown(repo, run(repo)) == {**UNKNOWN, "edits": [], "added": []}


@pytest.mark.parametrize("isolation", ["process", pytest.param("bubblewrap", marks=pytest.mark.heavy)])
def test_the_agent_can_replace_neither_the_file_nor_the_start(repo, isolation):
    work = 'test -z "$RERUNNER_EVIDENCE" && ln -s workspace/mine ../evidence.json && echo {} > mine'
    work += " && git add -A && git commit -qm work"
    check = 'grep -q mine "$RERUNNER_EVIDENCE" && test "$(git diff --name-only $RERUNNER_START)" = mine'
    propose(repo, suite(work, task={"check": f"{check} && grep -qx {{}} mine"}))
    assert outcomes(run(repo, "--isolation", isolation)) == ["passed", "passed"]


def test_the_trial_of_a_check_gets_both(repo):
    check = """grep -q '"commands": \\[]' "$RERUNNER_EVIDENCE" && git cat-file -e "$RERUNNER_START" """
    propose(repo, suite(reporting(commands=[]), task={"check": check}))
    assert run(repo).json["tasks"][0]["tested_nothing"] == "its check passed without the agent"


def test_an_ignored_file_is_an_edit_only_if_it_was_named_or_added_and_attributes_hide_no_line(repo):
    work = "echo A=1 > .env; mkdir dist; echo b > dist/built; echo f > dist/forced; git add -f dist/forced"
    work += "; echo pin >> lock; printf '\\0' > logo; git commit -qam a; echo > .git/start-tree"
    told = reporting(commands=["echo A=1 > .env", "make dist", "cat old.log"])
    files = {".gitignore": ".env\ndist\n*.log\n", ".gitattributes": "lock -diff\n", "lock": "one\n"}
    propose(repo, suite(f"{work}; {told}", task={**SHOW, "before_run": "touch old.log"}), base=files)
    seen = shown(repo, run(repo))
    assert (seen["edits"], seen["added"]) == (["dist/forced", "lock", "logo", ".env"], ["f", "pin"])
