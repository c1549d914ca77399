"""Tells when an agent that has given its last answer only waits for a shell that it left running."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from rerunner.common.processes import children

_LONGEST_GRACE_S = 20
# Of one core. A server that waits for requests uses less, and a build or a test suite more.
_BUSY_SHARE = 0.1
_LOOK_EVERY_S = 0.5


class Idling:
    """A command that is still at work is waited for, since its end gives the agent another turn."""

    def __init__(self, only_waits: Callable[[str], bool], timeout_s: float) -> None:
        self._only_waits = only_waits
        self._grace_s = min(_LONGEST_GRACE_S, timeout_s / 4)
        self._next_look = self._quiet_since = self._used_s = 0.0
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
            self._quiet_since, self._used_s = now, self._processor_seconds() if self._is_waiting else 0.0
        if not self._is_waiting or now - self._quiet_since < self._grace_s:
            return False
        before, self._used_s, self._quiet_since = self._used_s, self._processor_seconds(), now
        return abs(self._used_s - before) < _BUSY_SHARE * self._grace_s

    def _processor_seconds(self) -> float:
        processes, seconds = [], 0.0
        for child in children():
            with suppress(psutil.Error):
                processes += [] if child.pid in self._others else [child, *child.children(recursive=True)]
        for process in processes:
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
        return seconds
