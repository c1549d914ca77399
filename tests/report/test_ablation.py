"""An ablation's report, in the terminal, the comment and the page."""

import re
from dataclasses import replace

import pytest

from rerunner.cli.main import main
from rerunner.report.headline import headline, tone
from rerunner.report.record import Report, Revision
from rerunner.report.render.json_format import render
from rerunner.runs.records import Ablated
from rerunner.stats.ablation import Contrast

FELL = (Contrast("export", 7, 7, 0, 4),)
PIECES = (
    Ablated("CLAUDE.md §Tests", 300, "needed", ("export",), evidence=FELL),
    Ablated("CLAUDE.md §Money", 100, "needed-together", ("export",), ("skill money",), evidence=FELL),
    Ablated("skill money", 100, "needed-together", ("export",), ("CLAUDE.md §Money",), evidence=FELL),
    Ablated(
        "CLAUDE.md §<b>History",
        1200,
        "no-effect-seen",
        missed_drop=0.361,
        evidence=(Contrast("export", 10, 10, 9, 10),),
    ),
    Ablated("rule .claude/rules/css.md", 300, "not-reached", why_not_reached="never-loaded"),
)
HERE = Revision("main", "a" * 40)
ABLATION = Report(
    outcome="passed",
    runs_state="complete",
    base=HERE,
    head=HERE,
    cost_usd=8.4,
    ablation=PIECES,
    ablation_runs=84,
)


def shown(report, form, tmp_path, capsys):
    (tmp_path / "report.json").write_text(render(report), encoding="utf-8")
    main(["report", str(tmp_path / "report.json"), "--format", form])
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("form", ["text", "md", "html"])
def test_each_piece_has_its_status_and_what_stands_behind_it(form, tmp_path, capsys):
    text = shown(ABLATION, form, tmp_path, capsys)
    for words in (
        "1 needed (300 tokens), 2 needed together (200 tokens), 1 with no effect seen (1,200 tokens)",
        "(7/7 with, 0/4 without); together with",
        "could have missed a drop of 37 points (10/10 with, 9/10 without)",
        "it loaded in no run",
        "$8.40 for 84 runs",
    ):
        assert words in text
    assert "****" not in text
    assert not re.search(r"\b(safe|delete|useless|regression|merge|No agent loads)\b", text, re.IGNORECASE)


def test_the_picture_is_to_scale_and_keeps_names_as_text(tmp_path, capsys):
    page = shown(ABLATION, "html", tmp_path, capsys)
    assert '<rect class="no-effect-seen" x="25.0%" width="60.0%"' in page
    assert '<rect class="needed" y="2" width="25.0%"' in page
    assert "<b>History" not in page and page.count("&lt;b&gt;History") == 2


def test_an_ablation_that_leaves_a_piece_open_gets_no_green_tick():
    left = Ablated("AGENTS.md", 9, "not-reached", why_not_reached="unsettled")
    stopped = replace(ABLATION, stop_reason="budget", reason="The budget ran out.")
    assert tone(ABLATION) == "good"
    assert tone(replace(ABLATION, ablation=(*PIECES, left))) == "unsettled"
    assert tone(replace(ABLATION, ablation=PIECES[-1:])) == "unsettled"
    assert tone(stopped) == "unsettled" and "the budget ran out" in headline(stopped)
