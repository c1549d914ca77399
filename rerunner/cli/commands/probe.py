"""`rerunner probe`: asks the real agent what it loads."""

from __future__ import annotations

import argparse
import os

from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, say
from rerunner.cli.progress import progress_display
from rerunner.common.errors import RerunnerError
from rerunner.common.files import user_cache
from rerunner.common.masking import mask
from rerunner.common.processes import Cancelled
from rerunner.context.references import repo_path
from rerunner.gateway.script import Script
from rerunner.probe import text
from rerunner.probe.pipeline import probe
from rerunner.report.render.json_format import as_json
from rerunner.review import Request
from rerunner.runs.options import RunOptions

EXAMPLES = ("rerunner probe --touch src/api/health.ts", "rerunner probe --agent-version 2.1.293 latest")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_sides(parser)
    options.add_agents(parser)
    parser.add_argument(
        "--agent-version",
        nargs=2,
        default=(),
        metavar=("A", "B"),
        help="compare two versions of the agent on head's files: exact, `tested` or `latest`",
    )
    options.add_suite(parser)
    options.add_start(parser)
    options.add_isolation(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.agent_version and args.base:
        raise RerunnerError(
            "--agent-version compares on one commit. Leave out --base, and name it with --head."
        )
    cwd, touch = _inside(args.cwd), list(map(_inside, args.touch))
    request = Request(
        repo=args.repo, base=args.base, head=args.head, agents=tuple(args.agents), suite=args.suite
    )
    with progress_display() as progress:
        run_options = RunOptions(
            out=user_cache(),
            environ=os.environ,
            isolation=options.isolation_kinds(args),
            script=Script(),
            progress=progress,
        )
        with run_options.cleanup:
            try:
                found = probe(request, cwd, touch, run_options, args.agent_version, say)
            except Cancelled:
                raise KeyboardInterrupt from None
    # A key may stand in a file's name.
    emit(mask(as_json(found) if args.json else text.render(found)).rstrip())
    return PASSED


def _inside(path: str) -> str:
    if (place := repo_path("", path)) is None:
        raise RerunnerError(f"{path} is not inside the repository. Give a path from its root.")
    return place
