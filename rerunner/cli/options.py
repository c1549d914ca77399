"""Flags that several commands share."""

from __future__ import annotations

import argparse
import math
from contextlib import suppress
from pathlib import Path

from rerunner.agents import DEFAULT_AGENT
from rerunner.runs.isolation import KINDS


def add_repo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repo",
        type=Path,
        default=Path("."),
        metavar="DIR",
        help="the repository, or a folder in it (default: .)",
    )


def add_sides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base", metavar="REF", help="what the change merges into (default: the default branch)"
    )
    parser.add_argument("--head", metavar="REF", help="the change (default: the working tree)")


def add_agents(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agent",
        action="append",
        default=[],
        dest="agents",
        metavar="NAME",
        help=f"an agent, such as {DEFAULT_AGENT}; may be repeated",
    )


def add_suite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--suite", type=Path, metavar="FILE", help="the suite (default: the repository's rerunner.toml)"
    )


def add_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="runs at once (default: the cores, up to 4)"
    )
    add_isolation(parser)
    add_out(parser)


def add_isolation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--isolation", choices=KINDS, help="each run's sandbox (default: the first of these that works)"
    )


def isolation_kinds(args: argparse.Namespace) -> tuple[str, ...]:
    return (args.isolation,) if args.isolation else KINDS


def add_start(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cwd", default=".", metavar="DIR", help="where the agent starts, from the root")
    parser.add_argument(
        "--touch",
        action="append",
        default=[],
        metavar="PATH",
        help="a file it then reads, from the root; may be repeated",
    )


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the report (default: in your cache folder)"
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document on stdout")


def positive(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number of 1 or more")
    return int(word)


def amount(word: str) -> float:
    """The type of a flag that takes US dollars."""
    with suppress(ValueError):
        if 0 < float(word) < math.inf:
            return float(word)
    raise argparse.ArgumentTypeError(f"{word!r} is not a number above 0, such as 2.50")
