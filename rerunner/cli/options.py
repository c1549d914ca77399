"""Flags that several commands share."""

from __future__ import annotations

import argparse
from pathlib import Path

from rerunner.runs.isolation import KINDS


def add_repo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", type=Path, default=Path("."), metavar="DIR", help="default: .")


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
        help="an agent; may be repeated",
    )


def add_suite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--suite", type=Path, metavar="FILE", help="default: rerunner.toml on head")


def add_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="runs at once (default: the cores, up to 4)"
    )
    parser.add_argument("--isolation", choices=KINDS, help="default: the first of these that works")
    add_out(parser)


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
