"""What `run` and `demo` share: review with progress shown, save the report, print it, then clean up."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path

from rerunner.cli.exits import INTERRUPTED
from rerunner.cli.output import say
from rerunner.cli.progress import progress_display
from rerunner.cli.show import show
from rerunner.repo.repository import Repository
from rerunner.report.record import Report
from rerunner.report.store import make_room, save
from rerunner.resources import user_cache
from rerunner.review import Request, Untested, review
from rerunner.runs.options import RunOptions


def default_out(repo: Path) -> Path:
    """Outside the checkout, which a review leaves as it was."""
    root = Repository.open(repo).root
    return user_cache("reports", f"{root.name}-{hashlib.sha256(bytes(root)).hexdigest()[:8]}")


def review_and_show(request: Request, options: RunOptions, as_json: bool) -> tuple[int, Report]:
    if options.dry_run:
        with options.site:
            report = review(request, options)
        return show(report, as_json), report
    make_room(options.out)
    with options.site:
        try:
            with progress_display() as progress:
                report = review(request, replace(options, progress=progress))
        except Untested as stop:
            shard = stop.report.shard and replace(stop.report.shard, refused=True)
            save(replace(stop.report, shard=shard), options.out)
            raise
        try:
            save(report, options.out)
        finally:
            code = show(report, as_json)
        say(f"Report and transcripts: {options.out}")
    return INTERRUPTED if options.site.interrupted else code, report
