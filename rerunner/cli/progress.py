"""Shows on stderr how the runs are going: a live bar on a terminal, plain lines in a log."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from rerunner.cli.output import say, takes_colour
from rerunner.cli.waits import drawn_elsewhere, rows
from rerunner.common.text import printable
from rerunner.report.sections.runs import mishaps
from rerunner.report.wording import dollars
from rerunner.runs.records import Progress

Update = Callable[[Progress], None]


def progress_display() -> AbstractContextManager[Update]:
    # A CI job may have a terminal, but its log keeps every frame.
    return _live_bar() if takes_colour(sys.stderr) and not os.environ.get("CI") else _plain_lines()


@contextmanager
def _plain_lines() -> Iterator[Update]:
    activity = None

    def update(progress: Progress) -> None:
        nonlocal activity
        if progress.notice:
            say(printable(progress.notice))
        elif progress.activity != activity:
            activity = progress.activity
            say(printable(activity))
        if progress.finished:
            task, run = progress.finished
            ending = ", ".join(mishaps(run))
            if run.outcome != "errored":
                ending = f"{run.outcome}, {ending}" if ending else run.outcome
            line = f"[{progress.done}/{progress.total}] {task} {run.side} {run.number}: {ending}"
            say(printable(" · ".join([line, *_outlook(progress)])))

    yield update


@contextmanager
def _live_bar() -> Iterator[Update]:
    from rich import progress as bars
    from rich.console import Console, RenderableType
    from rich.table import Column
    from rich.text import Text

    class BarAndWaits(bars.Progress):
        def get_renderables(self) -> Iterator[RenderableType]:
            yield from super().get_renderables()
            yield from (Text(row, style="dim", no_wrap=True, overflow="ellipsis") for row in rows())

    display = BarAndWaits(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False, table_column=Column(max_width=30, no_wrap=True)),
        bars.BarColumn(bar_width=16),
        bars.TextColumn("{task.fields[figures]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar = display.add_task("Starting", total=None, figures="")

    def update(progress: Progress) -> None:
        if progress.notice:
            display.console.print(Text(printable(progress.notice)))
        figures = [f"{progress.done}/{progress.total} runs", *_outlook(progress)] if progress.total else []
        display.update(
            bar,
            description=printable(progress.activity),
            completed=progress.done,
            total=progress.total or None,
            figures=" · ".join(figures),
        )

    with drawn_elsewhere(), display:
        yield update


def _outlook(progress: Progress) -> Iterator[str]:
    if progress.cost_usd is not None:
        yield dollars(progress.cost_usd)
    if progress.seconds_left is not None and progress.done < progress.total:
        seconds = max(round(progress.seconds_left), 1)
        yield f"~{seconds} s left" if seconds < 100 else f"~{round(seconds / 60)} min left"
