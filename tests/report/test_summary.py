"""The headline and its icon claim only what the review saw."""

import random
from dataclasses import replace

import pytest

from rerunner.context.change import NotTested
from rerunner.report.headline import ICONS, headline, tone
from rerunner.report.insights import with_insights
from rerunner.report.render.formats import render
from rerunner.runs.records import Counts, Run, TaskResult
from rerunner.stats.verdict import verdict_of
from tests.report.samples import AGENT, BLOCKED, BROKEN_IMPORT, report, task
from tests.support.suites import out, propose, run, suite

FAULT = "at `CLAUDE.md:8`: `docs/testing.md` is imported but does not exist"
BLOCK = f"{FAULT}; import `docs/guides/testing.md` instead"


def short(name, base, head, runs=3, stopped=(), **fields):
    """A task of few runs. `stopped` are the sides that ran out of budget."""
    made = tuple(
        Run(
            side,
            "passed" if n < passed else "failed",
            True,
            loaded=(),
            stopped_by="budget" * (side in stopped),
        )
        for side, passed in (("base", base), ("head", head))
        for n in range(runs)
    )
    verdict, p = verdict_of(base, runs, head, runs)
    counts = [Counts(passed, runs - passed, 0, runs) for passed in (base, head)]
    return TaskResult(name, AGENT, verdict, float(p), *counts, made, **fields)


def ran(*tasks, **fields):
    return report(tasks=tasks, runs_due=True, **fields)


@pytest.mark.parametrize(
    ("sample", "first_line"),
    [
        (BLOCKED, f"⛔ Blocked {FAULT}; `account-export` regressed from 6/6 to 1/6."),
        (
            report(outcome="blocked", findings=(BROKEN_IMPORT,) * 2),
            f"⛔ Blocked by 2 findings, first {BLOCK}.",
        ),
        (
            ran(
                outcome="blocked", findings=(BROKEN_IMPORT,), untested=True, reason="Claude Code has no key."
            ),
            f"⛔ Blocked {FAULT}; the agent was not tested: Claude Code has no key.",
        ),
        (ran(task("a", 6, 0)), "⚠️ `a` regressed from 6/6 to 0/6; nothing blocks the merge."),
        (ran(short("a", 3, 1)), "❔ Not settled: `a` fell from 3/3 to 1/3, which chance could explain."),
        (
            ran(short("a", 1, 1, runs=1)),
            "❔ Not settled: `a` had 1 run a side, too few to flag any drop (that takes 3 a side).",
        ),
        (
            ran(short("a", 3, 3, stopped=("base", "head"))),
            "❔ Not settled: `a` was cut off by the budget in 6 of 6 runs.",
        ),
        (
            ran(short("a", 3, 3, stopped=("head",))),
            "❔ Not settled: `a` was cut off by the budget in 3 of 6 runs.",
        ),
        (
            ran(task("a", 0, 0, tested_nothing="it failed on both sides")),
            "❔ Not settled: `a` tested nothing (it failed on both sides).",
        ),
        (
            ran(task("a", 6, 6), runs_state="partial", stop_reason="interrupted", reason="It was stopped."),
            "❔ Not settled: it was stopped.",
        ),
        (
            ran(task("a", 6, 0), runs_state="partial", stop_reason="interrupted", reason="It was stopped."),
            "⚠️ `a` regressed from 6/6 to 0/6; it was stopped.",
        ),
        (
            ran(untested=True, reason="There is no key."),
            "❔ The agent was not tested: there is no key; no context check blocks.",
        ),
        (
            ran(task("a", 6, 6), not_tested=(NotTested("settings.json", "runs approve all"),)),
            "❔ Not settled: the change to `settings.json` was not tested.",
        ),
        (
            report(untested=True, reason="A draft gets the checks only."),
            "✅ The agent was not tested: a draft gets the checks only; no context check blocks.",
        ),
        (report(outcome="skipped", reason="No context changed."), "✅ Skipped: no context changed."),
        (report(), "✅ Passed: no context check blocks."),
        (
            report(findings=(replace(BROKEN_IMPORT, blocking=False),)),
            "✅ Passed: no context check blocks, with 1 warning.",
        ),
        (ran(short("a", 3, 2)), "✅ Passed: no regression found in 1 task and 6 runs; 1 task inconclusive."),
        (
            ran(short("a", 1, 1, runs=1, adaptive=(1, 12))),
            "✅ Passed: no regression found in 1 task and 2 runs.",
        ),
    ],
)
def test_headline(sample, first_line):
    assert f"{ICONS[tone(sample)]} {headline(sample)}" == first_line
    assert render(sample, "md").startswith(first_line.split()[0])


def test_many_regressions_are_counted():
    sample = report(tasks=tuple(task(f"t{n}", 6, 0) for n in range(9)))
    assert headline(sample) == (
        "`t0` regressed from 6/6 to 0/6; `t1` regressed from 6/6 to 0/6; "
        "the report has 7 more changes beyond chance; nothing blocks the merge."
    )


def test_a_busy_headline_names_two_things_and_the_open_questions_follow_it():
    finding = replace(BROKEN_IMPORT, message="`a. B.md` is missing. It was `renamed`.")
    sample = ran(task("a", 6, 0), task("b", 6, 0), short("c", 3, 1), outcome="blocked", findings=(finding,))
    assert headline(sample) == (
        "Blocked at `CLAUDE.md:8`: `a. B.md` is missing; `a` regressed from 6/6 to 0/6; "
        "the report has 1 more change beyond chance and 1 open question."
    )
    assert "Open question: `c` fell from 3/3 to 1/3" in render(sample, "md")
    stopped = replace(sample, runs_state="partial", stop_reason="interrupted", reason="It was stopped.")
    assert "; it was stopped;" in headline(stopped)


def test_a_harmless_change_nearly_always_gets_its_tick():
    draw = random.Random(12)

    def passes():
        return sum(draw.random() < 0.9 for _ in range(3))

    reviews = [
        with_insights(ran(*(short(f"t{n}", passes(), passes()) for n in range(5)))) for _ in range(2000)
    ]
    assert 0.85 <= sum(tone(review) == "good" for review in reviews) / len(reviews) < 0.95


SKILL = "---\nname: release\ndescription: Cuts a release.\n---\n"
SHOWS_LOADING = """touch done; echo '{"loaded": ["CLAUDE.md"]}' > $RERUNNER_RESULT"""


def comment(repo, *args):
    result = run(repo, *args)
    assert result.code == 0
    return (out(repo) / "report.md").read_text()


def test_a_changed_skill_that_no_run_loaded_gets_no_tick(repo):
    path = ".claude/skills/release/SKILL.md"
    propose(repo, suite(SHOWS_LOADING, runs=3), {path: SKILL + "Tag it.\n"}, {path: SKILL + "Push it.\n"})
    assert comment(repo).startswith(f"❔ Not settled: `{path}` changed, but reached the model in no run.")


def test_loading_that_an_agent_does_not_show_is_stated_and_keeps_the_tick(repo):
    propose(repo, suite("touch done", runs=3))
    first = comment(repo).splitlines()[0]
    assert first.startswith("✅ Passed") and "does not show what it loaded" in first


@pytest.mark.parametrize(
    ("line", "path", "is_named"),
    [
        ("Read docs/style.md before you edit.", "docs/style.md", True),
        ("Conventions: [style](docs/style.md)", "docs/style.md", True),
        ("- `docs/style.md`: how we name things", "docs/style.md", True),
        ("Always read `db/schema.sql` first.", "db/schema.sql", True),
        ("The server starts in `src/app.py`.", "src/app.py", False),
        ("Update `CHANGELOG.md` with each fix.", "CHANGELOG.md", False),
        ("Do not read `docs/old.md`.", "docs/old.md", False),
        ("Read docs/style.md first.", "web/docs/style.md", False),
    ],
)
def test_a_changed_file_that_the_agent_is_told_to_read_is_named(repo, line, path, is_named):
    base = {"CLAUDE.md": f"# Rules\r\n\r\n{line}\r\n", "docs/style.md": "Tabs.\n", path: "Old.\n"}
    propose(repo, suite("touch done"), base, {path: "New.\n"})
    result = repo.rerunner("check", "--json")
    assert (result.code, result.json["outcome"]) == (0, "skipped")
    assert ("Nothing that an agent loads" in result.json["reason"]) != is_named
    assert [each["path"] for each in result.json["not_tested"]] == [path] * is_named
    if is_named:
        assert "`CLAUDE.md:3`" in result.json["reason"] and f'paths = ["{path}"]' in result.json["reason"]


def test_following_the_advice_has_the_file_tested(repo):
    base = {"CLAUDE.md": "Read docs/style.md first.\n", "docs/style.md": "Tabs.\n"}
    propose(repo, suite("touch done"), base, {"docs/style.md": "Spaces.\n"})
    assert comment(repo).startswith("❔ Skipped: `docs/style.md` changed and was not tested")
    repo.git("checkout", "-q", "main")
    repo.commit({"rerunner.toml": suite("touch done", runs=3, paths=["docs/style.md"])})
    repo.git("checkout", "-q", "feature")
    repo.git("rebase", "-q", "main")
    assert comment(repo).startswith("✅ Passed: no regression found in 1 task and 6 runs")


def test_a_file_that_only_the_agent_can_fetch_counts_once_a_run_fetches_it():
    def not_loaded(**seen):
        sample = task("a", 6, 6)
        runs = tuple(replace(each, **{"opened": (), **seen}) for each in sample.runs)
        return with_insights(ran(replace(sample, runs=runs), on_demand=("docs/api.md",))).insights.not_loaded

    assert not_loaded() == ("docs/api.md",)
    assert not_loaded(opened=("docs/api.md",)) == not_loaded(opened=None) == ()
