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

from rerunner.common import waits
from rerunner.common.processes import children, end_children, end_marked
from rerunner.runs.cleanup import CleanupScope
from rerunner.runs.isolation import linux
from rerunner.runs.worker.loop import JobDone, JobFailed, WorkerBug
from rerunner.runs.worker.workdir import (
    CLEAN_UP_S,
    CleanedUp,
    CleaningUp,
    StepBegan,
    StepSaid,
    Workdir,
    WorkerConfig,
)

WorkerJob = Callable[[Workdir], Any]
_BOOT = """import sys; sys.path[:] = sys.argv[2:]
from rerunner.runs.worker.loop import serve; serve(int(sys.argv[1]))"""
# What git needs in order to read the user's repository.
_INHERITED = ("PATH", "HOME", "LANG", "LC_", "LD_LIBRARY_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
_GRACE_S = 2.5
# How long the report waits for `after_run`. A cancelled CI job has only seconds.
_BRIEF_S = 1.0


@dataclass(eq=False)
class Worker:
    """One slot of the pool: a directory, and the process that works in it once started."""

    directory: Path
    process: subprocess.Popen[bytes] | None = None
    connection: Connection[Any, Any] | None = None
    # The id of the job in hand.
    run_id: str | None = None
    is_cleaning_up: bool = False
    # What the job in hand is about, and the step that it is at.
    label: str = ""
    step: waits.Wait | None = None

    def move_to(self, name: str | None) -> None:
        """Ends the step that is shown, and begins the one with this name, if any."""
        waits.end(self.step)
        self.step = waits.begin(", ".join(filter(None, [self.label, name]))) if name else None


class WorkerPool:
    """Runs jobs in worker processes, and replaces a worker that dies."""

    def __init__(self, size: int, scratch: Path, worker_config: WorkerConfig, cleanup: CleanupScope) -> None:
        self._scratch, self._config, self._serial = scratch, worker_config, 0
        self._workers = [Worker(scratch / secrets.token_hex(4)) for _ in range(size)]
        self._bystanders = {child.pid for child in children()}
        self._cleanup = cleanup
        self.size = size

    def __enter__(self) -> WorkerPool:
        linux.adopt_orphans()
        return self

    def __exit__(self, *_: object) -> None:
        """Stops the workers. One that is still in `after_run` goes on until the report is safe."""
        for worker in self._workers:
            if worker.connection:
                with suppress(OSError):
                    worker.connection.send(None)
        began = time.monotonic()
        self._await(
            lambda worker: time.monotonic() - began < (_BRIEF_S if worker.is_cleaning_up else _GRACE_S)
        )
        for worker in self._workers:
            if worker.process and not worker.is_cleaning_up:
                self._kill_worker(worker)
        if any(worker.process for worker in self._workers):
            deadline = began + CLEAN_UP_S + 2 * _GRACE_S
            self._cleanup.callback(self._finish_cleaning_up, deadline, self._cleanup.signals)
            self._cleanup.say(
                f"`after_run` is still cleaning up, and gets up to {CLEAN_UP_S} s. Ctrl-C ends it now."
            )

    def _finish_cleaning_up(self, deadline: float, signals: int) -> None:
        """Waits for `after_run` until `deadline`, or until one more signal than `signals` comes."""
        self._await(lambda _: time.monotonic() < deadline and self._cleanup.signals == signals)
        for worker in self._workers:
            if worker.process:
                self._kill_worker(worker)
            if worker.is_cleaning_up:
                self._cleanup.say("warning: `after_run` was stopped before it had finished.")

    def _await(self, is_worth_it: Callable[[Worker], bool]) -> None:
        """Reads the stopping workers' messages while `is_worth_it`, and reaps each worker that ends."""
        while any(worker.connection and is_worth_it(worker) for worker in self._workers):
            live = {worker.connection: worker for worker in self._workers if worker.connection}
            ready = wait(list(live), 0.05)
            for connection, worker in live.items():
                try:
                    message = connection.recv() if connection in ready else None
                except (EOFError, OSError):
                    self._kill_worker(worker)
                    continue
                if isinstance(message, CleaningUp | CleanedUp):
                    worker.is_cleaning_up = isinstance(message, CleaningUp)
                if isinstance(message, CleanedUp) and message.problem:
                    self._cleanup.say(f"warning: {message.problem}")

    def idle(self) -> Worker | None:
        """Returns a worker that has no job, if there is one."""
        return next((worker for worker in self._workers if not worker.run_id), None)

    def start(self, worker: Worker, job: WorkerJob, label: str = "") -> None:
        """Sends a job to a worker, starting its process if needed. Its steps are shown under `label`."""
        if worker.process and worker.process.poll() is not None:
            self._kill_worker(worker)
        self._serial += 1
        worker.label = label
        worker.move_to("building the workspace")
        worker.run_id = f"r{secrets.token_hex(8)}"
        connection = worker.connection or self._spawn(worker)
        with suppress(OSError):  # its death shows as the end of the pipe
            connection.send((job, worker.run_id, self._serial))

    def reply(self, worker: Worker, answer: object) -> None:
        """Answers a job's `Workdir.ask`."""
        if worker.connection:
            with suppress(OSError):  # its death shows as the end of the pipe
                worker.connection.send(answer)

    def abandon(self, worker: Worker) -> None:
        """Gives up a worker's job by killing the worker."""
        self._kill_worker(worker)

    def messages(self, wait_s: float) -> Iterator[tuple[Worker, Any]]:
        """Yields what busy workers sent. `JobDone` and `JobFailed` end a job; a dead worker's job fails."""
        busy = {worker.connection: worker for worker in self._workers if worker.run_id and worker.connection}
        ready = wait(list(busy), wait_s)
        for connection, worker in busy.items():
            if connection not in ready:
                continue
            try:
                message = connection.recv()
            except (EOFError, OSError):
                self._kill_worker(worker)
                message = JobFailed("its worker process died")
            if isinstance(message, WorkerBug):
                raise RuntimeError(f"in a worker:\n{message.traceback}")
            if isinstance(message, JobDone | JobFailed):
                worker.run_id = None
                worker.move_to(None)
            if isinstance(message, StepBegan):
                worker.move_to(message.name)
            elif not isinstance(message, StepSaid):
                yield worker, message
            elif worker.step:
                worker.step.last_line = message.line

    def _spawn(self, worker: Worker) -> Connection[Any, Any]:
        """Starts a worker's process, with none of our keys in its environment."""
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

    def _kill_worker(self, worker: Worker) -> None:
        """Kills a worker and every process that it left behind."""
        worker.move_to(None)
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
