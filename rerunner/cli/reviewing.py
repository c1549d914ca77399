"""What the commands that make runs share: show progress, save the report, print it, then clean up."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

from rerunner.cli.output import CANNOT_START, INTERRUPTED, say
from rerunner.cli.progress import progress_display
from rerunner.cli.show import show
from rerunner.report.places import remember
from rerunner.report.record import Report
from rerunner.report.store import FolderInUse, replacing_output, save
from rerunner.review import Request, Untested, review
from rerunner.runs.options import RunOptions

Reviewer = Callable[[Request, RunOptions], Report]


def review_and_show(
    request: Request,
    options: RunOptions,
    as_json: bool,
    owner: Path | None,
    out_is_default: bool,
    reviewer: Reviewer = review,
) -> tuple[int, Report]:
    """`view` finds the report again in the repository `owner`, or with None, anywhere."""
    options.cleanup.say = say
    with options.cleanup, ExitStack() as stack:
        if options.dry_run:
            report = reviewer(request, options)
            return show(report, as_json), report
        options = replace(options, out=_claim_folder(options.out, out_is_default, stack))
        report, refusal = _review(reviewer, request, options)
        try:
            save(report, options.out)
            remember(options.out, owner)
        finally:
            # Runs that were paid for are printed even if they cannot be saved.
            code = CANNOT_START if refusal else show(report, as_json)
        if refusal:
            raise refusal
        say(f"Report and transcripts: {options.out}\n`rerunner view` opens the page.")
    return INTERRUPTED if options.cleanup.interrupted else code, report


def _claim_folder(out: Path, is_default: bool, stack: ExitStack) -> Path:
    """The folder that this review has to itself. If the default one is in use, it takes the next."""
    folder, numbers = out, count(2)
    while True:
        try:
            stack.enter_context(replacing_output(folder))
        except FolderInUse:
            if not is_default:
                raise
            folder = out.with_name(f"{out.name}-{next(numbers)}")
        else:
            return folder


def _review(reviewer: Reviewer, request: Request, options: RunOptions) -> tuple[Report, Untested | None]:
    with progress_display() as progress:
        try:
            return reviewer(request, replace(options, progress=progress)), None
        except Untested as stop:
            shard = stop.report.shard and replace(stop.report.shard, refused=True)
            return replace(stop.report, shard=shard), stop
