"""Reads a command's end: it passed, it failed, or it never came to a test."""

from __future__ import annotations

import signal

from rerunner.common.masking import mask
from rerunner.common.processes import Finished
from rerunner.common.text import without_colour
from rerunner.proof.records import CommandRun
from rerunner.proof.runners import RUNNERS
from rerunner.proof.runners.runner import any_line

TAIL_LINES = 25
TAIL_CHARACTERS = 20_000
_CANNOT_EXECUTE = (126, 127)
# A crash is the code's own failure. These come from outside: a person, or a lack of memory.
_KILLS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
# A missing program or script, behind something that has an exit code of its own for it.
_MISSING = any_line(
    r"^\S*python[\d.]*: (?:No module named |can't open file )",
    r"^\S+: (?:(?:line )?\d+: )?\S+: (?:command )?not found$",
    r"^\S*sh: \d+: (?:cannot|Can't) open ",
    r"^make(?:\[\d+\])?: \*\*\* (?:No rule to make target|No targets|.* Error 127$)",
)


def read_test_result(command: str, finished: Finished, timeout_s: float) -> CommandRun:
    """Classifies a finished test command as "pass", "fail" or "did-not-run"."""
    code, output = finished.exit_code, _plain(finished)
    if code is None:
        return CommandRun(
            "did-not-run", None, _tail(output), True, f"the test timed out after {timeout_s:g} s"
        )
    if -code in _KILLS or code - 128 in _KILLS:
        return CommandRun("did-not-run", None, _tail(output), problem="the test was killed")
    code = 128 - code if code < 0 else code
    if problem := _why_no_test_ran(command, code, output):
        return CommandRun("did-not-run", code, _tail(output), problem=f"{problem} (exit {code})")
    return CommandRun("fail" if code else "pass", code, _tail(output))


def failed_setup(finished: Finished, timeout_s: float) -> CommandRun:
    """Describes a failed setup command as a test that did not run."""
    timed_out = finished.exit_code is None
    how = f"timed out after {timeout_s:g} s" if timed_out else f"failed (exit {finished.exit_code})"
    return CommandRun("did-not-run", None, _tail(_plain(finished)), timed_out, f"the setup {how}")


def _why_no_test_ran(command: str, code: int, output: str) -> str | None:
    # Every runner is asked, since a command of the user's own may start any of them.
    runners = RUNNERS.values()
    ran = any(runner.ran.search(output) for runner in runners)
    if code in _CANNOT_EXECUTE or (code and not ran and _MISSING.search(output)):
        return "a command was not found or could not start"
    if any(code in runner.empty_exits and runner.id in command for runner in runners):
        return "no tests were collected"
    if not ran and any(runner.ran_nothing.search(output) for runner in runners):
        return "no tests were collected, or all were skipped"
    return None


def _plain(finished: Finished) -> str:
    return without_colour(finished.stdout).replace("\r\n", "\n")


def _tail(output: str) -> str:
    return "\n".join(mask(output).rstrip().split("\n")[-TAIL_LINES:])[-TAIL_CHARACTERS:]
