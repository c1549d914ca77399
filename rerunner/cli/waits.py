"""Shows each step that takes a while: its name, its time so far and its last line of output."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rerunner.cli.output import say
from rerunner.common.masking import mask
from rerunner.common.text import printable
from rerunner.common.waits import Wait, under_way

_TICK_S = 0.25
_DRAWN_AFTER_S = 2
# A log's first line on a step comes after the shortest gap. Each gap then doubles, up to the longest.
_SHORTEST_GAP_S, _LONGEST_GAP_S = 5, 60
# Set while a live display draws the steps, which then need no lines.
_drawn = threading.Event()


@contextmanager
def waits_logged() -> Iterator[None]:
    """Says now and then, in a plain line, how each long step is going."""
    over = threading.Event()

    def log() -> None:
        said: dict[Wait, float] = {}
        while not over.wait(_TICK_S):
            said = {wait: said.get(wait, 0) for wait in under_way()}
            for wait, last_s in said.items():
                seconds = time.monotonic() - wait.started
                if is_due(seconds, last_s) and not _drawn.is_set():
                    said[wait] = seconds
                    say(described(wait, seconds))

    threading.Thread(target=log, name="waits", daemon=True).start()
    try:
        yield
    finally:
        over.set()


def is_due(seconds: float, last_s: float) -> bool:
    """Whether a step that has taken `seconds` gets a line, when its last one came at `last_s`."""
    return seconds - last_s >= min(last_s + _SHORTEST_GAP_S, _LONGEST_GAP_S)


@contextmanager
def drawn_elsewhere() -> Iterator[None]:
    """Stops the plain lines, for a display that draws `rows` itself."""
    _drawn.set()
    try:
        yield
    finally:
        _drawn.clear()


def rows() -> list[str]:
    """A line for each step that has taken long enough to be drawn."""
    ages = {wait: time.monotonic() - wait.started for wait in under_way()}
    return [described(wait, seconds) for wait, seconds in ages.items() if seconds >= _DRAWN_AFTER_S]


def described(wait: Wait, seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    so_far = f"{minutes} min {rest} s" if minutes else f"{rest} s"
    return printable(mask(" · ".join(filter(None, [f"  {wait.name}", so_far, wait.last_line]))))
