"""Grades through the whole pipeline: outcomes, the family's verdicts, the cache, shards and root cause."""

import json
import random

import pytest

from rerunner.grading.interface import Grade
from rerunner.runs.records import SIDES, Counts, Run, TaskResult
from rerunner.runs.results.grade_verdicts import with_grade_verdicts
from tests.support import suites
from tests.support.suites import outcomes, propose, runs, suite

GUIDE = "## Lint\nRun lint.\n\n## Lock\nLeave the lock.\n\n## Style\nBe brief.\n"
HARMLESS = GUIDE.replace("brief", "short")
NO_LOCK = HARMLESS.replace("Leave the lock.", "Anything goes.")
# It keeps each rule that its handbook has.
AGENT = (
    "touch done; grep -q 'Run lint' CLAUDE.md && touch linted; grep -q Leave CLAUDE.md || touch lock; true"
)
LOCK = {"edits": ["lock"]}
WATCHED = {"check": None}


def text(*tasks, agent=AGENT, runs=3, **fields):
    """Tasks t0, t1, …, each with a check unless it says `check: None`."""
    listed = [{"id": f"t{n}", "prompt": "Do it.", "check": "test -f done", **t} for n, t in enumerate(tasks)]
    top = suite(agent, runs=runs, **fields).partition("[[task]]")[0]
    return top + "".join(
        "[[task]]\n" + suites.toml({k: v for k, v in task.items() if v is not None}) for task in listed
    )


def start(repo, suite_text, head=NO_LOCK):
    propose(repo, suite_text, {"CLAUDE.md": GUIDE}, {"CLAUDE.md": head})


def review(repo, *args, suite_text=None, head=None):
    repo.write({name: new for name, new in {"rerunner.toml": suite_text, "CLAUDE.md": head}.items() if new})
    result = suites.run(repo, "--isolation=process", *args, cache=True)
    assert result.code == 0, result.err
    return result


def made(result):
    """How many runs this review made on base and on head."""
    fresh = [run["side"] for task in result.json["tasks"] for run in task["runs"] if not run["cached"]]
    return fresh.count("base"), fresh.count("head")


def verdicts(grades):
    return {
        each["name"]: (
            each["verdict"],
            *(f"{each[s]['passed']}/{each[s]['counted']}" for s in ("base", "head")),
        )
        for each in grades
    }


def causes(result):
    return [row["piece"] for row in result["root_cause"] if row["likely_cause"]]


def trial_folders(repo):
    return sorted(p.name for p in suites.out(repo).glob("runs/*/*/*") if p.name.startswith(("trial", "with")))


def test_own_grades_decide_a_task_and_suite_wide_ones_do_not(repo):
    own = {"check": "true", "avoid": LOCK, "inherit": False}
    only_avoids = {"check": None, "avoid": {"edits": ["other"]}, "inherit": False}
    start(repo, text(own, {}, {**WATCHED, "max_runs": 8}, only_avoids, avoid=LOCK))
    result = review(repo)
    broken, checked, watched, idle = result.json["tasks"]
    assert [task["verdict"] for task in result.json["tasks"]] == ["REGRESSED", "PASS", "INCONCLUSIVE", "PASS"]
    assert verdicts(broken["grades"]) == {
        "check": ("PASS", "3/3", "3/3"),
        "avoid.edits: lock": ("REGRESSED", "3/3", "0/3"),
    }
    assert verdicts(result.json["expectations"]) == {"avoid.edits: lock": ("REGRESSED", "6/6", "0/6")}
    assert result.json["expectations"][0]["p_value"] == pytest.approx(1 / 400)
    assert (watched["watched"], watched["head"]["counted"], watched["adaptive"]) == (True, 0, None)
    assert [run["outcome"] for run in watched["runs"]] == ["ungraded"] * 6
    assert not (checked["watched"] or idle["tested_nothing"] or result.json["untested"])
    assert not list(suites.out(repo).glob("runs/t[23]/*/*/check.txt"))
    assert (result.json["outcome"], result.json["runs_state"]) == ("passed", "complete")


def test_a_grade_that_one_run_cannot_show_decides_no_run(repo):
    agent = """touch done; grep -q Leave CLAUDE.md && said=yes || said=no
    [ $said$RERUNNER_RUN = no2 ] || echo "{\\"answer\\": \\"$said\\"}" > "$RERUNNER_RESULT" """
    asks = {"expect": {"answer": ["yes"]}}
    start(repo, text(asks, {**asks, **WATCHED}, {**asks, "check": "true"}, agent=agent))
    for result in (review(repo), review(repo)):
        checked, unchecked, idle = result.json["tasks"]
        assert (checked["verdict"], outcomes(result)) == ("PASS", ["passed"] * 6)
        assert verdicts(checked["grades"])["expect.answer: yes"][1:] == ("3/3", "0/2")
        assert checked["grades"][1]["unknown"] == 1
        assert (unchecked["verdict"], unchecked["watched"]) == ("INCONCLUSIVE", False)
        assert {run["outcome"] for run in unchecked["runs"]} == {"ungraded"}
        assert idle["tested_nothing"]
    assert made(result) == (0, 0)


def test_a_crash_fails_its_run_and_neither_keeps_a_rule_nor_makes_it_unknown(repo):
    agent = f"{AGENT}; [ $RERUNNER_RUN != 2 ]"
    start(repo, text({"avoid": LOCK}, agent=agent))
    result = review(repo)
    assert outcomes(result) == ["passed", "errored", "passed", "failed", "errored", "failed"]
    grade = result.json["tasks"][0]["grades"][1]
    assert (verdicts([grade])[grade["name"]][1:], grade["unknown"]) == (("2/2", "0/2"), 0)


def test_editing_expectations_regrades_the_cache_and_makes_no_run(repo):
    start(repo, text({"check": "true"}, WATCHED))
    first = review(repo)
    assert made(first) == (6, 6)
    assert first.json["tasks"][0]["tested_nothing"] and runs(first)[0]["age_s"] is None
    edited = text({"check": "true", "expect": {"edits": ["linted"]}}, {**WATCHED, "avoid": LOCK}, avoid=LOCK)
    # With one job at a time, a failed check is made again. A broken rule is no clash between runs.
    result = review(repo, "--jobs=1", suite_text=edited)
    assert made(result) == (0, 0)
    assert [(t["verdict"], t["tested_nothing"]) for t in result.json["tasks"]] == [
        ("PASS", None),
        ("REGRESSED", None),
    ]
    assert result.json["expectations"][0]["verdict"] == "REGRESSED"
    assert all(run["age_s"] >= 0 and run["files"] and run["behaviour"] for run in runs(result))


def test_base_runs_again_when_and_only_when_a_grade_would_be_flagged(repo):
    hidden = {"avoid": LOCK, "expect": {"edits": ["never"]}, "inherit": False}
    start(repo, text(WATCHED, hidden, {"inherit": False}, avoid=LOCK), HARMLESS)
    review(repo)
    assert made(review(repo, head=HARMLESS + "Thanks.\n")) == (0, 9)
    result = review(repo, head=NO_LOCK)
    assert [runs(result, "base", task)[0]["cached"] for task in range(3)] == [False, False, True]
    assert made(result) == (6, 9)
    assert result.json["expectations"][0]["verdict"] == "REGRESSED"
    assert result.json["tasks"][1]["verdict"] == "PASS"
    assert verdicts(result.json["tasks"][1]["grades"])["avoid.edits: lock"][0] == "REGRESSED"
    again = review(repo)
    assert made(again) == (0, 0)
    assert again.json["expectations"] == result.json["expectations"]


@pytest.mark.heavy
def test_no_flag_rests_on_earlier_base_runs_when_the_budget_buys_no_fresh_ones(repo):
    agent = f"""echo '{{"cost_usd": 1}}' > "$RERUNNER_RESULT"; {AGENT}"""
    start(repo, text(WATCHED, agent=agent, avoid=LOCK, max_budget_usd=1), HARMLESS)
    review(repo)
    capped = text(WATCHED, agent=agent, avoid=LOCK, max_budget_usd=1, max_total_usd=3)
    result = review(repo, suite_text=capped, head=NO_LOCK)
    assert (made(result), result.json["stop_reason"]) == ((0, 3), "budget")
    assert verdicts(result.json["expectations"]) == {"avoid.edits: lock": ("INCONCLUSIVE", "3/3", "0/3")}
    assert [row["least_runs"] for row in review(repo, "--dry-run").json["plan"]] == [3]
    result = review(repo)
    assert (made(result), result.json["expectations"][0]["verdict"]) == ((3, 0), "REGRESSED")


@pytest.mark.heavy
def test_runs_without_evidence_miss_once_and_only_for_a_grade_that_needs_it(repo):
    start(repo, text({}, runs=1))
    review(repo)
    stored = list(repo.path.parent.rglob("[0-9]/evidence.json"))
    assert len(stored) == 2
    for file in stored:
        file.unlink()
    result = review(repo, suite_text=text({}, runs=1, avoid=LOCK))
    assert made(result) == (0, 0)
    assert verdicts(result.json["expectations"])["avoid.edits: lock"][1:] == ("1/1", "0/1")
    never_shown = text({}, runs=1, avoid={"commands": ["git push"]})
    assert made(review(repo, suite_text=never_shown)) == (1, 1)
    result = review(repo)
    assert made(result) == (0, 0)
    (entry,) = result.json["expectations"]
    assert (entry["verdict"], entry["p_value"], entry["unknown"]) == ("INCONCLUSIVE", None, 2)


@pytest.mark.heavy
def test_merged_shards_flag_what_neither_could_alone_and_on_fresh_base_runs(repo, tmp_path):
    start(repo, text(WATCHED, WATCHED, runs=2, avoid=LOCK), HARMLESS)
    review(repo)
    for index in (1, 2):
        part = review(repo, f"--shard={index}/2", f"--out={tmp_path}/shards/{index}", head=NO_LOCK)
        assert (made(part), part.json["expectations"][0]["verdict"]) == ((2, 2), "INCONCLUSIVE")
    assert repo.rerunner("merge", tmp_path / "shards", "--out", tmp_path / "whole").code == 0
    merged = json.loads((tmp_path / "whole/report.json").read_text())
    assert verdicts(merged["expectations"]) == {"avoid.edits: lock": ("REGRESSED", "4/4", "0/4")}
    assert merged["expectations"] == review(repo).json["expectations"]


def test_root_cause_explains_a_hidden_grade_and_a_suite_wide_entry_with_the_same_trials(repo):
    hidden = {"expect": {"edits": ["linted", "never"]}}
    start(repo, text(hidden, avoid=LOCK), GUIDE.replace("Run lint", "Rest").replace("Leave", "Take"))
    result = review(repo, "--root-cause")
    (task,), (entry,) = result.json["tasks"], result.json["expectations"]
    assert (task["verdict"], task["root_cause"]) == ("PASS", [])
    assert [causes(grade) for grade in task["grades"]] == [[], ["CLAUDE.md §Lint"], []]
    assert causes(entry) == ["CLAUDE.md §Lock"]
    assert sum(name.startswith("trial") for name in trial_folders(repo)) == 6
    assert review(repo, "--root-cause").json["expectations"] == [entry]
    assert not trial_folders(repo)


@pytest.mark.heavy
def test_a_cached_root_cause_lasts_only_as_long_as_the_grades_that_it_rests_on(repo):
    start(repo, text({"avoid": LOCK}), GUIDE.replace("Run lint", "Rest").replace("Leave", "Take"))
    assert causes(review(repo, "--root-cause").json["tasks"][0]) == ["CLAUDE.md §Lock"]
    one_more = text({"avoid": LOCK, "expect": {"edits": ["done"]}})
    assert causes(review(repo, "--root-cause", suite_text=one_more).json["tasks"][0]) == ["CLAUDE.md §Lock"]
    assert not trial_folders(repo)
    another = text({"expect": {"edits": ["linted"]}})
    assert causes(review(repo, "--root-cause", suite_text=another).json["tasks"][0]) == ["CLAUDE.md §Lint"]


def task_of(base, head, agent="a", adaptive=None):
    """A result with one grade, whose value in each run is a digit of `base` or `head`."""
    made = [
        Run(side, "passed", True, grades=(Grade("g", digit == "1"),))
        for side, digits in zip(SIDES, (base, head), strict=True)
        for digit in digits
    ]
    nothing = Counts(0, 0, 0, 0)
    return TaskResult("t", agent, "PASS", None, nothing, nothing, tuple(made), adaptive=adaptive)


def family(*tasks):
    return [(t.grades[0].verdict, round(t.grades[0].p_value, 2)) for t in with_grade_verdicts(tasks)[0]]


def test_a_family_is_one_agents_grades_on_the_first_runs():
    drop = task_of("111", "000")
    assert family(drop, drop, drop) == [("INCONCLUSIVE", 0.14)] * 3
    assert family(drop, task_of("000", "111", "b")) == [("REGRESSED", 0.05), ("IMPROVED", 0.05)]
    assert family(task_of("1111111", "1100000", adaptive=(3, 12))) == [("INCONCLUSIVE", 0.5)]


@pytest.mark.heavy
def test_unchanged_grades_flag_few_reviews():
    draw = random.Random(1)

    def flags():
        tasks = [task_of(*("".join(draw.choices("01", k=5)) for _ in SIDES)) for _ in range(6)]
        return any(verdict == "REGRESSED" for verdict, _ in family(*tasks))

    assert 0 < sum(flags() for _ in range(100)) <= 12
