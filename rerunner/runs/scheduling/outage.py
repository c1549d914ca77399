"""Tells a provider that is down from one that stumbles, so that an outage ends the review quickly."""

from __future__ import annotations

import time
from weakref import WeakKeyDictionary

from rerunner.runs.scheduling.attempt import Attempt

# A model starts to stream within seconds, however long its answer then takes.
PATIENCE_S = 40.0


class OutageWatch:
    def __init__(self) -> None:
        self._failing_since: float | None = None
        self._answers: WeakKeyDictionary[Attempt, int] = WeakKeyDictionary()
        self._asked_at: WeakKeyDictionary[Attempt, float] = WeakKeyDictionary()

    def note_progress(self, attempt: Attempt) -> None:
        if (usage := attempt.usage()) and usage.requests:
            # Finished answers only: a stream that starts and then drops is no progress.
            if usage.answered > self._answers.get(attempt, 0):
                self.worked()
            self._answers[attempt] = usage.answered
            self._asked_at.setdefault(attempt, time.monotonic())

    def is_silent(self, attempt: Attempt) -> bool:
        """Whether this attempt asked long ago and has heard nothing at all."""
        self.note_progress(attempt)
        usage, now = attempt.usage(), time.monotonic()
        if usage is None or usage.models or usage.failure or attempt.observation:
            return False
        return now - self._asked_at.get(attempt, now) > PATIENCE_S

    def worked(self) -> None:
        self._failing_since = None

    def failed(self, attempt: Attempt) -> bool:
        """Notes a provider's failure. True once nothing has got through for long enough."""
        now = time.monotonic()
        if self._failing_since is None:
            self._failing_since = now if self._answers.get(attempt) else self._asked_at.get(attempt, now)
        return now - self._failing_since > PATIENCE_S
