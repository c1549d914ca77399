"""Lines up what two runs loaded and did."""

from __future__ import annotations

from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from rerunner.agents.observation import ToolCall
from rerunner.runs.records import Run


class CallPair(NamedTuple):
    base: ToolCall | None
    head: ToolCall | None
    # The first step at which the runs differ.
    first_difference: bool


class LoadedPair(NamedTuple):
    path: str
    # Why it loaded on each side, if it did.
    base: str | None
    head: str | None


def steps(base: Run, head: Run) -> list[CallPair]:
    ours, theirs = base.calls or (), head.calls or ()
    # A matcher goes for the longest common stretch, which need not keep the common start together.
    shared = next(
        (at for at, (one, other) in enumerate(zip_longest(ours, theirs)) if one != other), len(ours)
    )
    rows: list[tuple[ToolCall | None, ToolCall | None]] = [(call, call) for call in ours[:shared]]
    ours, theirs = ours[shared:], theirs[shared:]
    for _, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        rows += zip_longest(ours[start:end], theirs[other_start:other_end])
    return [CallPair(one, other, at == shared) for at, (one, other) in enumerate(rows)]


def tool_counts(base: Run, head: Run) -> list[tuple[str, tuple[int, int]]]:
    """How often each run called each tool, for an agent that does not list its calls."""
    ours, theirs = base.tools or {}, head.tools or {}
    return [(name, (ours.get(name, 0), theirs.get(name, 0))) for name in ours | theirs]


def loaded(base: Run, head: Run) -> list[LoadedPair]:
    """The files that either run loaded. Those that only one loaded come first."""
    ours, theirs = ({file.path: file.why for file in run.loaded or ()} for run in (base, head))
    paths = sorted(ours | theirs, key=lambda path: (path in ours and path in theirs, path))
    return [LoadedPair(path, ours.get(path), theirs.get(path)) for path in paths]
