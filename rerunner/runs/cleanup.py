"""Cleans up after a review and handles Ctrl-C, both in a way that lets the report be saved first."""

from __future__ import annotations

import os
import signal
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import FrameType

from rerunner.common.errors import CannotRun
from rerunner.common.files import remove
from rerunner.common.waits import waiting_for


class CleanupScope(ExitStack):
    """Owns a review's temporary directory and signal handlers, and undoes both on exit."""

    def __init__(self, say: Callable[[str], None] = lambda message: None) -> None:
        super().__init__()
        # For what happens while the report is written, or after it.
        self.say = say
        self.signals = 0

    def __enter__(self) -> CleanupScope:
        """Makes SIGTERM and SIGHUP unwind as Ctrl-C does, so that the clean-up still runs."""
        fatal = (n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL)
        self._handle(tuple(fatal), signal.default_int_handler)
        return self

    @property
    def interrupted(self) -> bool:
        return self.signals > 0

    def make_scratch(self) -> Path:
        """Makes the temporary directory. From here on a signal stops the runs, and not the process."""
        self._handle((signal.SIGINT, signal.SIGTERM, signal.SIGHUP), self._interrupt)
        parent = os.environ.get("RUNNER_TEMP") or None
        try:
            directory = Path(tempfile.mkdtemp(prefix="rerunner-", dir=parent)).resolve()
        except OSError as error:
            raise CannotRun(f"cannot make a temporary directory ({error}). Set TMPDIR to another.") from None
        self.callback(waiting_for("removing the workspaces")(remove), directory)
        # A run's own user passes through, but cannot list the other runs.
        directory.chmod(0o711)
        return directory

    def _handle(self, numbers: tuple[int, ...], handler: Callable[[int, FrameType | None], object]) -> None:
        """Installs `handler` for the signals until the scope ends."""
        for number in numbers:
            # `nohup` is respected.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                self.callback(signal.signal, number, signal.signal(number, handler))

    def _interrupt(self, *_: object) -> None:
        self.signals += 1
