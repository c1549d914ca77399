"""`rerunner doctor`: what a run needs on this machine, and how to mend what it lacks."""

from __future__ import annotations

import argparse
import json
import os
from dataclasses import asdict, replace

from rerunner.authoring.diagnosis import diagnose
from rerunner.cli import options
from rerunner.cli.exits import BLOCKED, PASSED
from rerunner.common.masking import mask
from rerunner.common.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_suite(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    found = [
        replace(each, detail=mask(each.detail), fix=each.fix and mask(each.fix))
        for each in diagnose(args.repo, args.suite, os.environ)
    ]
    ready = all(each.status != "missing" for each in found)
    if args.json:
        print(json.dumps({"schema_version": 1, "ready": ready, "checks": [*map(asdict, found)]}, indent=2))
    else:
        for each in found:
            print(printable(f"{each.status:<9}{each.check:<9}{each.detail}"))
            if each.fix:
                print(printable(f"{'':<18}{each.fix}"))
    return PASSED if ready else BLOCKED
