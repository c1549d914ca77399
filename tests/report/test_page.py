import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from rerunner.agents.calls import abridged
from rerunner.agents.observation import Denial, Observation, ToolCall
from rerunner.common.masking import mask
from rerunner.report.drawings import load_tree, plots, side_by_side
from rerunner.report.render import listing
from rerunner.report.render.formats import render
from rerunner.review import Request, review
from rerunner.runs.pairing import pair
from rerunner.runs.records import Counts
from tests.report.pages import ATTACK, attacked, compared
from tests.report.samples import BLOCKED
from tests.support.suites import out, propose, run, suite


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.markup, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.markup.append((tag, attrs))

    def handle_data(self, data):
        self.text += data


def test_hostile_text_stays_text():
    page = Page(render(attacked(), "html"))
    assert page.markup == Page(render(attacked("harmless"), "html")).markup
    assert page.text.count(ATTACK) > 20


def test_controls_and_undecodable_names_are_spelled_out():
    assert b"a<U+202E><U+DCFF>" in Page(render(attacked("a\u202e\udcff"), "html")).text.encode()


def test_a_report_without_calls_or_excerpts_says_so():
    text = Page(render(BLOCKED, "html")).text
    assert "Only how often each tool was called is known" in text
    assert "Not in this report." in text


@pytest.mark.parametrize(
    ("base", "head", "rows"),
    [
        ("abc", "ac", "aa !b- cc"),
        ("ab", "ab", "aa bb"),
        ("abc", "axabc", "aa !-x -a bb cc"),
        ("", "a", "!-a"),
    ],
)
def test_calls_line_up_and_part_at_the_first_difference(base, head, rows):
    steps = side_by_side.steps(*pair(compared("t", base, head)))
    shown = [
        "!" * step.first_difference + "".join(call.name if call else "-" for call in step[:2])
        for step in steps
    ]
    assert shown == rows.split()


def test_an_import_hangs_under_its_importer(repo):
    repo.pull_request({"CLAUDE.md": "@a.md\n", "a.md": "@b.md\n", "b.md": "one\n"}, {"b.md": "two\n"})
    [(_, [root])] = load_tree.branches(review(Request(repo.path)), "claude-code")
    assert root.children[0].children[0].change.path == "b.md"


def test_the_tree_gives_each_items_tokens_and_the_total_at_start(repo):
    skill = "---\nname: s\ndescription: Ships it.\n---\n" + "x" * 400
    base = {"CLAUDE.md": "x" * 400, ".claude/rules/same.md": "x" * 40, ".claude/rules/gone.md": "x" * 80}
    head = {"CLAUDE.md": "x" * 200, ".claude/rules/gone.md": None, ".claude/skills/s/SKILL.md": skill}
    repo.pull_request(base, head)
    text = Page(render(review(Request(repo.path)), "html")).text.replace("−", "-")
    for cost in ("100 → 50 tokens, -50 at start", "20 → 0 tokens, -20 at start", "100 tokens, +4 at start"):
        assert cost in text
    assert "\n10 tokens\n" in text
    assert "66 fewer tokens at every start of claude-code (130 → 64)." in text


def test_a_removed_line_of_dashes_is_not_taken_for_a_header():
    diff = ["diff --git a/q b/q", "--- a/q", "+++ b/q", "@@ -1 +1 @@", "--- a comment", "+++i", " same"]
    assert [(colour, len(lines)) for colour, lines in listing.stretches(diff, True)] == [
        ("meta", 4),
        ("out", 1),
        ("in", 1),
        ("", 1),
    ]


def test_intervals_are_wilsons():
    assert plots.rate(Counts(6, 0, 0, 6)) == (100, 61, 100)
    assert plots.rate(Counts(1, 5, 0, 6)) == (17, 3, 56)


def test_a_secret_is_masked_before_a_call_is_cut():
    secret = "hunter" * 5
    long, short = "x" * 150 + secret + "y" * 99, "x" * 150 + "[masked]yy…"
    denials = (Denial("Bash", long, "hook", long, long),)
    seen = Observation("finished", calls=(ToolCall("Bash", long),) * 500, denials=denials)
    shown = abridged(seen, lambda text: mask(text, [secret]))
    assert shown.calls == (ToolCall("Bash", short),) * 100
    assert shown.denials == (Denial("Bash", short, "hook", short, short),)


def test_a_run_writes_the_page_and_view_finds_it(repo):
    agent = "if grep -q very CLAUDE.md; then seq 500 > astray; else touch done; fi"
    propose(repo, suite(agent, task={"check": "seq 1000 1500; test -f done"}))
    run(repo)
    page = out(repo) / "report.html"
    text = Page(page.read_text()).text
    assert "+++ b/astray" in text
    assert "\n+499\n" not in text
    assert "\n1500\n" in text
    assert "\n1001\n" not in text
    assert repo.rerunner("report", out(repo), "--format", "html").out == page.read_text()
    headless = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    assert repo.rerunner("view", out(repo), env=headless).out == f"{page}\n"
    assert repo.rerunner("view", env=headless).out == f"{page}\n"
    assert "no report yet" in repo.rerunner("view", cwd="..", env=headless).err
    repo.write({"browser": '#!/bin/sh\necho "$1" > opened\n'})
    assert repo.rerunner("view", env={"BROWSER": str(repo.path / "browser")}).err == ""
    assert (repo.path / "opened").read_text() == f"{page.as_uri()}\n"

    saved = out(repo) / "report.json"
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"notes": ["A later note."]}))
    assert "A later note." in Path(repo.rerunner("view", saved, env=headless).out.strip()).read_text()
