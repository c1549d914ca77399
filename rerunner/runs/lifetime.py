"""A review's temporary directory and its Ctrl-C flag. Both outlast the runs, so the report comes first."""

from __future__ import annotations

import os
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from rerunner.common.errors import CannotRun
from rerunner.common.removal import remove


class Lifetime(ExitStack):
    interrupted = False

    def make_scratch(self) -> Path:
        """From here on a signal asks the runs to stop, where it would have ended us."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                self.callback(signal.signal, number, signal.signal(number, self._interrupt))
        parent = os.environ.get("RUNNER_TEMP") or None
        try:
            directory = Path(tempfile.mkdtemp(prefix="rerunner-", dir=parent)).resolve()
        except OSError as error:
            raise CannotRun(f"cannot make a temporary directory ({error}). Set TMPDIR to another.") from None
        self.callback(remove, directory)
        # A run's own user passes through, but cannot list the other runs.
        directory.chmod(0o711)
        return directory

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True
