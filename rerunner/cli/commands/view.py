"""`rerunner view`: a report's page, in the browser."""

from __future__ import annotations

import argparse
import os
import sys
import webbrowser
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, say
from rerunner.common.errors import RerunnerError
from rerunner.report.places import last_report
from rerunner.report.store import page_of

EXAMPLES = ("rerunner view", "rerunner view out")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        type=Path,
        nargs="?",
        metavar="PATH",
        help="a report's folder, JSON or page (default: the last report made here)",
    )
    options.add_repo(parser)


def run(args: argparse.Namespace) -> int:
    if not (path := args.path or last_report(args.repo)):
        raise RerunnerError("there is no report yet. Make one with `rerunner run`, or give a report's path.")
    page = page_of(path).absolute()
    emit(bytes(page) + b"\n")
    if not (_has_screen() and webbrowser.open(page.as_uri())):
        say("No browser could be started here. Open that file in one.")
    return PASSED


def _has_screen() -> bool:
    """Without one, `webbrowser` would hand the terminal to a text browser."""
    return sys.platform != "linux" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
