"""A publisher's report: a row for each skill, the triggers, and what the headline may claim."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from rerunner.context.change import PUBLISHED, Change
from rerunner.report.digest import digest
from rerunner.report.headline import headline, tone
from rerunner.report.render.formats import render
from rerunner.runs.records import Forecast, GradeCounts, GradeResult, Planned, PromptResult, TriggerResult
from rerunner.stats.verdict import verdict_of
from tests.report.pages import ATTACK
from tests.report.samples import AGENT, BROKEN_IMPORT, report, task


def changed(name, status="changed", folder="skills"):
    before, after = (None if status == "added" else "use"), (None if status == "removed" else "use")
    path = f"{folder}/{name}"
    return Change(PUBLISHED, "skill", name, f"{path}/SKILL.md", status, before, after, published=path)


def trigger(base, head, skill="notes", should=True, runs=3, prompt="Cut 2.1.", instead=(), **fields):
    """One prompt, and the runs of each side that did the right thing. None is a side with no runs."""
    counts = [GradeCounts(n or 0, 0 if n is None else runs) for n in (base, head)]
    verdict, p = verdict_of(counts[0].passed, counts[0].counted, counts[1].passed, counts[1].counted)
    result = GradeResult("should" if should else "should_not", AGENT, verdict, p and float(p), *counts)
    lists = (result, None) if should else (None, result)
    return TriggerResult(
        skill, AGENT, *lists, (PromptResult("id", prompt, should, *counts, instead),), **fields
    )


def case(number, base, head, skill="notes", **fields):
    source = f"skills/{skill}/evals/evals.json"
    return task(f"{skill}/{number}", base, head, skills=(skill,), source=source, **fields)


def rows(comment, title):
    section = comment.split(f"### {title}\n")[1].split("\n### ")[0]
    return [line.replace("\\", "") for line in section.splitlines() if line.startswith("| `")]


@pytest.mark.parametrize(
    ("result", "icon", "words", "junit"),
    [
        (trigger(3, 3), "good", "Passed: no regression found in 1 trigger prompt and 6 runs.", "system-out"),
        (trigger(3, 2), "good", "Passed: no regression found", "skipped"),
        (trigger(None, 3, base_lacks_skill=True), "good", "Passed", "system-out"),
        (
            trigger(3, 0, instead=("commit",)),
            "warn",
            "`notes` regressed from firing in 3/3 runs to 0/3 where it should (`commit` fired instead)",
            "failure",
        ),
        (
            trigger(3, 0, should=False),
            "warn",
            "`notes` regressed from firing in 0/3 runs to 3/3 where it should not",
            "failure",
        ),
        (trigger(1, 1), "unsettled", "Not settled: `notes` fired in only 1 of 3 head runs", "skipped"),
        (
            trigger(None, 0, base_lacks_skill=True),
            "unsettled",
            "Not settled: `notes` fired in only 0",
            "skipped",
        ),
        (trigger(4, 2, runs=4), "unsettled", "Not settled: `notes` went from firing in 4/4 runs", "skipped"),
        (trigger(2, 2, runs=2), "unsettled", "Not settled: `notes` had too few runs", "skipped"),
        (trigger(None, 3), "unsettled", "Not settled: `notes` has no counted run on base", "skipped"),
        (
            trigger(None, None, not_run="why"),
            "unsettled",
            "Not settled: `notes` had no trigger run",
            "skipped",
        ),
        (
            trigger(3, 3, should=False, not_offered=("base", "head")),
            "unsettled",
            "`notes` was not offered to the model on either side.",
            "skipped",
        ),
        (
            trigger(3, 0, not_offered=("head",)),
            "warn",
            "`notes` was not offered to the model on head; `notes` regressed",
            "failure",
        ),
    ],
)
def test_the_headline_and_junit_say_what_a_trigger_showed(result, icon, words, junit):
    reviewed = report(context=(changed("notes"),), triggers=(result,))
    assert (tone(reviewed), headline(reviewed)[: len(words)]) == (icon, words)
    assert ElementTree.fromstring(render(reviewed, "junit")).findall(".//testcase")[-1][0].tag == junit


def test_a_case_whose_skill_was_not_offered_is_no_quiet_pass():
    passing = case(1, 6, 6)
    hidden = replace(passing, runs=tuple(replace(run, not_offered=("notes",)) for run in passing.runs))
    assert tone(report(tasks=(passing,))) == "good"
    assert tone(report(tasks=(hidden,))) == "unsettled"
    assert headline(report(tasks=(hidden,))).startswith("`notes` was not offered to the model on either side")


def test_a_changed_skill_that_nothing_ran_does_not_read_as_tested():
    alone = report(context=(changed("other"), changed("gone", "removed")))
    assert (tone(alone), headline(alone)) == (
        "good",
        "Passed: no context check blocks; `other` was checked, but not run.",
    )
    beside = replace(alone, triggers=(trigger(3, 3),))
    assert headline(beside) == "Not settled: `other` changed, and no case or trigger tested it."


def test_each_skill_has_one_row_and_the_gravest_lead():
    quiet = [changed(f"quiet-{number}") for number in range(400)]
    new = [case(n, base, 6, "new", base_lacks_skill=True) for n, base in enumerate((0, 3))]
    reviewed = report(
        context=(*quiet, changed("new", "added"), changed("notes"), changed("notes", folder="more")),
        findings=(replace(BROKEN_IMPORT, path="more/notes/reference.md"),),
        tasks=(*new, *(case(number, 6, 6) for number in range(30)), case("last", 6, 0)),
        triggers=(trigger(3, 3, "kit:notes", path="skills/notes/SKILL.md"), trigger(3, 0, "beside")),
    )
    comment = render(reviewed, "md")
    assert rows(comment, "Skills")[:4] == [
        "| `more/notes` | changed | **1 blocking** | none ran | none ran |",
        "| `skills/notes` | changed | pass | 3/3 v 3/3 | **186/186 v 180/186, 1 case REGRESSED** |",
        "| `beside` | unchanged | pass | **3/3 v 0/3, 1 list REGRESSED** | none ran |",
        "| `new` | added | pass | none ran | 12/12, against 3/12 with no skill (+75 points) |",
    ]
    assert len(rows(comment.split("<details>")[0], "Skills")) == 15
    assert "389 more skills" in comment and "23 more cases" in comment
    assert rows(comment, "Tasks")[0].startswith("| `notes/last`")


def test_a_trigger_gives_a_row_to_a_skill_that_is_not_published():
    own = replace(changed("notes", folder=".claude/skills"), agent=AGENT, published=None)
    results = (trigger(3, 3, path=own.path), trigger(None, None, "ntoes", not_run="there is no such skill"))
    assert "### Skills" not in render(report(context=(own,)), "md")
    assert rows(render(report(context=(own,), triggers=results), "md"), "Skills") == [
        "| `ntoes` | not found | - | none ran | - |",
        "| `notes` | changed | pass | 3/3 v 3/3 | none ran |",
    ]


def test_a_prompt_stays_text_and_reaches_an_agent():
    reviewed = report(triggers=(trigger(3, 0, prompt=ATTACK, instead=(ATTACK,)),))
    for page in (MarkdownIt().enable("table").render(render(reviewed, "md")), render(reviewed, "html")):
        assert "&lt;script" in page and "<script" not in page
    (entry,) = json.loads(digest(reviewed))["triggers"]
    assert (entry["verdict"], entry["prompts"][0]["fired_instead"]) == ("REGRESSED", [ATTACK])


def test_a_dry_run_sums_a_skills_triggers_and_cuts_a_long_plan():
    prompts = [Planned(f"p{n}", AGENT, 2, 2, 0, 0, 1, likely_usd=0.5, trigger="notes") for n in range(20)]
    cases = [Planned(f"notes/{n}", AGENT, 6, 6, 0, 0, 6, likely_usd=1) for n in range(40)]
    comment = render(report(plan=(*cases, *prompts), forecast=Forecast((), 0)), "md")
    shown = rows(comment, "Plan")
    assert (shown[0], shown[-1]) == (
        "| `triggers of notes` | 40 | 0 | $10.00 | $20.00 |",
        "| `17 more` | 102 | 0 | $17.00 | $102.00 |",
    )
    assert "would make 280 runs, likely for $50.00" in comment.replace("\\", "")
