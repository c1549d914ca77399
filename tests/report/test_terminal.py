import io
import json
import sys
from dataclasses import replace

import pytest

from rerunner.cli.progress import progress_display
from rerunner.cli.show import show
from rerunner.report.render.terminal import render
from rerunner.report.sections.findings import excerpt_lines
from rerunner.runs.records import Progress, Run
from tests.report.samples import BLOCKED, BROKEN_IMPORT, report, saying


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def _colour_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("NO_COLOR", raising=False)


def test_show_prints_plain_text_or_json_and_gives_the_exit_code(capsys):
    assert show(BLOCKED, as_json=False) == 1
    text = capsys.readouterr().out
    assert "  account-export  6/6 v 1/6  REGRESSED     p = 0.008\n" in text
    for fact in ("claude-code 2.1.0", "answered by model-1", "bubblewrap", "$3.60 for 36 runs"):
        assert fact in text
    assert show(report(), as_json=True) == 0
    assert json.loads(capsys.readouterr().out)["outcome"] == "passed"


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_told_not_to(monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setattr(sys, "stdout", Terminal())
    show(saying("[blink]x"), as_json=False)
    assert ("\x1b[" in sys.stdout.getvalue()) == (not no_color)
    assert "[blink]x" in sys.stdout.getvalue()


def test_plain_text_keeps_a_long_path_whole():
    path = "a folder/" * 40 + "x.md"
    assert f"{path}:1" in render(saying(path))


def test_text_cannot_steer_a_terminal_or_a_ci_log():
    text = render(saying("::error::a\n::warning::b ##[error] \x1b[2J\udcff"))
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    assert "##[" not in text
    assert b"\x1b" not in text.encode()


def test_an_errored_run_shows_its_cause():
    assert "1 head run errored (counted as not passed): out of memory" in render(saying("out of memory"))


@pytest.mark.parametrize(
    ("excerpt", "column", "end", "marked"),
    [
        ("see @a.md now", 5, 10, "@a.md"),
        ("\ta\u200bb", 3, 4, "<U+200B>"),
        ("x" * 500 + "@a y" * 99, 501, 503, "@a"),
    ],
)
def test_carets_stand_under_the_place(excerpt, column, end, marked):
    source, carets = excerpt_lines(replace(BROKEN_IMPORT, excerpt=excerpt, column=column, end_column=end))
    assert source[carets.index("^") : len(carets)] == marked
    assert len(source) < 80


def play_progress():
    with progress_display() as update:
        update(Progress("Running", 0, 2, None, None))
        update(Progress("Running", 0, 2, None, None))
        update(Progress("Running", 1, 2, 0.25, 30, ("a", Run("base", "passed", True))))


def test_a_log_gets_a_line_per_activity_and_per_run(capsys):
    play_progress()
    assert capsys.readouterr() == ("", "Running\n[1/2] a base 1: passed · $0.25 · ~30 s left\n")


def test_a_terminal_gets_a_live_bar(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(sys, "stderr", Terminal())
    play_progress()
    assert "1/2 runs · $0.25 · ~30 s left" in sys.stderr.getvalue()


def test_old_findings_take_two_lines_each_and_keep_their_fix():
    old = replace(BROKEN_IMPORT, new=False, blocking=False)
    lines = render(report(findings=(old, old, BROKEN_IMPORT))).splitlines()
    assert lines[-5] == "" and lines[-4:-2] == lines[-2:]
    assert lines[-1] == f"    {old.message} {old.fix}"
