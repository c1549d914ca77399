"""Reads a command's end: it passed, it failed, or it never came to a test."""

from __future__ import annotations

import signal
from collections.abc import Sequence

from rerunner.common.masking import mask
from rerunner.common.processes import OUTPUT_LIMIT, Finished
from rerunner.common.text import plain_output
from rerunner.proof.records import CommandRun
from rerunner.proof.reporting import Reporting
from rerunner.proof.reports import Case, in_file, in_output
from rerunner.proof.runners import RUNNERS
from rerunner.proof.runners.runner import any_line

TAIL_LINES = 25
TAIL_CHARACTERS = 20_000
_NO_TEST = "no tests were collected, or all were skipped"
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


def read_test_result(
    command: str, finished: Finished, timeout_s: float, reporting: Reporting | None = None
) -> CommandRun:
    """Classifies a finished test command as "pass", "fail" or "did-not-run"."""
    code = finished.exit_code
    printed, output = in_output(finished.stdout)
    reports = [in_file(file) for file in reporting.files] if reporting else []
    filed = [case for report in reports for case in report or ()]
    cases = (*filed, *printed)
    if reporting and reporting.hides_failures:
        output += "\n".join(
            f"{case.name or 'error'}: {case.message}" for case in filed if case.status == "failed"
        )
    output = plain_output(output[:OUTPUT_LIMIT] + output[OUTPUT_LIMIT:][-OUTPUT_LIMIT:])
    if code is None:
        return CommandRun(
            "did-not-run", None, _tail(output), True, f"the test timed out after {timeout_s:g} s"
        )
    if -code in _KILLS or code - 128 in _KILLS:
        return CommandRun("did-not-run", None, _tail(output), problem="the test was killed")
    code = 128 - code if code < 0 else code
    is_complete = bool(reporting and reporting.is_complete)
    if is_complete and not code and None in reports:
        # A project can turn the report off. Its summary must then show a test that ran.
        ran = any(runner.ran.search(output) for runner in RUNNERS.values())
        problem = None if ran else "the runner reported no test that ran, so all may have been skipped"
    elif is_complete and not code and (cases or reports):
        problem = None if _any_ran(cases) else _NO_TEST
    else:
        problem = _why_no_test_ran(command, code, output, cases, any(each is not None for each in reports))
    if problem:
        return CommandRun("did-not-run", code, _tail(output), problem=f"{problem} (exit {code})")
    # A project's options can make a runner exit 0 after a failure.
    has_failed = code or (is_complete and any(case.status == "failed" for case in filed))
    return CommandRun(
        "fail" if has_failed else "pass",
        code,
        _tail(output),
        cases=cases,
        has_every_case=is_complete and bool(cases) and None not in reports,
    )


def failed_setup(finished: Finished, timeout_s: float) -> CommandRun:
    """Describes a failed setup command as a test that did not run."""
    timed_out = finished.exit_code is None
    how = f"timed out after {timeout_s:g} s" if timed_out else f"failed (exit {finished.exit_code})"
    return CommandRun(
        "did-not-run",
        None,
        _tail(plain_output(finished.stdout[-OUTPUT_LIMIT:])),
        timed_out,
        f"the setup {how}",
    )


def _any_ran(cases: Sequence[Case]) -> bool:
    return any(case.status != "skipped" for case in cases)


def _why_no_test_ran(
    command: str, code: int, output: str, cases: Sequence[Case], has_report: bool
) -> str | None:
    """Decides where the reports may not tell all: a runner stopped early, or the command ran more."""
    # Every runner is asked, since a command of the user's own may start any of them.
    runners = RUNNERS.values()
    ran = _any_ran(cases) or any(runner.ran.search(output) for runner in runners)
    if code in _CANNOT_EXECUTE or (code and not ran and _MISSING.search(output)):
        return "a command was not found or could not start"
    if any(code in runner.empty_exits and runner.id in command for runner in runners):
        return "no tests were collected"
    all_were_skipped = cases or (has_report and not code)
    if not ran and (all_were_skipped or any(runner.ran_nothing.search(output) for runner in runners)):
        return _NO_TEST
    return None


def _tail(output: str) -> str:
    return "\n".join(mask(output).rstrip().split("\n")[-TAIL_LINES:])[-TAIL_CHARACTERS:]
