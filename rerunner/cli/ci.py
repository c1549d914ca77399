"""`rerunner ci`: reads the forge's event and the inputs, reviews, posts."""

from __future__ import annotations

import argparse
import os
import signal
from importlib import import_module
from pathlib import Path

from rerunner.ci import job
from rerunner.ci.cache import with_sound_cache
from rerunner.ci.inputs import Inputs, read_inputs
from rerunner.ci.runtimes import Watcher
from rerunner.cli.exits import INTERRUPTED, PASSED
from rerunner.cli.output import emit, say
from rerunner.cli.progress import progress_display
from rerunner.cli.show import show
from rerunner.common.errors import RerunnerError
from rerunner.forges import FORGES
from rerunner.forges.forge import Forge, Log
from rerunner.runs import records


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repo", type=Path, metavar="DIR", help="the repository (default: the job's checkout)"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for the report (default: RERUNNER_OUT, or a temporary folder)",
    )
    parser.add_argument(
        "--plan",
        action="store_true",
        help="post nothing; print what is due: checks, container, host or merge",
    )


def run(args: argparse.Namespace) -> int:
    # A cancelled job gets SIGINT or SIGTERM, and either must settle the status.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    inputs = read_inputs(os.environ, args.repo, args.out)
    if not args.plan:
        inputs = with_sound_cache(inputs, _warn)
    forge = _connect(inputs)
    planned = job.plan(inputs, forge)
    if args.plan:
        emit("merge" if inputs.merge else "checks" if planned.held_back else inputs.runtime)
        return PASSED
    with progress_display() as progress:
        report = job.carry_out(planned, inputs, forge, Watcher(say, progress))
    code = show(report, as_json=False)
    return INTERRUPTED if report.reason == records.INTERRUPTED else code


def _warn(message: str) -> None:
    say(f"warning: {message}")


def _connect(inputs: Inputs) -> Forge:
    log = Log(warn=_warn, command=emit)
    for name in FORGES:
        module = import_module(f"rerunner.forges.{name}")
        if module.detect(inputs.environ):
            forge: Forge = module.connect(inputs.environ, log)
            return forge
    raise RerunnerError(
        "`ci` works in GitHub Actions and GitLab CI, and this is neither. Use `rerunner run`."
    )
