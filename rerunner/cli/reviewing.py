"""What `run` and `demo` share: review with progress shown, save the report, print it, then clean up."""

from __future__ import annotations

from dataclasses import replace

from rerunner.cli.exits import INTERRUPTED
from rerunner.cli.output import say
from rerunner.cli.progress import progress_display
from rerunner.cli.show import show
from rerunner.report.record import Report
from rerunner.report.store import make_room, save
from rerunner.review import Request, Untested, review
from rerunner.runs.options import RunOptions


def review_and_show(request: Request, options: RunOptions, as_json: bool) -> tuple[int, Report]:
    if options.dry_run:
        with options.lifetime:
            report = review(request, options)
        return show(report, as_json), report
    make_room(options.out)
    with options.lifetime:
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
        say(f"Report and transcripts: {options.out}\n`rerunner view` opens the page.")
    return INTERRUPTED if options.lifetime.interrupted else code, report
