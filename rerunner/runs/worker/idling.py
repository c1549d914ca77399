"""Tells when an agent that has given its last answer only waits for a shell that it left running."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

from rerunner.common.processes import children

_LONGEST_GRACE_S = 20
# Of one core. A server that waits for requests uses less, and a build or a test suite more.
_BUSY_SHARE = 0.1
_LOOK_EVERY_S = 0.5


class _Look(NamedTuple):
    at: float
    used_s: float
    is_running: bool


class Idling:
    """Detects an idle agent. A busy background command is waited for: its end gives the agent a turn."""

    def __init__(self, only_waits: Callable[[str], bool], timeout_s: float) -> None:
        self._only_waits = only_waits
        self._grace_s = min(_LONGEST_GRACE_S, timeout_s / 4)
        self._next_look = 0.0
        self._looks: list[_Look] = []
        self._output = b""
        self._is_waiting: bool | None = None
        # Such as a database from `before_run`.
        self._others = {child.pid for child in children()}

    def __call__(self, output: bytes | bytearray) -> bool:
        """`output` is what the agent has printed so far."""
        if (now := time.monotonic()) < self._next_look:
            return False
        self._next_look = now + _LOOK_EVERY_S
        if output != self._output:
            self._output, self._is_waiting = bytes(output), None
            return False
        if self._is_waiting is None:
            self._is_waiting = self._only_waits(self._output.decode(errors="replace"))
            self._looks.clear()
        if not self._is_waiting:
            return False
        self._looks.append(self._look(now))
        first, last = self._looks[0], self._looks[-1]
        if now - first.at < self._grace_s:
            return False
        # On a crowded machine a build gets little time, but is always ready for more.
        is_ready = 2 * sum(look.is_running for look in self._looks) > len(self._looks)
        self._looks = [last]
        return not is_ready and abs(last.used_s - first.used_s) < _BUSY_SHARE * self._grace_s

    def _look(self, now: float) -> _Look:
        processes, used_s, is_running = [], 0.0, False
        for child in children():
            with suppress(psutil.Error):
                processes += [] if child.pid in self._others else [child, *child.children(recursive=True)]
        for process in processes:
            with suppress(psutil.Error):
                used_s += sum(process.cpu_times()[:4])
                is_running = is_running or process.status() == psutil.STATUS_RUNNING
        return _Look(now, used_s, is_running)
