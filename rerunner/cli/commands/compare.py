"""`rerunner compare`: the suite on one commit, under two setups."""

from __future__ import annotations

import argparse
from functools import partial

from rerunner.cli import options
from rerunner.cli.commands.run import add_run_flags, read_run_flags
from rerunner.cli.reviewing import review_and_show
from rerunner.compare import Setups, compare
from rerunner.review import Request

EXAMPLES = (
    "rerunner compare --model sonnet opus --dry-run",
    "rerunner compare --agent-version 2.1.293 latest",
    "rerunner compare --without 'AGENTS.md §Testing'",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", nargs=2, metavar=("A", "B"), help="two models")
    parser.add_argument(
        "--agent-version",
        nargs=2,
        metavar=("A", "B"),
        help="two versions of the agent to install: exact, `latest` or `tested`",
    )
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        metavar="PIECE",
        help="a file, skill or 'FILE §Section' that the second setup lacks; may be repeated",
    )
    options.add_repo(parser)
    parser.add_argument("--ref", metavar="REF", help="the commit to run on (default: the working tree)")
    options.add_agents(parser)
    options.add_suite(parser)
    add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    setups = Setups(
        models=args.model and tuple(args.model),
        agent_versions=args.agent_version and tuple(args.agent_version),
        without=tuple(args.without),
    )
    code, _ = review_and_show(
        Request(repo=args.repo, head=args.ref, agents=tuple(args.agents), suite=args.suite),
        read_run_flags(args),
        args.json,
        owner=args.repo,
        out_is_default=not args.out,
        reviewer=partial(compare, setups=setups),
    )
    return code
