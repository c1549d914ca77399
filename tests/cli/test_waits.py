"""Long steps are shown while they run."""

import io
import json
import random
import sys

import pytest

from rerunner.cli.progress import progress_display
from rerunner.cli.waits import described, is_due
from rerunner.common.waits import Wait, last_line, under_way, waiting_for
from rerunner.runs.scheduling.scheduler import time_left
from tests.support.suites import propose, run, suite

SECRET = "hunter2-and-more"


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("one\n\x1b[32mtwo\x1b[0m\n\n", "two"),
        ('{"text": "Reading."}\n{"type": "system"}\n', "Reading."),
        ("10%\r55%", "55%"),
        ("x" * 10**5 + "\n", "x" * 159 + "…"),
        ("old\n" * 10**5 + "new\n", "new"),
        (f"as {SECRET[:5]}\x1b[1m{SECRET[5:]}\n", "as [masked]"),
        ("key:\nsecond line\n", "[masked]"),
        ("key " + "a1" * 10, "key …"),
        (
            json.dumps({"type": "assistant", "content": [{"input": {"command": "make\ntest"}}]}) + "\n",
            "make test",
        ),
        ('{"a":' * 9000 + "\n", ('{"a":' * 32)[:159] + "…"),
    ],
    ids=range(10),
)
def test_the_last_line_is_plain_masked_and_short(output, shown):
    assert last_line(output.encode(), [SECRET, "first line\nsecond line"]) == shown


def test_a_secret_is_hidden_wherever_the_output_has_got_to():
    chance = random.Random(1)
    for _ in range(300):
        output = "".join(chance.choices([SECRET, "\n", "\r", " ", "\x1b[1m", "é" * 5000], k=8)).encode()
        assert SECRET[:4] not in last_line(output[: chance.randrange(len(output))], [SECRET])


def test_a_log_is_neither_silent_nor_flooded():
    said = [0]
    for seconds in range(300):
        if is_due(seconds, said[-1]):
            said.append(seconds)
    assert said[1:] == [5, 15, 35, 75, 135, 195, 255]


def test_no_name_or_output_becomes_a_workflow_command():
    line = described(Wait("::error::a\n::stop-commands::b", "##[error]c\x07"), 61)
    assert line == "  : :error::a\\n::stop-commands::b · 1 min 1 s · ## [error]c<U+0007>"


def test_a_terminal_gets_a_row_for_each_long_step(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    for name in ("CI", "NO_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with waiting_for("setup") as wait, progress_display():
        wait.started -= 120
        wait.hear(b"[bold]fetching\n")
    assert "setup · 2 min" in screen.getvalue() and "[bold]fetching" in screen.getvalue()
    assert wait not in under_way()


def slow(words):
    return f"printf '\\033[31m%s\\033[0m\\n' \"{words}\"; sleep 7"


@pytest.mark.heavy
def test_each_long_step_of_a_review_is_in_the_log(repo):
    task = {"before_run": slow("serving"), "check": "test -f done && " + slow("checking")}
    steps = {"setup": slow("as $TOKEN"), "smoke": slow("smoking"), "setup_env": ["TOKEN"]}
    propose(repo, suite("touch done; " + slow("thinking"), task=task, **steps))
    log = run(repo, "--jobs=2", env={"TOKEN": SECRET, "CI": "1"}).err
    shown = {(line.split(" · ")[0].split(", ")[-1], line.split(" · ")[-1]) for line in log.splitlines()}
    assert shown >= {
        ("setup", "as [masked]"),
        ("smoke", "smoking"),
        ("before_run", "serving"),
        ("agent", "thinking"),
        ("check", "checking"),
    }
    assert "on head, setup · " in log and " base 1, agent · " in log


@pytest.mark.parametrize("step", ["setup", "before_run", "after_run", "check"])
def test_a_failed_steps_colours_are_shown_nowhere(repo, step):
    failing = {step: "printf '\\033[31m%s\\033[0m\\n' broken; ! grep -q very CLAUDE.md"}
    propose(repo, suite("true", **failing) if step == "setup" else suite("true", task=failing, runs=3))
    result = run(repo)
    shown = result.err + result.out
    assert "broken" in shown and "U+001B" not in shown and "\\u001b" not in shown


@pytest.mark.parametrize(
    ("left", "ages", "seconds"), [(1, [38], 2), (1, [90], 0), (3, [], 80), (2, [30], 40), (3, [30], 50)]
)
def test_the_time_left_counts_what_the_runs_under_way_have_done(left, ages, seconds):
    assert time_left(40, left, ages, jobs=2) == seconds
