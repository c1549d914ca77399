"""`rerunner triage`: rerun a failed check, or fix it?"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, emit_json, say
from rerunner.common.errors import RerunnerError
from rerunner.common.text import printable
from rerunner.proof.triage import past_runs, triage

EXAMPLES = ("rerunner triage --check unit --signature ECONNRESET --past history.json",)

# rerunplan's code for it, which this command keeps.
_BAD_HISTORY = 1
_MAX_HISTORY_BYTES = 64 * 2**20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", required=True, metavar="NAME", help="the check that failed")
    parser.add_argument("--signature", metavar="TEXT", help="how it failed: its error's words")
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
    result = triage(args.check, args.signature, past)
    lines = [f"{result.check}: {result.classification}, so {result.recommendation}", *result.evidence]
    if args.json:
        emit_json(result)
    else:
        emit("\n  ".join(map(printable, lines)))
    return PASSED


def _history(path: Path) -> object:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_HISTORY_BYTES + 1)
        if len(data) > _MAX_HISTORY_BYTES:
            raise RerunnerError(f"{path}: a history may be at most 64 MiB. Keep only the recent runs.")
        return json.loads(data)
    except OSError as error:
        raise RerunnerError(f"{path} cannot be read: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise RerunnerError(f"{path}:{error.lineno}: not JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise RerunnerError(f"{path}: not JSON: it is not Unicode text, or is nested too deeply.") from None
