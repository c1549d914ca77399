"""Handles the signals that cancel a job, so that none of them cuts a status update short."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# A cancelled job has about 7 s, and still needs 4 for its status and its comment.
_GRACE_S = 2.5


class Cancellation:
    """Handles a job's cancel signals.

    The first signal raises KeyboardInterrupt. Later ones are ignored, since the job is then ending.
    """

    def __init__(self) -> None:
        self.requested = False
        self._ending = False
        for number in _signals():
            signal.signal(number, self._interrupt)

    def ignore(self) -> None:
        """Ignores every signal from now on."""
        self._ending = True

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Holds back a cancellation until the block ends, or a `pending` could arrive after the final status.

        A signal sets `requested`, and raises only if the block outlasts the grace period.
        """
        with ExitStack() as restore:

            def handle(number: int, handler: Callable[..., object]) -> None:
                restore.callback(signal.signal, number, signal.signal(number, handler))

            handle(signal.SIGALRM, signal.default_int_handler)
            restore.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            for number in _signals():
                handle(number, self._start_grace)
            yield

    def _interrupt(self, *_: object) -> None:
        if not self._ending:
            self.requested = self._ending = True
            raise KeyboardInterrupt

    def _start_grace(self, *_: object) -> None:
        if not self._ending:
            self.requested = self._ending = True
            signal.setitimer(signal.ITIMER_REAL, _GRACE_S)


def _signals() -> list[int]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]
