"""`rerunner check`: layer 1 alone."""

from __future__ import annotations

import argparse

from rerunner.cli import options
from rerunner.cli.show import show
from rerunner.review import Request, review


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_sides(parser)
    options.add_agents(parser)
    options.add_suite(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    request = Request(args.repo, args.base, args.head, tuple(args.agents), args.suite)
    return show(review(request), args.json)
