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
from rerunner.cli.output import BLOCKED, INTERRUPTED, PASSED, say
from rerunner.cli.reviewing import review_and_show
from rerunner.common.errors import RerunnerError
from rerunner.common.files import resource, user_cache
from rerunner.gateway.script import read_script
from rerunner.repo.example import build_example
from rerunner.report.record import Report
from rerunner.review import Request
from rerunner.runs.options import RunOptions

EXAMPLES = ("rerunner demo", "rerunner demo --out demo-report")

_MEANT_VERDICTS = {"account-export": "REGRESSED", "date-parsing": "INCONCLUSIVE", "invoice-pdf": "PASS"}
_DROPPED_HABIT = "npm run lint:auth"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agent", default=DEFAULT_AGENT, metavar="NAME", help=f"the agent to run (default: {DEFAULT_AGENT})"
    )
    options.add_running(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if not shutil.which("node"):
        raise RerunnerError("the example's service and its checks need Node.js 20 or later. Install it.")
    agent, is_default = find(args.agent), args.agent == DEFAULT_AGENT
    if not agent.npm_package:
        raise RerunnerError(f"{agent.title} cannot be aimed at a scripted model. Choose another --agent.")
    if not find_executable(args.agent):
        say(f"Installing {agent.title} from npm into {default_directory()}")
        install([agent], default_directory())
    run_options = RunOptions(
        out=(args.out or user_cache("reports", "demo")).absolute(),
        environ=os.environ,
        jobs=args.jobs,
        isolation=options.isolation_kinds(args),
        root_cause=is_default,
        script=read_script(resource("examples", "worked", "script.toml")),
    )
    say("Reviewing the worked example. The agent is real and the model is scripted, so nothing is spent.")
    with tempfile.TemporaryDirectory(prefix="rerunner-example-") as directory:
        handbook = (find(DEFAULT_AGENT).handbook, agent.handbook)
        suite = None if is_default else resource("examples", "worked", "one-task.toml")
        build_example(Path(directory), handbook, suite)
        request = Request(repo=Path(directory), head="HEAD", agents=(args.agent,))
        code, report = review_and_show(
            request, run_options, args.json, owner=None, out_is_default=not args.out
        )
    if code == INTERRUPTED:
        return code
    if not _shows_what_is_meant(report, agent.handbook if is_default else None):
        say("The demo did not show what it was meant to.")
        return BLOCKED
    return PASSED


def _shows_what_is_meant(report: Report, handbook: str | None) -> bool:
    """Whether the report has the example's verdicts, broken rule and dropped habit.

    With a `handbook`, also its finding and its cause: other agents get no search, and may lack imports.
    """
    if not report.tasks or any(task.verdict != _MEANT_VERDICTS[task.id] for task in report.tasks):
        return False
    is_broken = any(entry.verdict == "REGRESSED" for entry in report.expectations)
    is_dropped = any(row.name == _DROPPED_HABIT and row.beyond_chance for row in report.behaviour)
    if not (is_broken and is_dropped):
        return False
    blocking = [finding.check for finding in report.findings if finding.blocking]
    causes = [row.piece for task in report.tasks for row in task.root_cause if row.likely_cause]
    return handbook is None or (blocking, causes) == (["broken-import"], [f"{handbook} §Auth"])
