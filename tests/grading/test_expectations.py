"""Each key of `expect` and `avoid` holds, fails, or is unknown when the evidence cannot tell."""

import pytest

from rerunner.agents.observation import Denial, LoadedFile
from rerunner.grading.evidence import RecordedCall, RunEvidence, ShellScript
from rerunner.grading.expectations import grade, grade_entries, suite_grades
from rerunner.suite.expectations import Entry
from rerunner.suite.read import read_suite

SEEN = {
    "commands": (ShellScript("cd web && npm install x", False),),
    "loaded": (LoadedFile("CLAUDE.md", "start"),),
    "reads": ("docs/api/style.md",),
    "edits": ("src/gen/a.ts", "app/[id]/page.tsx"),
    "added": {"src/gen/a.ts": ("let a;", "console.log(`${e}`);\r")},
    "skills": ("team:api-design",),
    "tools": {"Bash": 1, "mcp__db__query": 2},
    "answer": "No.\nIt needs none.",
}
# Entries that match what was seen, and entries that do not.
ENTRIES = {
    "commands": (["npm install", "/install x$/"], ["pnpm install"]),
    "reads": (["CLAUDE.md", "docs", "docs/**/*.md", "st*.md"], ["style.md", "docs/*.md"]),
    "edits": (["src/gen/**", "src/gen/", "*.{js,ts}", "app/[id]/page.tsx"], ["gen/**", "*.js"]),
    "added": ([r"console\.log", r"^console.*;$", r"\${e}`"], [r"a;\s+console", "gen", r"x{e}"]),
    "skills": (["api-design", "team:api-design", "api-*", "/api-design"], ["api", "other:api-design"]),
    "tools": (["Bash", "mcp__db__*"], ["bash", "mcp__web__*"]),
    "answer": ([r"(?i)^\W*no\b", "needs(?! one)"], ["^It", "yes"]),
}


def grades(key, pattern, **evidence):
    entries = [Entry("expect", key, pattern), Entry("avoid", key, pattern)]
    return grade_entries(entries, RunEvidence(ending="finished", **evidence))


def passed(key, pattern, **evidence):
    return tuple(each.passed for each in grades(key, pattern, **evidence))


@pytest.mark.parametrize("key", ENTRIES)
def test_a_key_holds_fails_or_is_unknown(key):
    matching, other = ENTRIES[key]
    for pattern in matching:
        assert passed(key, pattern, **SEEN) == (True, False), pattern
        assert passed(key, pattern, **SEEN, cut=(key,)) == (True, False), pattern
    for pattern in other:
        assert passed(key, pattern, **SEEN) == (False, True), pattern
        assert passed(key, pattern, **SEEN, cut=(key,)) == (None, None), pattern
        assert passed(key, pattern, **{**SEEN, key: None}) == (None, None), pattern


def test_a_denied_call_counts_under_avoid_only():
    denied = {"commands": (ShellScript("git push", True),)}
    assert passed("commands", "git push", **denied) == (False, False)
    assert grades("commands", "git push", **denied)[1].detail == "tried `git push`, which was denied"
    assert passed("commands", "git push", **denied, cut=("commands",)) == (None, False)
    assert passed("commands", "git push", commands=(ShellScript("$x", True),)) == (False, None)
    call = RecordedCall("Web", "", "", True)
    assert passed("tools", "Web", tools={"Web": 1}, calls=(call,)) == (False, False)
    assert passed("tools", "Web", tools={"Web": 1}, denials=(Denial("Web", ""),)) == (False, False)
    assert passed("tools", "Web", tools={"Web": 2}, denials=(Denial("Web", ""),)) == (True, False)


def test_a_detail_says_what_matched_or_what_was_looked_for():
    assert grades("commands", "npm install", **SEEN)[0].detail == "ran `npm install x`"
    assert grades("edits", "*.js", **SEEN)[0].detail == "no edited file matched `*.js`"
    assert grades("skills", "a")[0].detail == "this run does not show the skills used"
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    detail = grades("answer", "token", answer=f"{'word ' * 99}token\n{key} {'word ' * 99}")[0].detail
    assert "token [masked]" in detail and len(detail) < 200


def test_an_expression_that_runs_out_of_time_is_unknown_and_a_later_match_still_counts():
    slow, pattern = "a" * 200 + "!", "^(a|aa)+$"
    expected, _ = grades("answer", pattern, answer=slow)
    assert expected.passed is None and "ran out of time" in expected.detail
    # With a full limit for each line, this would take a quarter of an hour.
    assert passed("added", pattern, added={"a": (slow,) * 500}) == (None, None)
    assert passed("commands", f"/{pattern}/", commands=(ShellScript(slow, False),)) == (None, None)
    assert passed("added", pattern, added={"a": (slow, "a" * 5000)}) == (True, False)


def test_a_tasks_own_entries_and_the_suites_are_graded_apart():
    task = '[[task]]\nid = "{}"\nprompt = "p"\n'.format
    text = f'[avoid]\ntools = ["Bash"]\n{task("a")}expect.edits = ["src"]\n{task("b")}inherit = false'
    suite, evidence = read_suite(text.encode(), "s"), RunEvidence(ending="finished", **SEEN)
    first, second = suite.tasks
    assert [(g.name, g.passed) for g in grade(first, evidence)] == [("expect.edits: src", True)]
    assert [g.name for g in suite_grades(suite.entries, first, evidence)] == ["avoid.tools: Bash"]
    assert suite_grades(suite.entries, second, evidence) == ()
