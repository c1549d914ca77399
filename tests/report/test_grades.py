"""Grades, suite-wide expectations and watched tasks: the headline's rules, and each format."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from rerunner.grading.interface import Grade
from rerunner.report.digest import MOST_CHARACTERS, digest
from rerunner.report.headline import headline, tone
from rerunner.report.insights import with_insights
from rerunner.report.render.formats import render
from rerunner.report.sections import untested
from rerunner.runs.records import SIDES, Counts, PieceResult, Run, TaskResult
from rerunner.runs.results.grade_verdicts import with_grade_verdicts
from rerunner.stats.verdict import verdict_of
from tests.report.pages import ATTACK
from tests.report.samples import AGENT, report

NPM, SKILL, RUBRIC = "avoid.commands: npm install", "expect.skills: api", "rubric: It is polite."


def task(name="t", own=(), shared=(), runs=3, detail="ran `npm install x`", **run_fields):
    """`own` and `shared` give each grade's passes on base and head, or None where it is unknown."""

    def grades(passes, side, number):
        return tuple(
            Grade(name, None, "it is not shown") if n is None else Grade(name, number <= n[side], detail)
            for name, n in dict(passes).items()
        )

    def made(side, number):
        mine = grades(own, side, number)
        known = [grade.passed for grade in mine if grade.passed is not None]
        outcome = "passed" if known and all(known) else "failed" if known else "ungraded"
        run = Run(SIDES[side], outcome, True, number=number, behaviour={"command": ("ls",)}, loaded=())
        return replace(run, grades=mine, suite_grades=grades(shared, side, number), **run_fields)

    sides = [[made(side, number) for number in range(1, runs + 1)] for side in (0, 1)]
    base, head = ([run.outcome for run in side] for side in sides)
    counted = runs if base[0] in ("passed", "failed") else 0
    counts = [Counts(side.count("passed"), side.count("failed"), 0, counted) for side in (base, head)]
    verdict, p = verdict_of(counts[0].passed, counted, counts[1].passed, counted)
    nothing = "it failed on both sides" if verdict == "PASS" and "passed" not in base else None
    every = (*sides[0], *sides[1])
    return TaskResult(name, AGENT, verdict, p and float(p), *counts, every, nothing, watched=not own)


def reviewed(*tasks, **fields):
    graded, expectations = with_grade_verdicts(tasks)
    return with_insights(report(tasks=graded, expectations=expectations, runs_state="complete", **fields))


def watched(count=3, **fields):
    return [task(f"w{number}", **fields) for number in range(count)]


CHECK = {"check": (3, 3)}
PASSED = "no regression found in 1 task and 6 runs"
HEADLINES = {
    "a broken rule": (
        watched(shared={NPM: (3, 0)}),
        "warn",
        f"`{NPM}` regressed from 9/9 to 0/9; no task has a grader of its own; nothing blocks the merge.",
    ),
    "a task and its grade, said once": (
        [task(own={**CHECK, SKILL: (3, 0)})],
        "warn",
        f"`t` regressed from 3/3 to 0/3 on `{SKILL}`; nothing blocks the merge.",
    ),
    "a grade behind a check that always fails": (
        [task(own={"check": (0, 0), RUBRIC: (3, 0)})],
        "warn",
        f"`{RUBRIC}` (a model's opinion) in `t` regressed from 3/3 to 0/3; nothing blocks the merge.",
    ),
    "an expectation that seldom holds": (
        [task(own=CHECK, shared={NPM: (1, 1)})],
        "unsettled",
        f"Not settled: `{NPM}` held in only 1 of 3 head runs.",
    ),
    "one that holds in just half": (
        [task(own={"check": (4, 4)}, shared={NPM: (2, 2)}, runs=4)],
        "good",
        "Passed: no regression found in 1 task and 8 runs.",
    ),
    "an unknown grade": (
        [task(own={**CHECK, SKILL: None})],
        "good",
        f"`{SKILL}` in `t` could not be known in 6 runs; otherwise passed: {PASSED}.",
    ),
    "only unknown grades": (
        [task(own={SKILL: None})],
        "unsettled",
        f"Not settled: `t` could not be graded; `{SKILL}` in `t` could not be known in 6 runs.",
    ),
    "only watched tasks": (
        watched(),
        "good",
        "Passed: no change in behaviour beyond chance in 3 watched tasks and 18 runs; "
        "no task has a grader of its own.",
    ),
    "watched beside graded": (
        [task(own=CHECK), *watched(2)],
        "good",
        f"Passed: {PASSED}; 2 tasks only watched.",
    ),
}


@pytest.mark.parametrize("case", HEADLINES)
def test_the_headline_claims_what_the_grades_show(case):
    tasks, icon, words = HEADLINES[case]
    assert (tone(reviewed(*tasks)), headline(reviewed(*tasks))) == (icon, words)


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        (watched(shared={NPM: None}), "no expectation could be graded"),
        (watched(behaviour=None), "nothing to compare"),
        (watched(1), "too few to flag"),
        (watched(1, runs=1, shared={NPM: (1, 1)}), "too few to flag"),
        (watched(stopped_by="turns"), "cut off by the turn limit"),
        (watched(outcome="errored"), "finished no run on either side"),
    ],
)
def test_watched_tasks_that_show_nothing_get_no_green_tick(tasks, words):
    assert tone(reviewed(*tasks)) == "unsettled" and words in headline(reviewed(*tasks))


def test_a_watched_task_has_no_pass_rate_anywhere():
    whole = reviewed(task("a", CHECK), task("b", CHECK), *watched(turns=2))
    assert whole.insights.pooled.tasks == 2 and whole.insights.tasks[-1].turns
    assert "REGRESSED in 2 tasks" in render(whole, "md")
    for form in ("md", "text", "html", "junit"):
        text = render(reviewed(*watched()), form)
        assert "watched" in text and "INCONCLUSIVE" not in text and "Pass rate" not in text


@pytest.mark.parametrize("form", ["md", "text", "html"])
def test_each_grade_is_shown_with_what_it_found_and_its_cause(form):
    whole = reviewed(task(own={**CHECK, RUBRIC: (3, 2), SKILL: None}), *watched(shared={NPM: (3, 0)}))
    cause = PieceResult("CLAUDE.md §Tools", 9, 9, True)
    explained = replace(whole.expectations[0], root_cause=(cause,), root_cause_summary="It is this one.")
    whole = replace(whole, expectations=(explained,), untested_sections=(cause.piece, "CLAUDE.md §Style"))
    text = render(whole, form)
    for words in ("It is polite.", "s opinion", "npm install x", "Failed in head run 3", "It is this one."):
        assert words in text
    assert text.index("it is not shown") < text.index("It is this one.")
    assert "(likely cause: `CLAUDE.md §Tools`)" in headline(whole)
    assert "CLAUDE.md §Style" in text
    # The section that the search found was tested, so only the other is listed.
    assert list(untested.remarks(whole)) == ["the change to `CLAUDE.md §Style` was tested by nothing"]


def test_junit_has_a_case_for_each_suite_wide_entry():
    shared = {NPM: (3, 0), SKILL: (3, 3), "expect.commands: make": (0, 0), "avoid.tools: x": None}
    whole = reviewed(task(own={"check": (0, 0), RUBRIC: (3, 0)}), *watched(shared=shared))
    cases = ElementTree.fromstring(render(whole, "junit")).iter("testcase")
    results = {case.get("name"): case[0].tag for case in cases}
    assert [results[name] for name in shared] == ["failure", "system-out", "skipped", "skipped"]
    assert results["w0"] == "skipped"


def test_a_grade_and_what_it_matched_stay_text():
    text = f"`\n# @team | [a](b) {ATTACK}\x1b[2J"
    grades = {f"avoid.added: {text}": (3, 0), f"rubric: {text}": None}
    whole = reviewed(task(own=grades, shared=grades, detail=text), untested_sections=(text,))
    assert "<script>" not in render(whole, "html") and "\x1b" not in render(whole, "text")
    comment = MarkdownIt("commonmark").enable("table").render(render(whole, "md"))
    assert "<script>" not in comment and "<a " not in comment and "<h1>" not in comment
    assert "@team" in comment and "@team" not in re.sub("<code>.*?</code>", "", comment)
    ElementTree.fromstring(render(whole, "junit"))


def test_the_digest_of_a_huge_review_is_bounded_and_keeps_the_regression():
    grades = {f"rubric: {number} {'é' * 1500}": (3, 3) for number in range(8)}
    calm = reviewed(task(own=grades)).tasks[0]
    fallen = reviewed(task("fallen", own={SKILL: (3, 0)})).tasks[0]
    text = digest(report(tasks=(*[calm] * 300, fallen)))
    shown = json.loads(text)
    assert len(text) <= MOST_CHARACTERS and len(shown["tasks"]) + shown["tasks_left_out"] == 301
    assert shown["tasks"][0]["grades"][0]["failure"] == "Failed in head run 1: ran `npm install x`"
