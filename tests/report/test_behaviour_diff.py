from dataclasses import replace

from rerunner.agents.observation import Denial, LoadedFile
from rerunner.report.behaviour.diff import with_behaviour
from rerunner.report.headline import headline, tone
from rerunner.report.render import markdown, page, terminal
from rerunner.runs.records import BehaviourMention, GradeCounts, GradeResult, Seen
from tests.report.pages import ATTACK
from tests.report.samples import AGENT, report, task


def did(name, base, head, kind="command", **fields):
    """A task that passes. Each word of `base` and `head` is a run, each letter a habit, and `?` unknown."""
    result = task(name, 6, 6, **fields)
    runs = (
        replace(
            result.runs[0],
            side=side,
            number=number,
            behaviour={"edit": ()} if word == "?" else {kind: tuple(word.strip("-"))},
        )
        for side, words in (("base", base), ("head", head))
        for number, word in enumerate(words.split(), 1)
    )
    return replace(result, runs=tuple(runs))


def diffed(*tasks, named=()):
    return with_behaviour(report(tasks=tasks, runs_state="complete"), named)


def mention(name, edit="added", stance="asks", line=1):
    return BehaviourMention(AGENT, "command", name, f"CLAUDE.md:{line}", edit, stance)


def each_run(result, change):
    return replace(result, runs=tuple(map(change, result.runs)))


DROPPED = [did(name, "a a a", "- - -") for name in "xyz"]
RISEN = [did(name, "- - -", "a a a") for name in "xyz"]


def test_a_habit_is_counted_over_the_tasks_that_showed_it_and_the_runs_that_could():
    tasks = (
        *DROPPED,
        did("idle", "- - -", "- - -"),
        did("part", "a ? a", "- - ?"),
        did("blind", "a a a", "? ? ?"),
    )
    (row,) = diffed(*tasks).behaviour
    assert (row.name, row.base, row.head, row.beyond_chance) == ("a", Seen(11, 11), Seen(0, 11), True)


def test_only_the_first_runs_of_an_adaptive_task_count():
    late = [did(name, "- - - a a a", "- - - - - -", adaptive=(3, 6)) for name in "vwxyz"]
    assert diffed(*late).behaviour == ()
    assert diffed(*(replace(each, adaptive=None) for each in late)).behaviour


def test_the_level_is_shared_by_all_agents():
    alone = did("x", "a a a a", "- - - -")
    others = [did("x", "a a a b", "a b b b", agent="codex"), did("x", "a a b b", "c c d d", agent="gemini")]
    others.append(did("x", "e e e -", "- - - e", agent="opencode"))
    others.append(did("x", "e - e e", "- - e -", agent="cursor"))
    assert diffed(alone).behaviour[0].p_value < 0.05
    assert diffed(alone, *others).behaviour == ()


def test_a_file_that_loads_by_itself_on_one_side_is_not_missed_there():
    opened = [did(name, "a a a", "- - -", kind="read") for name in "xyz"]

    def imported(run):
        return replace(run, loaded=(LoadedFile("a", "import"),)) if run.side == "head" else run

    assert diffed(*opened).behaviour
    assert diffed(*(each_run(each, imported) for each in opened)).behaviour == ()


def test_five_named_rows_may_be_chance_and_cost_no_tick():
    result = diffed(did("x", "abcdefgz abcdefgz abcdefgz", "- - -"), named=[mention(n) for n in "abcdefg"])
    assert [(row.name, row.beyond_chance) for row in result.behaviour] == [(n, False) for n in "abcde"]
    assert tone(result) == "good"
    assert "too few" in terminal.render(result) and "Possibly chance" in terminal.render(result)


def test_rows_that_go_together_share_a_sentence():
    result = diffed(*(did(name, "ab ab ab", "c c c") for name in "xyz"))
    assert [(row.name, row.group) for row in result.behaviour] == [("a", 1), ("b", 1), ("c", 2)]
    assert "`a` and `b` ran in 9 of 9 base runs and 0 of 9 head runs." in terminal.render(result)


def test_only_a_rise_that_an_added_line_asks_for_keeps_the_tick():
    assert tone(asked := diffed(*RISEN, named=[mention("a")])) == "good"
    assert "as asked, `a` ran in 0 of 9 base runs" in headline(asked)
    for named in (
        [],
        [mention("a", stance="forbids")],
        [mention("a", "removed")],
        [mention("a", stance="names")],
    ):
        assert tone(diffed(*RISEN, named=named)) == "warn"
    assert tone(diffed(*DROPPED, named=[mention("a")])) == "warn"


def test_the_line_that_explains_the_direction_is_named():
    named = [mention("a", line=2), mention("a", "removed", line=14)]
    assert diffed(*DROPPED, named=named).behaviour[0].named_at == "CLAUDE.md:14"
    assert diffed(*RISEN, named=named).behaviour[0].named_at == "CLAUDE.md:2"


def test_a_line_that_names_only_the_program_is_quoted_as_such():
    named = [replace(mention("a", "removed"), named_as="pnpm")]
    assert "removed `pnpm` from `CLAUDE.md:1`." in terminal.render(diffed(*DROPPED, named=named))


def test_the_headline_leaves_a_habit_to_the_expectation_that_names_it():
    grade = GradeResult("expect.commands: a", AGENT, "REGRESSED", 0.001, GradeCounts(9, 9), GradeCounts(0, 9))
    assert headline(diffed(*DROPPED)).startswith("`a` ran in 9 of 9 base runs and 0 of 9 head runs")
    assert "`a` ran in" not in headline(replace(diffed(*DROPPED), expectations=(grade,)))


def test_a_denial_comes_with_its_rule():
    def denied(run):
        return replace(
            run, denials=(Denial("Bash", "a -f", "rule", "Bash(a:*)"),) if run.side == "head" else ()
        )

    result = diffed(*(each_run(did(name, "- - -", "a a a", kind="denial"), denied) for name in "xyz"))
    assert "`a` was denied by the rule `Bash(a:*)` in 0 of 9 base runs" in terminal.render(result)


def test_a_quiet_review_says_what_it_compared_and_how_old_base_is():
    def cached(run):
        return replace(run, cached=True, age_s=2 * 86_400.0) if run.side == "base" else run

    text = terminal.render(diffed(*(each_run(did(name, "a a -", "a - a"), cached) for name in "xy")))
    assert (
        "Nothing that the agent did changed by more than chance explains, in 6 base and 6 head runs." in text
    )
    assert "6 base runs came from an earlier review, up to 2 days ago." in text
    assert "do not show them: denials, skills, edits, opened files and tools." in text


def test_a_hostile_name_stays_text():
    def hostile(run):
        return replace(run, behaviour={"read": (f"`{ATTACK}\n# {{x}}",) if run.side == "base" else ()})

    result = diffed(*(each_run(each, hostile) for each in DROPPED))
    assert "<script" not in page.render(result) and "Only in base run 1" in page.render(result)
    assert "\n# {x}" not in markdown.render(result)
