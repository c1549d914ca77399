"""`rerunner report`: a saved report in another form."""

from __future__ import annotations

import argparse
from pathlib import Path

from rerunner.cli.output import PASSED, emit
from rerunner.report.render.formats import FORMATS, render
from rerunner.report.store import read

EXAMPLES = ("rerunner report out/report.json --format junit",)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a report.json, or the folder that holds one")
    parser.add_argument("--format", choices=FORMATS, default="md", help="the form to print (default: md)")


def run(args: argparse.Namespace) -> int:
    emit(render(read(args.file), args.format).encode(errors="backslashreplace"))
    return PASSED
