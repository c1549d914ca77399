"""`rerunner triage`: rerun a failed check, or fix it?"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, emit_json, say
from rerunner.common.errors import RerunnerError
from rerunner.common.files import read_limited
from rerunner.common.text import printable, with_lf
from rerunner.proof.triage import past_runs, triage, triage_log

EXAMPLES = (
    "rerunner triage --check unit --signature ECONNRESET --past history.json",
    "rerunner triage --check unit --log job.log --past history.json",
)

# rerunplan's code for it, which this command keeps.
_BAD_HISTORY = 1
_MAX_HISTORY_BYTES = 8 * 2**20
_MAX_LOG_BYTES = 16 * 2**20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", required=True, metavar="NAME", help="the check that failed")
    failure = parser.add_mutually_exclusive_group()
    failure.add_argument("--signature", metavar="TEXT", help="how it failed: its error's words")
    failure.add_argument("--log", type=Path, metavar="FILE", help="how it failed: its whole log")
    parser.add_argument("--past", required=True, type=Path, metavar="FILE", help="its past runs, as JSON")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if not args.check.strip():
        raise RerunnerError("--check is blank. Give the failed check's name.")
    try:
        past = past_runs(_history(args.past), args.check, str(args.past))
    except RerunnerError as error:
        say(f"error: {error}")
        return _BAD_HISTORY
    if args.log:
        result = triage_log(args.check, _log(args.log), past)
    else:
        result = triage(args.check, args.signature, past)
    lines = [f"{result.check}: {result.classification}, so {result.recommendation}", *result.evidence]
    if args.json:
        emit_json(result)
    else:
        emit("\n  ".join(map(printable, lines)))
    return PASSED


def _log(path: Path) -> str:
    try:
        # A lone CR redraws a line, so it is a line end only in a log that has no other.
        log = read_limited(path, _MAX_LOG_BYTES).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise RerunnerError(f"{path} cannot be read: {error.strerror}. Give the failed step's log.") from None
    if log[:200].count("\0") > 4 or not log.strip():
        raise RerunnerError(f"{path} is empty or is not UTF-8 text. Give the failed step's log, as UTF-8.")
    return log if "\n" in log else with_lf(log)


def _history(path: Path) -> object:
    try:
        return json.loads(read_limited(path, _MAX_HISTORY_BYTES))
    except OSError as error:
        raise RerunnerError(
            f"{path} cannot be read: {error.strerror}. Give the check's recent runs."
        ) from None
    except json.JSONDecodeError as error:
        raise RerunnerError(f"{path}:{error.lineno}: not JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise RerunnerError(f"{path}: not JSON: it is not Unicode text, or is nested too deeply.") from None
