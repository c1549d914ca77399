"""`rerunner demo`: the worked example, with the real agent and a scripted model."""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from rerunner.agents import DEFAULT_AGENT, find
from rerunner.agents.install import default_directory, find_executable, install
from rerunner.cli import options
from rerunner.cli.exits import BLOCKED, INTERRUPTED, PASSED
from rerunner.cli.output import say
from rerunner.cli.reviewing import review_and_show
from rerunner.errors import RerunnerError
from rerunner.gateway.script import read_script
from rerunner.repo.example import build_example
from rerunner.report.record import Report
from rerunner.resources import resource, user_cache
from rerunner.review import Request
from rerunner.runs.isolation import KINDS
from rerunner.runs.options import RunOptions

_MEANT_VERDICTS = {"account-export": "REGRESSED", "date-parsing": "INCONCLUSIVE", "invoice-pdf": "PASS"}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_running(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if not shutil.which("node"):
        raise RerunnerError("the example's service and its checks need Node.js 20 or later. Install it.")
    if not find_executable(DEFAULT_AGENT):
        say(f"Installing {DEFAULT_AGENT} from npm into {default_directory()}")
        install([find(DEFAULT_AGENT)], default_directory())
    run_options = RunOptions(
        out=(args.out or user_cache("reports", "demo")).absolute(),
        environ=os.environ,
        jobs=args.jobs,
        isolation=(args.isolation,) if args.isolation else KINDS,
        script=read_script(resource("examples", "worked", "script.toml")),
    )
    say("Reviewing the worked example. The agent is real and the model is scripted, so nothing is spent.")
    with tempfile.TemporaryDirectory(prefix="rerunner-example-") as directory:
        build_example(Path(directory))
        code, report = review_and_show(Request(repo=Path(directory), head="HEAD"), run_options, args.json)
    if code == INTERRUPTED:
        return code
    if not _as_meant(report):
        say("The demo did not show what it was meant to: one broken import and one regression.")
        return BLOCKED
    return PASSED


def _as_meant(report: Report) -> bool:
    blocking = [finding.check for finding in report.findings if finding.blocking]
    return (
        blocking == ["broken-import"] and {task.id: task.verdict for task in report.tasks} == _MEANT_VERDICTS
    )
