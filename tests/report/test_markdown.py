import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rerunner.context.change import Change
from rerunner.report.render.escaping import prose
from rerunner.report.render.markdown import render
from tests.report.samples import BLOCKED, BROKEN_IMPORT, report, saying

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = [
    *("@octocat", "#12", "https://example.invalid", "www.example.invalid", "/close", "\n/merge\n", "\r"),
    *("<img src=x>", "</details>", "<!--", "[a](b)", "![a](b)", "&amp;", "**a**", "_a_", "~~a~~", "$a$"),
    *("`", "``", "```", "`a`", "|", "\\", "\\|", "# a", "- a", "1. a", "> a", "---", "===", "    ", " ", "a"),
    *("\u2028", "\udcff", "\x1b[31m"),
]


def tokens(markdown):
    for token in PARSER.parse(markdown):
        yield token
        yield from token.children or ()


def structure(markdown):
    words = ("text", "code_inline")
    return [(t.type, t.content if "html" in t.type else "") for t in tokens(markdown) if t.type not in words]


def assert_stays_text(text):
    comment = render(saying(text))
    assert structure(comment) == structure(render(saying("plain")))
    assert not re.search(r"^/", comment.replace("\r", "\n"), re.MULTILINE)
    assert not [t for t in tokens(comment) if t.type == "text" and re.search(r"@|://|www\.|#\d", t.content)]
    assert b"\x1b" not in comment.encode()


@pytest.mark.parametrize("text", [text for text in MARKUP if text.strip()])
def test_markup_stays_text(text):
    assert_stays_text(text)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(MARKUP), min_size=2, max_size=7).map("".join).filter(str.strip))
def test_mixed_markup_stays_text(text):
    assert_stays_text(text)


@settings(max_examples=400)
@given(
    st.text("a1 .-+=/|\\*_[]()<>&;~#$!@:", min_size=1).filter(lambda text: text.strip() and "#[" not in text)
)
def test_prose_reads_as_it_was_written(text):
    opening, inline, _ = PARSER.parse(prose("a" + text if text.lstrip().startswith("::") else text))
    assert opening.type == "paragraph_open"
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    assert "".join(child.content for child in inline.children).endswith(text.strip())


def test_the_sentence_leads_then_context_findings_and_tasks():
    comment = render(BLOCKED)
    assert "Blocked at `CLAUDE.md:8`" in comment.splitlines()[0]
    assert re.findall("^### (.*)", comment, re.MULTILINE) == ["Context", "Findings", "Tasks"]
    assert "| `account-export` | 6/6 | 1/6 | **REGRESSED** | p = 0.008 |" in comment


def test_a_scripted_model_is_named_first():
    assert render(replace(BLOCKED, scripted=True)).startswith("> The model is scripted")


def test_many_unchanged_rows_fold_away():
    rows = tuple(Change("codex", "skill", f"skill-{n}", "p", "unchanged") for n in range(30))
    shown, folded = render(report(context=rows)).split("<details><summary>30 items unchanged")
    assert "skill-7" in folded
    assert "skill-7" not in shown


def test_a_huge_report_fits_a_comment_and_says_what_it_left_out():
    findings = tuple(replace(BROKEN_IMPORT, line=n, message="m" * 5000) for n in range(1, 2001))
    comment = render(replace(BLOCKED, findings=findings))
    assert len(comment) < 65_536
    assert "more in `report.json`" in comment
    assert "account-export" in comment.split("### Tasks")[1]


def test_loosening_and_callouts_stand_above_the_context():
    allowed = replace(BLOCKED.context[0], callout="Allows `Bash(*)`.")
    waived = replace(BROKEN_IMPORT, blocking=False, waived="Ask @team")
    loose = report(context=(allowed,), findings=(waived,), loosened=("Turns `judge` off.",))
    top, _, rest = render(loose).partition("### Context")
    assert "the change loosens its own review" in top.splitlines()[0]
    assert "- Turns `judge` off.\n" in top
    assert "- Allows `Bash(*)`.\n" in top
    assert "**Waived:** Ask `@team`" in rest
