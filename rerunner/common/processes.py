"""Runs one command with bounded time and output, and ends whatever it leaves behind."""

from __future__ import annotations

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath

import psutil

from rerunner.common.records import record

OUTPUT_LIMIT = 2**20
_POLL_S = 0.02
_TELL_EVERY_S = 0.5


class Cancelled(Exception):
    """The main process wants this work stopped."""


@record
class Command:
    """A program to start, with its arguments and working directory."""

    argv: tuple[str, ...]
    cwd: Path
    # Called in the child, before the command starts.
    enter: Callable[[], None] | None = None


@record
class Finished:
    """A command's exit code and output."""

    # None when the time ran out.
    exit_code: int | None
    stdout: str
    stderr: str


class _Capture:
    """Keeps the start and the end of a long stream. The end holds an agent's result and a test's summary."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self.data = bytearray()
        self._dropped = 0
        self.has_news = False

    def add(self, chunk: bytes) -> None:
        self.has_news = True
        self.data += chunk
        if len(self.data) > 3 * self._half:
            self._trim()

    def text(self) -> str:
        self._trim()
        if self._dropped:
            self.data[self._half : self._half] = f"\n[{self._dropped:,} bytes left out]\n".encode()
        return self.data.decode(errors="replace")

    def _trim(self) -> None:
        excess = max(0, len(self.data) - 2 * self._half)
        del self.data[self._half : self._half + excess]
        self._dropped += excess


def shell(script: str) -> tuple[str, ...]:
    """Returns the arguments that run `script` in bash, or else in sh."""
    return (shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh", "-c", script)


def execute(
    command: Command,
    env: Mapping[str, str],
    timeout_s: float,
    cancelled: Callable[[], bool],
    *,
    stdin: bytes = b"",
    limit: int = OUTPUT_LIMIT,
    separate_stderr: bool = False,
    end_group: bool = False,
    is_done: Callable[[bytearray], bool] | None = None,
    on_output: Callable[[bytearray], None] | None = None,
) -> Finished:
    """Runs a command until it ends or its time is up, even if a child of it still holds the pipes.

    `is_done` is given its output so far, and can stop it as the time limit does. `on_output` is given it
    now and then, when it has grown.
    """
    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            command.argv,
            cwd=command.cwd,
            env=env,
            preexec_fn=command.enter,
            start_new_session=True,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if separate_stderr else subprocess.STDOUT,
        )
    out, err = _Capture(limit), _Capture(OUTPUT_LIMIT)
    with process, selectors.DefaultSelector() as pipes:
        for pipe, capture in ((process.stdout, out), (process.stderr, err)):
            if pipe:
                pipes.register(pipe, selectors.EVENT_READ, capture)
        try:
            deadline, told = time.monotonic() + timeout_s, time.monotonic()
            while (exit_code := process.poll()) is None and time.monotonic() < deadline:
                if cancelled():
                    raise Cancelled
                if is_done and is_done(out.data):
                    break
                if on_output and time.monotonic() - told > _TELL_EVERY_S:
                    told = time.monotonic()
                    for capture in (err, out):
                        if capture.has_news:
                            capture.has_news = False
                            on_output(capture.data)
                if pipes.get_map():
                    _read(pipes, _POLL_S)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_S)
        finally:
            process.kill()
            if end_group:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        # One read empties a pipe; more would only follow a child that goes on writing.
        _read(pipes, 0)
    return Finished(exit_code, out.text(), err.text())


def _read(pipes: selectors.BaseSelector, wait_s: float) -> None:
    for key, _ in pipes.select(wait_s):
        if chunk := os.read(key.fd, 2**20):
            key.data.add(chunk)
        else:
            pipes.unregister(key.fileobj)


def children() -> list[psutil.Process]:
    """Lists this process's direct children."""
    try:
        # Much quicker than psutil's search of every process, and mostly there are none.
        listed = [
            pid
            for task in Path("/proc/self/task").iterdir()
            for pid in (task / "children").read_text().split()
        ]
        return [psutil.Process(int(pid)) for pid in listed]
    except (OSError, psutil.Error):
        return psutil.Process().children()


def end_children(spared: Callable[[psutil.Process], bool] = lambda _: False) -> None:
    """Kills our children and all below them. Goes round again, since orphans become our children."""
    for _ in range(100):
        doomed = [child for child in children() if not spared(child)]
        if not doomed:
            return
        for child in doomed:
            with suppress(psutil.Error):
                if child.status() != psutil.STATUS_ZOMBIE:
                    _kill([child, *child.children(recursive=True)])
        psutil.wait_procs(doomed, timeout=1)


def end_marked(variable: str, value: str) -> None:
    """Kills every process whose `variable` has this value.

    Where orphans cannot be adopted, nothing else finds a daemon.
    """
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(variable) == value:
                process.kill()


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def with_venv(search_path: str, checkout: PurePath) -> str:
    """Puts the checkout's `.venv` first on a PATH, since no step inherits the setup's activation."""
    return os.pathsep.join([str(checkout / ".venv" / "bin"), search_path])
