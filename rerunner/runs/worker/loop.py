"""A worker process: takes jobs from its pipe until it is sent None, or the pipe closes."""

from __future__ import annotations

import subprocess
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from rerunner.common.errors import MissingCommand, RerunnerError
from rerunner.common.processes import Cancelled
from rerunner.common.records import record
from rerunner.runs.isolation import linux
from rerunner.runs.isolation.sandbox import SandboxDir
from rerunner.runs.worker.recycling import Recycler
from rerunner.runs.worker.workdir import Workdir


@record
class JobDone:
    result: Any


@record
class JobFailed:
    """The job failed through no fault of the agent's."""

    cause: str
    # False where the same would happen again, and each try is slow: a failed `setup`.
    passing: bool = True
    command_missing: bool = False


@record
class WorkerBug:
    """An unexpected exception in a worker, which the main process raises again."""

    traceback: str


class _Channel:
    """A worker's end of its pipe. While a job runs, the main process sends only replies, or None to stop."""

    def __init__(self, connection: Connection[Any, Any]) -> None:
        self._connection = connection
        self._was_stopped = False

    def is_cancelled(self) -> bool:
        return self._was_stopped or self._connection.poll()

    def ask(self, question: object) -> Any:
        self._connection.send(question)
        with suppress(EOFError, OSError):
            if (reply := self._connection.recv()) is not None:
                return reply
        self._was_stopped = True
        raise Cancelled


def serve(descriptor: int) -> None:
    linux.adopt_orphans()
    with Connection(descriptor) as connection, suppress(EOFError, OSError, Cancelled):
        directory, worker_config = connection.recv()
        recycler, channel = Recycler(), _Channel(connection)
        while request := connection.recv():
            job, run_id, serial = request
            workdir = Workdir(
                SandboxDir(directory, serial),
                run_id,
                worker_config,
                channel.is_cancelled,
                connection.send,
                channel.ask,
                recycler,
            )
            try:
                message: JobDone | JobFailed | WorkerBug = JobDone(job(workdir))
            except Cancelled:
                return
            except (OSError, subprocess.SubprocessError) as error:
                message = JobFailed(workdir.mask(str(error)))
            except RerunnerError as error:
                missing = isinstance(error, MissingCommand)
                message = JobFailed(workdir.mask(str(error)), passing=False, command_missing=missing)
            except Exception:
                message = WorkerBug(workdir.mask(traceback.format_exc()))
            finally:
                workdir.end_processes()
            connection.send(message)
            with suppress(subprocess.SubprocessError):  # the next job reports it
                workdir.clear()
