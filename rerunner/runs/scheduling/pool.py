"""A pool of worker processes, each with its own directory.

The standard pools give up on every job when one worker dies, and their workers inherit our keys.
"""

from __future__ import annotations

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any

from rerunner.common.processes import children, end_children, end_marked
from rerunner.runs.isolation import linux
from rerunner.runs.worker.loop import Bug, Done, Fault
from rerunner.runs.worker.workdir import Workdir, WorkerConfig

Job = Callable[[Workdir], Any]
_BOOT = """import sys; sys.path[:] = sys.argv[2:]
from rerunner.runs.worker.loop import serve; serve(int(sys.argv[1]))"""
# What git needs in order to read the user's repository.
_INHERITED = ("PATH", "HOME", "LANG", "LC_", "LD_LIBRARY_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
_GRACE_S = 2.5


@dataclass(eq=False)
class Worker:
    directory: Path
    process: subprocess.Popen[bytes] | None = None
    connection: Connection[Any, Any] | None = None
    # The id of the job in hand.
    run_id: str | None = None


class Pool:
    def __init__(self, size: int, scratch: Path, worker_config: WorkerConfig) -> None:
        self._scratch, self._config, self._serial = scratch, worker_config, 0
        self._workers = [Worker(scratch / secrets.token_hex(4)) for _ in range(size)]
        self._bystanders = {child.pid for child in children()}
        self.size = size

    def __enter__(self) -> Pool:
        linux.adopt_orphans()
        return self

    def __exit__(self, *_: object) -> None:
        """A worker takes its closed pipe as the order to stop, and gets a moment for `after_run`."""
        live = [worker for worker in self._workers if worker.process]
        for worker in live:
            if worker.connection:
                worker.connection.close()
        deadline = time.monotonic() + _GRACE_S
        for worker in live:
            with suppress(subprocess.TimeoutExpired):
                if worker.process:
                    worker.process.wait(max(0, deadline - time.monotonic()))
            self._bury(worker)

    def idle(self) -> Worker | None:
        return next((worker for worker in self._workers if not worker.run_id), None)

    def start(self, worker: Worker, job: Job) -> None:
        if worker.process and worker.process.poll() is not None:
            self._bury(worker)
        self._serial += 1
        worker.run_id = f"r{secrets.token_hex(8)}"
        connection = worker.connection or self._spawn(worker)
        with suppress(OSError):  # its death shows as the end of the pipe
            connection.send((job, worker.run_id, self._serial))

    def abandon(self, worker: Worker) -> None:
        self._bury(worker)

    def messages(self, wait_s: float) -> Iterator[tuple[Worker, Any]]:
        """What busy workers have sent. `Done` and `Fault` end a job; a worker's death is a `Fault`."""
        busy = {worker.connection: worker for worker in self._workers if worker.run_id and worker.connection}
        ready = wait(list(busy), wait_s)
        for connection, worker in busy.items():
            if connection not in ready:
                continue
            try:
                message = connection.recv()
            except (EOFError, OSError):
                self._bury(worker)
                message = Fault("its worker process died")
            if isinstance(message, Bug):
                raise RuntimeError(f"in a worker:\n{message.traceback}")
            if isinstance(message, Done | Fault):
                worker.run_id = None
            yield worker, message

    def _spawn(self, worker: Worker) -> Connection[Any, Any]:
        ours, theirs = Pipe()
        with theirs:
            worker.process = subprocess.Popen(
                [sys.executable, "-I", "-c", _BOOT, str(theirs.fileno()), *map(os.path.abspath, sys.path)],
                cwd=self._scratch,
                env={name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        worker.connection = ours
        with suppress(OSError):
            ours.send((worker.directory, self._config))
        return ours

    def _bury(self, worker: Worker) -> None:
        if worker.connection:
            worker.connection.close()
        if worker.process:
            worker.process.kill()
            worker.process.wait()
        worker.process = worker.connection = None
        spared = self._bystanders | {other.process.pid for other in self._workers if other.process}
        end_children(lambda child: child.pid in spared)
        if worker.run_id and not linux.ADOPTS_ORPHANS:
            end_marked("RERUNNER_RUN_ID", worker.run_id)
        worker.run_id = None
