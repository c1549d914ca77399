"""`rerunner ci`: reads the forge's event and the inputs, reviews, posts."""

from __future__ import annotations

import argparse
import os
from importlib import import_module
from pathlib import Path

from rerunner.ci import job
from rerunner.ci.cache import with_trusted_cache
from rerunner.ci.cancellation import Cancellation
from rerunner.ci.inputs import Inputs, read_inputs
from rerunner.ci.runtimes import Watcher
from rerunner.cli.output import BLOCKED, CANNOT_START, INTERRUPTED, PASSED, emit, say
from rerunner.cli.progress import progress_display
from rerunner.cli.show import show
from rerunner.common.errors import RerunnerError
from rerunner.forges import FORGES
from rerunner.forges.forge import Forge, Log
from rerunner.forges.gate import gate_for

EXAMPLES = ("rerunner ci --out rerunner-report",)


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
    cancellation = Cancellation()
    inputs = read_inputs(os.environ, args.repo, args.out)
    if not args.plan:
        inputs = with_trusted_cache(inputs, _warn)
    forge = _connect(inputs)
    if inputs.compare_agent_version:
        return _test_upgrade(inputs, forge, cancellation, args.plan)
    pull_request = job.find_pull_request(inputs, forge)
    if args.plan:
        planned = job.plan(pull_request, inputs, forge)
        emit("merge" if inputs.merge else "checks" if planned.held_back else inputs.runtime)
        return PASSED
    with progress_display() as progress:
        report = job.run_job(pull_request, inputs, forge, Watcher(say, progress), cancellation)
    code = show(report, as_json=False)
    if report.stop_reason == "interrupted":
        return INTERRUPTED
    gate = gate_for(pull_request, report)
    if gate == "runs-missing" and (report.runs_required or forge.job_is_status):
        rule = "`require_runs` is on" if report.runs_required else "a fork's merge needs them"
        say(f"error: runs were due and not made, and {rule}. {report.reason or ''}".rstrip())
        return CANNOT_START
    if gate == "draft" and forge.job_is_status and not inputs.shard:
        say(f"error: this job fails so that the draft cannot merge untested. {forge.draft_advice}")
        return CANNOT_START
    return code


def _test_upgrade(inputs: Inputs, forge: Forge, cancellation: Cancellation, only_plan: bool) -> int:
    from rerunner.ci import upgrade

    planned = upgrade.plan(inputs, forge)
    if only_plan:
        emit(upgrade.what_is_due(planned, inputs))
        return PASSED
    with progress_display() as progress:
        report = upgrade.run_job(planned, inputs, forge, Watcher(say, progress), cancellation)
    show(report, as_json=False)
    if report.stop_reason == "interrupted":
        return INTERRUPTED
    if inputs.fail_on_regression and upgrade.has_regressed(report):
        say("error: something regressed, and `fail-on-regression` is on.")
        return BLOCKED
    # Nobody reads the summary of a scheduled job that is green.
    if report.stop_reason in ("refused", "cannot-run") or (report.untested and inputs.require_runs):
        say(f"error: the versions were not compared. {report.reason or ''}".rstrip())
        return CANNOT_START
    return PASSED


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
