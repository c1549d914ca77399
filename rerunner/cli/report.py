"""`rerunner report`: a saved report in another form."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from rerunner.cli.exits import PASSED
from rerunner.report.formats import FORMATS, render
from rerunner.report.store import read


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a report.json, or the folder that holds one")
    parser.add_argument("--format", choices=FORMATS, default="md", help="default: md")


def run(args: argparse.Namespace) -> int:
    sys.stdout.buffer.write(render(read(args.file), args.format).encode(errors="backslashreplace"))
    return PASSED
