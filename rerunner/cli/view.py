"""`rerunner view`: a report's page, in the browser."""

from __future__ import annotations

import argparse
import os
import sys
import webbrowser
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.exits import PASSED
from rerunner.cli.output import say
from rerunner.cli.reviewing import default_out
from rerunner.errors import RerunnerError
from rerunner.report.store import page_of
from rerunner.resources import user_cache


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        type=Path,
        nargs="?",
        metavar="PATH",
        help="a report's folder, JSON or page (default: this repository's last report)",
    )
    options.add_repo(parser)


def run(args: argparse.Namespace) -> int:
    page = page_of(args.path or _last_report(args.repo)).absolute()
    sys.stdout.buffer.write(bytes(page) + b"\n")
    sys.stdout.flush()
    if not (_has_screen() and webbrowser.open(page.as_uri())):
        say("No browser could be started here. Open that file in one.")
    return PASSED


def _last_report(repo: Path) -> Path:
    if ((out := default_out(repo)) / "report.json").exists():
        return out
    demo = user_cache("reports", "demo")
    hint = f" The demo's is in {demo}." if (demo / "report.json").exists() else ""
    raise RerunnerError(
        f"this repository has no report yet. Make one with `rerunner run`, or give a report's path.{hint}"
    )


def _has_screen() -> bool:
    """Without one, `webbrowser` would hand the terminal to a text browser."""
    return sys.platform != "linux" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
