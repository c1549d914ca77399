"""`rerunner check`: diffs and checks the context, and runs no agent."""

from __future__ import annotations

import argparse

from rerunner.cli import options
from rerunner.cli.output import say
from rerunner.cli.show import show
from rerunner.common.errors import RerunnerError
from rerunner.review import Request, repair, review

EXAMPLES = ("rerunner check --base main", "rerunner check --audit", "rerunner check --fix")

_CLASHES = {
    ("audit", "base"): "an audit has no base",
    ("staged", "base"): "the staged change is compared with HEAD",
    ("staged", "head"): "the staged change is the head",
    ("fix", "head"): "only the working tree can be repaired",
    ("fix", "staged"): "only the working tree can be repaired",
}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_sides(parser)
    options.add_agents(parser)
    options.add_suite(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--audit", action="store_true", help="check head alone: old faults block too")
    mode.add_argument("--staged", action="store_true", help="check the commit being made against HEAD")
    parser.add_argument(
        "--fix", action="store_true", help="first repair what is certain, in the working tree"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    for (one, other), why in _CLASHES.items():
        if getattr(args, one) and getattr(args, other):
            raise RerunnerError(f"--{one} does not go with --{other}: {why}. Leave one out.")
    request = Request(
        args.repo, args.base, args.head, tuple(args.agents), args.suite, audit=args.audit, staged=args.staged
    )
    if args.fix:
        for sentence in repair(request) or ["Nothing that --fix can repair."]:
            say(sentence)
    return show(review(request), args.json)
