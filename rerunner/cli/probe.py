"""`rerunner probe`: asks the real agent what it loads."""

from __future__ import annotations

import argparse
import json
import os
import posixpath
from dataclasses import asdict
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.exits import PASSED
from rerunner.cli.progress import progress_display
from rerunner.common.errors import RerunnerError
from rerunner.common.processes import Cancelled
from rerunner.common.resources import user_cache
from rerunner.gateway.script import Script
from rerunner.probe import probe
from rerunner.report import probe_text
from rerunner.review import Request
from rerunner.runs.isolation import KINDS
from rerunner.runs.options import RunOptions


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_sides(parser)
    options.add_agents(parser)
    options.add_suite(parser)
    parser.add_argument("--cwd", default="", metavar="DIR", help="where the agent starts, from the root")
    parser.add_argument(
        "--touch", action="append", default=[], metavar="PATH", help="a file that it then reads"
    )
    parser.add_argument("--isolation", choices=KINDS, help="default: the first of these that works")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    request = Request(
        repo=args.repo, base=args.base, head=args.head, agents=tuple(args.agents), suite=args.suite
    )
    with progress_display() as progress:
        run_options = RunOptions(
            out=user_cache(),
            environ=os.environ,
            isolation=(args.isolation,) if args.isolation else KINDS,
            script=Script(),
            progress=progress,
        )
        with run_options.lifetime:
            try:
                found = probe(request, _inside(args.cwd), list(map(_inside, args.touch)), run_options)
            except Cancelled:
                raise KeyboardInterrupt from None
    print(json.dumps(asdict(found), indent=2) if args.json else probe_text.render(found).rstrip())
    return PASSED


def _inside(path: str) -> str:
    normal = posixpath.normpath(path)
    if Path(normal).is_absolute() or normal.split("/")[0] == "..":
        raise RerunnerError(f"{path} is not inside the repository. Give a path from its root.")
    return "" if normal == "." else normal
