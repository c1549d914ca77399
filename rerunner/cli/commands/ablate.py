"""`rerunner ablate`: which sections of the handbook the suite's tasks and expectations need."""

from __future__ import annotations

import argparse
from functools import partial

from rerunner.ablate import ablate
from rerunner.cli import options
from rerunner.cli.commands.run import add_run_flags, read_run_flags
from rerunner.cli.reviewing import review_and_show
from rerunner.review import Request

EXAMPLES = ("rerunner ablate --dry-run", "rerunner ablate --task account-export --max-total-usd 20")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    parser.add_argument("--ref", metavar="REF", help="the commit to test (default: the working tree)")
    options.add_agents(parser)
    options.add_suite(parser)
    parser.add_argument(
        "--max-total-usd", type=options.amount, metavar="USD", help="the most to spend (default: the suite's)"
    )
    add_run_flags(parser, has_verdicts=False)


def run(args: argparse.Namespace) -> int:
    request = Request(repo=args.repo, head=args.ref, agents=tuple(args.agents), suite=args.suite)
    reviewer = partial(ablate, max_total_usd=args.max_total_usd)
    code, _ = review_and_show(request, read_run_flags(args), args.json, args.repo, not args.out, reviewer)
    return code
