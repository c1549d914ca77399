"""Picks the two runs of a task that are shown side by side, and reads excerpts of their files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rerunner.common.text import plain_output
from rerunner.runs.records import Run, RunsResult, TaskResult

_MOST_CHARACTERS = 6000
_MOST_LINES = 120


def pair(task: TaskResult) -> tuple[Run, Run] | None:
    """Picks the first run that passed on base, and the first that failed on head or else crashed there."""
    runs = sorted(task.runs, key=lambda run: (run.outcome == "errored", run.number))
    good = next((run for run in runs if run.side == "base" and run.outcome == "passed"), None)
    bad = next((run for run in runs if run.side == "head" and run.counted and run.outcome != "passed"), None)
    return (good, bad) if good and bad else None


def with_excerpts(result: RunsResult, out: Path) -> RunsResult:
    """Adds excerpts to each task's pair of runs. The files under `out` are already masked."""

    def filled(task: TaskResult) -> TaskResult:
        chosen: Sequence[Run] = pair(task) or ()
        return replace(task, runs=tuple(_excerpted(run, out) if run in chosen else run for run in task.runs))

    return replace(result, tasks=tuple(map(filled, result.tasks)))


def _excerpted(run: Run, out: Path) -> Run:
    """Adds the start of a run's diff and the end of its check's output."""
    if not run.files:
        return run
    folder = out / run.files
    return replace(
        run,
        diff_excerpt=_excerpt(folder / "agent.diff", str, from_end=False),
        check_excerpt=_excerpt(folder / "check.txt", plain_output, from_end=True),
    )


def _excerpt(file: Path, tidy: Callable[[str], str], from_end: bool) -> str | None:
    """Reads the start or the end of a file, and marks the cut. None if it cannot be read."""
    try:
        text = tidy(file.read_bytes().decode(errors="replace")).rstrip()
    except OSError:
        return None
    if from_end:
        kept = "\n".join(text[-_MOST_CHARACTERS:].split("\n")[-_MOST_LINES:])
    else:
        kept = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    if kept == text:
        return text
    cut = f"… cut here; {file.name} has the rest"
    return f"{cut}\n{kept}" if from_end else f"{kept}\n{cut}"
