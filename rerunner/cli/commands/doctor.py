"""`rerunner doctor`: what a run needs on this machine, and how to mend what it lacks."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace

from rerunner.authoring.diagnosis import diagnose
from rerunner.cli import options
from rerunner.cli.output import BLOCKED, PASSED, emit, emit_json
from rerunner.common.masking import mask
from rerunner.common.text import printable

EXAMPLES = ("rerunner doctor", "rerunner doctor --try-model")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_suite(parser)
    options.add_isolation(parser)
    parser.add_argument(
        "--try-model", action="store_true", help="send each model one tiny request, to try the key"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    found = [
        replace(each, detail=mask(each.detail), fix=each.fix and mask(each.fix))
        for each in diagnose(args.repo, args.suite, os.environ, options.isolation_kinds(args), args.try_model)
    ]
    ready = all(each.status != "missing" for each in found)
    if args.json:
        emit_json({"schema_version": 1, "ready": ready, "checks": found})
    else:
        for each in found:
            emit(printable(f"{each.status:<9}{each.check:<9}{each.detail}"))
            if each.fix:
                emit(printable(f"{'':<18}{each.fix}"))
    return PASSED if ready else BLOCKED
