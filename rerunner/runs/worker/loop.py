"""A worker process: takes jobs from its pipe until it is sent None, or the pipe closes."""

from __future__ import annotations

import subprocess
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from rerunner.common.errors import MissingCommand, RerunnerError
from rerunner.common.processes import Cancelled
from rerunner.runs.isolation import linux
from rerunner.runs.isolation.sandbox import SandboxDir
from rerunner.runs.worker.recycling import Recycler
from rerunner.runs.worker.workdir import Workdir


@dataclass(frozen=True)
class JobDone:
    result: Any


@dataclass(frozen=True)
class JobFailed:
    """The job failed through no fault of the agent's."""

    cause: str
    # False where the same would happen again, and each try is slow: a failed `setup`.
    passing: bool = True
    command_missing: bool = False


@dataclass(frozen=True)
class WorkerBug:
    traceback: str


def serve(descriptor: int) -> None:
    linux.adopt_orphans()
    with Connection(descriptor) as connection, suppress(EOFError, OSError, Cancelled):
        directory, worker_config = connection.recv()
        recycler = Recycler()
        while order := connection.recv():
            job, run_id, serial = order
            # While a job runs, the pipe becomes readable only with the order to stop.
            workdir = Workdir(
                SandboxDir(directory, serial),
                run_id,
                worker_config,
                connection.poll,
                connection.send,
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
