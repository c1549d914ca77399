"""How long the provider kept one run waiting: in silence, or by failing requests that were sent again."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from rerunner.common.records import record

# A shorter silence is never a stall.
_LEAST_STALL_S = 1.0
# A silence that has not ended is also a stall if it is this many times the longest that did.
_UNUSUAL = 5


@record
class Delays:
    """The time that one run spent waiting for the provider."""

    # From each request that failed to the one that got through in its place.
    retrying_s: float = 0.0
    # The silences that ended, of a second or more.
    silences_s: tuple[float, ...] = ()
    # How long each unanswered request has now been silent.
    waiting_s: tuple[float, ...] = ()
    # Whether any request has had an event or a response, if only an error.
    heard: bool = False

    def lost_s(self, stall_s: float) -> float:
        """The time that went to retries and to stalls, which are silences of `stall_s` or more."""
        unusual_s = min(stall_s, max(_LEAST_STALL_S, _UNUSUAL * max(self.silences_s, default=0)))
        stalls = [each for each in self.silences_s if each >= stall_s]
        stalls += [each for each in self.waiting_s if each >= unusual_s]
        return self.retrying_s + sum(stalls)


@dataclass(eq=False)
class Wait:
    """One request's wait for its answer."""

    began: float = field(default_factory=time.monotonic)
    heard_at: float = field(default_factory=time.monotonic)


class Stopwatch:
    """Times a session's requests. Its caller holds the lock."""

    def __init__(self) -> None:
        self._open: set[Wait] = set()
        self._silences_s: list[float] = []
        self._failing_since: dict[int, float] = {}
        self._retrying_s = 0.0
        self._heard = False

    def start(self, wait: Wait) -> None:
        """Notes that a request was sent."""
        self._open.add(wait)

    def heard(self, wait: Wait) -> None:
        """Notes an event or a response, which ends the request's silence."""
        now = time.monotonic()
        if wait in self._open and now - wait.heard_at >= _LEAST_STALL_S:
            self._silences_s.append(now - wait.heard_at)
        wait.heard_at, self._heard = now, True

    def failed(self, wait: Wait, conversation: int) -> None:
        """Notes a failure that the agent will retry."""
        self._failing_since.setdefault(conversation, wait.began)

    def answered(self, wait: Wait, conversation: int) -> None:
        """Notes an answer, which ends the conversation's time in retries."""
        self._retrying_s += max(0, wait.began - self._failing_since.pop(conversation, wait.began))

    def stop(self, wait: Wait) -> None:
        """Notes that a request is over."""
        self._open.discard(wait)

    def delays(self) -> Delays:
        """Returns the delays so far."""
        now = time.monotonic()
        waiting_s = tuple(now - wait.heard_at for wait in self._open)
        return Delays(self._retrying_s, tuple(self._silences_s), waiting_s, self._heard)
