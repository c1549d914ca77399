"""A section that is written once shows in the terminal, the comment and the page."""

import pytest

from rerunner.report import document, headline
from rerunner.report.blocks import (
    COMMENT,
    Bullets,
    Cell,
    Column,
    Details,
    Diff,
    Heading,
    Paragraph,
    Row,
    Section,
    Table,
)
from rerunner.report.render.formats import render
from rerunner.report.sections import SECTIONS, SectionEntry
from tests.report.samples import BLOCKED, report

FORMATS = ("text", "md", "html")


@pytest.fixture
def add(monkeypatch):
    def add(*blocks, **clauses):
        entries = (*SECTIONS, SectionEntry(lambda _: [Section("Habits", blocks)], **clauses))
        monkeypatch.setattr(document, "SECTIONS", entries)
        monkeypatch.setattr(headline, "SECTIONS", entries)

    return add


def every_block(text):
    columns = [Column(text, "name"), Column(text), Column(text, "remark")]
    table = Table(columns, [Row(text, Cell(names=[text]), Cell(text, strong=True), notes=[text])])
    return [Heading(text, text), Paragraph(text), Details(text, [Bullets([text]), table]), Diff(text, text)]


@pytest.mark.parametrize("form", FORMATS)
def test_every_block_is_shown(add, form):
    add(*every_block("42nd"))
    shown = render(BLOCKED, form).replace('aria-label="42nd"', "")
    assert "Habits" in shown
    assert shown.count("42nd") == 14


@pytest.mark.parametrize("form", ["md", "html"])
def test_no_block_lets_markup_through(add, form):
    from markdown_it import MarkdownIt

    add(*every_block("<img src=x> `<img src=y>`"))
    shown = render(BLOCKED, form)
    html = MarkdownIt("commonmark").enable("table").render(shown) if form == "md" else shown
    assert "&lt;img" in html
    assert "<img" not in html


@pytest.mark.parametrize("form", FORMATS)
def test_a_section_with_nothing_to_show_is_left_out(add, form):
    add(Paragraph(None), Bullets([]), Details("More", [Table([Column("name")], [])]))
    assert "Habits" not in render(BLOCKED, form)


def test_a_block_can_be_kept_to_one_medium(add):
    add(Paragraph("Only here.", shown_in=COMMENT))
    assert [form for form in FORMATS if "Habits" in render(BLOCKED, form)] == ["md"]


def test_a_long_section_is_cut_to_fit_the_comment(add):
    add(Table([Column("command")], [Row("x" * 900)] * 300))
    comment = render(BLOCKED, "md")
    assert len(comment) <= 64_000
    assert "… and 250 more in `report.json`." in comment


def test_a_remark_keeps_the_tick_and_a_doubt_removes_it(add):
    add(remarks=lambda _: ["2 habits moved"])
    assert render(report(), "md").startswith("✅ Passed: no context check blocks; 2 habits moved.")
    add(doubts=lambda _: ["nothing tested `Style`"])
    assert render(report(), "md").startswith("❔ Not settled: nothing tested `Style`.")
