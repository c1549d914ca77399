"""Calls the `docker` on PATH, passes on what it says, and stops it when the job is cancelled."""

from __future__ import annotations

import shutil
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from rerunner.common.errors import CannotRun, RerunnerError
from rerunner.common.records import record
from rerunner.common.text import plain_output
from rerunner.common.waits import Wait, begin, end, last_line
from rerunner.runs.environment import PROXIES

PROXY_SETTINGS = (*PROXIES, "NO_PROXY", "no_proxy")
# A cancelled job has about 7 s in all, and must still post its status.
_GRACE_S = 3.0
_OR_HOST = "Use a runner that has Docker, or set `runtime: host` to use the runner's own toolchain."


@record
class DockerExit:
    """How a `docker` command ended."""

    code: int
    last_lines: str
    # It ignored the request to stop, so whatever it started may live on.
    killed: bool


class Docker:
    """Runs `docker` commands for one job."""

    def __init__(self, program: str, environ: Mapping[str, str], say: Callable[[str], None]) -> None:
        self._program, self._environ, self.say = program, environ, say
        self.interrupted = False

    def require(self, failure: str, *words: str, advice: str, quiet: bool = False) -> None:
        """Runs a command, and raises CannotRun with `failure` and `advice` if it fails."""
        ending = self.call(*words, quiet=quiet)
        if ending.code:
            raise CannotRun(f"{failure}. {advice} Docker's last words:\n{ending.last_lines}")

    def call(self, *words: str, quiet: bool = False) -> DockerExit:
        """Runs a command and passes its output on.

        Raises KeyboardInterrupt if the job is already cancelled.
        """
        if self.interrupted:
            raise KeyboardInterrupt
        # The standard output of `run` is the report, which the caller shows in its own way.
        only_errors = words[0] == "run"
        process = subprocess.Popen(
            [self._program, *words],
            env=self._environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if only_errors else subprocess.PIPE,
            stderr=subprocess.PIPE if only_errors else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        tail: deque[str] = deque(maxlen=8)
        lines = process.stderr or process.stdout
        # The review in the container shows its own steps.
        wait = None if only_errors else begin(f"docker {words[0]}")
        reader = threading.Thread(target=self._relay, args=(lines, tail, quiet, wait), daemon=True)
        reader.start()
        try:
            killed = self._wait(process)
        finally:
            end(wait)
        reader.join(0.1 if self.interrupted else 2)
        if self.interrupted and not only_errors:
            raise KeyboardInterrupt
        return DockerExit(process.returncode, "\n".join(tuple(tail)), killed)

    def tidy(self, *words: str) -> None:
        """Runs a clean-up command, even in a cancelled job.

        It goes on by itself if it takes longer than that job has.
        """
        null = subprocess.DEVNULL
        process = subprocess.Popen(
            [self._program, *words],
            env=self._environ,
            stdin=null,
            stdout=null,
            stderr=null,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.45 if self.interrupted else 120)

    def _relay(self, lines: Iterable[str], tail: deque[str], quiet: bool, wait: Wait | None) -> None:
        for line in filter(None, (plain_output(raw).rstrip() for raw in lines)):
            if wait:
                wait.last_line = last_line(f"{line}\n".encode())
            tail.append(line[:300])
            if not quiet:
                self.say(line)

    def _wait(self, process: subprocess.Popen[str]) -> bool:
        """Waits for the command, or stops it once the job is cancelled.

        Returns whether it had to be killed.
        """
        while process.poll() is None and not self.interrupted:
            time.sleep(0.02)
        # `docker run` hands the signal on to the container.
        process.terminate()
        try:
            process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            return True
        return False


@contextmanager
def open_docker(environ: Mapping[str, str], say: Callable[[str], None]) -> Iterator[Docker]:
    """Finds Docker and checks that its engine answers.

    While it is open, SIGINT and SIGTERM stop Docker's work instead of us.
    """
    program = shutil.which("docker", path=environ.get("PATH"))
    if not program:
        raise CannotRun(f"the agent runs need Docker, and `docker` is not on PATH. {_OR_HOST}")
    docker = Docker(program, environ, say)

    def interrupt(*_: object) -> None:
        docker.interrupted = True

    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            restore.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            docker.require("Docker's engine does not answer", "version", advice=_OR_HOST, quiet=True)
            yield docker
        except RerunnerError:
            # The signal also reaches git, whose failure would pass for an obstacle.
            if docker.interrupted:
                raise KeyboardInterrupt from None
            raise
