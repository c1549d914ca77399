"""Recognises runs that failed because a port was in use. All runs share the machine's network."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rerunner.common.text import plain_output, plural
from rerunner.runs.records import Run, TaskResult

_TAKEN = re.compile(
    r"address already in use|\bEADDRINUSE\b|\bAddrInUse\b|port is already allocated"
    r"|\bport:? \d+ (?:is |was )?(?:already )?(?:in use|being used|taken)|port is already in use"
    r"|:\d+/? is already (?:used|in use)",
    re.IGNORECASE,
)
# A server that moves to another port, as Vite does, has not failed.
_MOVES_ON = re.compile(r"trying|instead", re.IGNORECASE)
# "port 3000", "127.0.0.1:3000", ":::3000", "tcp :3000" and "('', 3000)", but not "app.js:30".
_NUMBER = re.compile(
    r"""(?:\bport\W{0,3}|(?:\.\d{1,3}|localhost|[\s:\]]):|\(["'][\w.:]{0,40}["'], ?)(\d{2,5})\b""",
    re.IGNORECASE,
)
# A traceback names the port some way above the error, and Node.js below it.
_NEARBY_LINES = sorted(range(-15, 10), key=abs)
_LONGEST_LINE = 1000


def taken_in(output: str) -> str | None:
    """Finds the port that `output` says was in use: "port 3000", or "a port" if it gives no number."""
    lines = [line[:_LONGEST_LINE] for line in plain_output(output).split("\n")]
    for place, line in enumerate(lines):
        if _TAKEN.search(line) and not _MOVES_ON.search(line):
            nearby = (lines[place + step] for step in _NEARBY_LINES if 0 <= place + step < len(lines))
            number = next(filter(None, map(_NUMBER.search, nearby)), None)
            return f"port {number[1]}" if number else "a port"
    return None


def taken_for(run: Run, out: Path) -> str | None:
    """Finds the port that a failed run found in use. The run's `files` are relative to `out`."""
    if not run.failed_check:
        return None
    output = run.error or ""
    if run.files:
        with suppress(OSError):
            output += "\n" + (out / run.files / "check.txt").read_text(errors="replace")
    return taken_in(output)


def notes(tasks: Sequence[TaskResult], out: Path, alone: bool) -> Iterator[str]:
    """Yields a note for each task whose runs found a port in use. `alone` means one job at a time."""
    remedy = (
        "Stop what listens there, or have the check pick a free port."
        if alone
        else "Runs share the network: use `--jobs 1`, or have the check pick a free port."
    )
    for task in tasks:
        if taken := [port for run in task.runs if (port := taken_for(run, out))]:
            names = " and ".join(sorted(set(taken))[:3])
            yield (
                f"In `{task.id}`, {plural(len(taken), 'run')} did not pass and found {names} in use, "
                f"which may be no fault of the agent's. {remedy}"
            )
