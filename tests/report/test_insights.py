import json
import subprocess
import sys
from dataclasses import replace

import pytest

from rerunner.agents.observation import LoadedFile
from rerunner.context.change import Change
from rerunner.report import store
from rerunner.report.headline import headline, tone
from rerunner.report.insights import with_insights
from rerunner.report.render import json_format
from rerunner.report.render.formats import render
from rerunner.runs.records import PieceResult, Planned
from tests.report.samples import AGENT, BLOCKED, report, task

BOTH = pytest.mark.parametrize("form", ["text", "md"])


def reviewed(*tasks, **fields):
    return with_insights(report(tasks=tasks, runs_state="complete", **fields))


def on(side, result, **fields):
    return replace(result, runs=tuple(replace(r, **fields) if r.side == side else r for r in result.runs))


def shown(result, form):
    return render(result, form).replace("\\", "")


def test_insights_are_idempotent_and_survive_json():
    once = with_insights(BLOCKED)
    assert with_insights(once) == once == json_format.load(render(once, "json").encode(), "r")


def test_an_older_report_loads_and_claims_no_figure():
    document = json.loads(render(with_insights(BLOCKED), "json"))
    del document["insights"], document["plan"]
    older = json_format.load(json.dumps(document).encode(), "r")
    assert older == BLOCKED
    assert "settle" not in render(older, "text") + render(older, "md")


def test_rendering_and_a_review_without_runs_import_no_scipy(tmp_path):
    store.save(with_insights(BLOCKED), tmp_path)
    script = """
import dataclasses, pathlib, sys
from rerunner.report import insights, store
from rerunner.report.render import formats
report = store.read(pathlib.Path(sys.argv[1]))
for name in formats.FORMATS:
    formats.render(report, name)
insights.with_insights(dataclasses.replace(report, tasks=()))
sys.exit("scipy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


@BOTH
def test_each_verdict_says_how_far_it_goes(form):
    text = shown(with_insights(BLOCKED), form)
    assert "about 9 more runs a side would settle it" in text
    assert "could miss a 40-point drop" in text
    assert "3 tasks together: 16/18 v 9/18 (p = 0.007), head is lower." in text
    assert "at most 0.10 REGRESSED in 3 tasks" in text


def test_twice_the_cost_is_in_the_headline_and_a_tenth_more_is_not():
    dear = reviewed(on("head", task("a", 6, 6), cost_usd=0.2))
    assert "`a` cost per run rose from $0.100 to $0.200 (2.0×)" in headline(dear)
    assert "cost" not in headline(reviewed(on("head", task("a", 6, 6), cost_usd=0.11)))


def test_unobserved_and_retried_runs_give_no_figure():
    (insight,) = reviewed(on("head", task("a", 6, 6), tokens=None, attempts=2)).insights.tasks
    assert (insight.tokens, insight.cost_usd, insight.turns.head) == (None, None, 4)


def test_many_small_drops_lead_the_report_and_do_not_block():
    result = reviewed(*(task(name, 6, 5) for name in "abcde"))
    assert "Taken together the tasks pass less often, 30/30 v 25/30 (p = 0.031)" in headline(result)
    assert tone(result) == "warn"
    assert result.outcome == "passed"


@BOTH
def test_an_adaptive_task_pools_only_its_first_runs(form):
    result = reviewed(task("a", 6, 2, adaptive=(3, 12)), task("b", 6, 6))
    assert "first runs only: 9/9 v 8/9 (p = 0.500)" in shown(result, form)
    assert "stopped after 6 of at most 12 runs a side" in shown(result, form)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("rule.md",)),
        ({"loaded": (LoadedFile("old.md", "touch"),)}, ()),
        ({"opened": ("rule.md",)}, ()),
        ({"opened": ("rule.md",), "glimpsed": ("rule.md",)}, ("rule.md",)),
        ({"loaded": None}, None),
    ],
)
def test_changed_files_that_no_run_loaded(fields, expected):
    context = (
        *BLOCKED.context[:2],
        Change(AGENT, "rule", "rule.md", "rule.md", "renamed", renamed_from="old.md"),
        Change(AGENT, "setting", "model", "settings.json", "changed"),
    )
    result = reviewed(on("base", task("a", 6, 6), **fields), context=context)
    assert result.insights.not_loaded == expected
    for form in ("text", "md"):
        assert ("so not tested: `rule.md`" in shown(result, form)) == bool(expected)


@BOTH
def test_root_cause(form):
    pieces = (PieceResult("skill", 0, 0, False, "it never loaded"), PieceResult("A.md §Auth", 5, 6, True))
    result = reviewed(task("a", 6, 1, root_cause=pieces, root_cause_summary="Fresh runs confirm it."))
    assert "to 1/6 (likely cause: `A.md §Auth`)" in headline(result)
    text = shown(result, form)
    assert text.index("5/6") < text.index("not tried: it never loaded")
    assert "Fresh runs confirm it." in text


@BOTH
def test_cached_runs_are_marked_with_their_saving(form):
    text = shown(reviewed(on("base", task("a", 6, 6), cached=True), cost_usd=0.6), form)
    assert "6 base runs cached" in text
    assert "$0.60 for 6 runs" in text
    assert "6 runs from the cache saved $0.60" in text


@BOTH
def test_a_dry_run_says_that_nothing_ran(form):
    result = report(
        plan=(
            Planned("a", AGENT, 3, 21, 3, 0.3, 21.0, likely_usd=0.3),
            Planned("b", AGENT, 6, 6, 0, 0.6, 6.0, likely_usd=0.6),
        )
    )
    assert headline(result).startswith("Dry run: nothing was run; a real review would make 9 to 27 runs")
    assert shown(result, form).count("$0.90") == shown(result, form).count("$27.00") == 2
    assert "3 to 21" in shown(result, form)
