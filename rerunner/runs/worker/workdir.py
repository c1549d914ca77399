"""A worker's directory for one job, and the steps that run in it."""

from __future__ import annotations

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import field
from pathlib import Path, PurePosixPath
from typing import Any

from rerunner.agents.interface import Launch
from rerunner.common.files import remove
from rerunner.common.masking import mask
from rerunner.common.processes import (
    Cancelled,
    Command,
    Finished,
    children,
    end_children,
    end_marked,
    execute,
    shell,
)
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.common.waits import last_line
from rerunner.repo.listing import FILE
from rerunner.runs.environment import Environment
from rerunner.runs.isolation import linux
from rerunner.runs.isolation.sandbox import Sandbox, SandboxDir
from rerunner.runs.worker.archive import UNPACK, archive
from rerunner.runs.worker.idling import Idling
from rerunner.runs.worker.recycling import FileSignatures, Recycler, manifest

_COPY_TIMEOUT_S = 3600
# What `after_run` still gets once the review is stopped.
CLEAN_UP_S = 10
# A write that failed for want of room leaves less than this.
_LEAST_FREE_BYTES = 64 * 2**10


@record
class WorkerConfig:
    """What the main process tells each worker once."""

    sandbox: Sandbox
    environment: Environment
    secrets: tuple[str, ...] = field(repr=False)


@record
class CleaningUp:
    """Sent by a worker that was told to stop and is in `after_run`."""


@record
class CleanedUp:
    """Sent by a stopped worker when `after_run` has ended."""

    # Why `after_run` did not do its work, if it did not.
    problem: str | None


@record
class StepBegan:
    """Sent when a job moves on to another step."""

    name: str


@record
class StepSaid:
    """Sent now and then with the last line of a step's output, masked."""

    line: str


class Workdir:
    """A job's directory, with its workspace and HOME, and the way to run commands in its sandbox."""

    def __init__(
        self,
        sandbox_dir: SandboxDir,
        run_id: str,
        config: WorkerConfig,
        cancelled: Callable[[], bool],
        notify: Callable[[object], None],
        ask: Callable[[object], Any],
        recycler: Recycler,
    ) -> None:
        self.directory = sandbox_dir.directory
        self.run_paths = config.sandbox.run_paths(sandbox_dir.directory)
        self.environment = config.environment
        # Both send a message to the main process. `ask` waits for its reply.
        self.notify, self.ask = notify, ask
        # Added to every step's variables.
        self.variables = {"RERUNNER_RUN_ID": run_id}
        self._sandbox_dir, self._config, self._cancelled = sandbox_dir, config, cancelled
        self._lingering: set[int] = set()
        self._recycler = recycler
        self._copy_of: tuple[Path, FileSignatures] | None = None

    def copy_workspace(self, template: Path) -> None:
        """Makes the directory a private copy of `template`."""
        self.begin("copying the workspace")
        self.clear()
        if not self._recycler.renew(self.directory, template):
            copy = Command(("cp", "-a", str(template), str(self.directory)), Path("/"))
            copied = execute(copy, os.environ, _COPY_TIMEOUT_S, self._cancelled)
            if copied.exit_code != 0:
                raise OSError(f"could not copy the workspace: {copied.stdout.strip()[-300:]}")
        self.directory.chmod(0o700)
        for folder in ("tmp", "notes"):
            (self.directory / folder).mkdir(exist_ok=True)
        self.hand_over()
        self._copy_of = template, manifest(self.directory)

    def hand_over(self) -> None:
        """Makes all the files in the directory the steps' own."""
        self._config.sandbox.hand_over(self._sandbox_dir)

    def begin(self, name: str) -> None:
        """Names what the job does from now on, for the progress display."""
        self._tell(StepBegan(name))

    def place(self, launch: Launch) -> None:
        """Writes the agent's own files. Called after `before_run`, which is to get no credentials."""
        if not (launch.files or launch.copies):
            return
        root = self.run_paths.root
        own = ((str(path.relative_to(root)), FILE, text.encode()) for path, text in launch.files.items())
        packed = archive((*launch.copies, *own))
        if (placed := self.step(f"cd .. && {UNPACK}", _COPY_TIMEOUT_S, stdin=packed)).exit_code != 0:
            raise OSError(f"could not write the agent's settings: {placed.stdout.strip()[-300:]}")

    def step(
        self,
        script: str,
        timeout_s: float,
        *,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        lingers: bool = False,
        cancelled: Callable[[], bool] | None = None,
        name: str | None = None,
    ) -> Finished:
        """A shell command in the workspace's root. With `lingers`, a server that it starts stays up.

        The progress display shows a step that has a `name`, with its output.
        """
        if name:
            self.begin(name)
        command = self._config.sandbox.command(
            self._sandbox_dir, shell(script), self.run_paths.workspace, lingers
        )
        cancelled = cancelled or self._cancelled
        try:
            variables, show = self._env(self.run_paths.workspace, env or {}), self._show if name else None
            return execute(command, variables, timeout_s, cancelled, stdin=stdin, on_output=show)
        finally:
            self._settle(lingers)

    def clean_up(self, script: str, timeout_s: float) -> str | None:
        """Runs `after_run`, and says what went wrong. A stop, before or during it, leaves it some time."""
        deadline: float | None = None

        def is_overdue() -> bool:
            nonlocal deadline
            if deadline is None and self._cancelled():
                deadline = time.monotonic() + CLEAN_UP_S
                self._tell(CleaningUp())
            return deadline is not None and time.monotonic() > deadline

        try:
            after = self.step(script, timeout_s, cancelled=is_overdue, name="after_run")
        except Cancelled:
            after, timeout_s = Finished(None, "", ""), CLEAN_UP_S
        problem = None
        if after.exit_code is None:
            problem = f"`after_run` was stopped after {timeout_s:g} s, before it had finished."
        elif after.exit_code:
            problem = self.mask(f"`after_run` failed: {last_lines(after.stdout, 1)}")
        if self._cancelled():
            self._tell(CleanedUp(problem))
            raise Cancelled
        return problem

    def agent(self, launch: Launch, cwd: str, timeout_s: float, limit: int) -> Finished:
        place = self.run_paths.workspace / cwd
        if not os.path.isdir(self.directory / "workspace" / cwd):
            # The change adds this folder, and base must get the same try.
            self.step(f"mkdir -p {shlex.quote(str(place))}", _COPY_TIMEOUT_S)
        command = self._config.sandbox.command(self._sandbox_dir, launch.argv, place, False)
        prompt = launch.stdin.encode()
        self.begin("agent")
        try:
            env = self._env(place, launch.env)
            return execute(
                command,
                env,
                timeout_s,
                self._cancelled,
                stdin=prompt,
                limit=limit,
                separate_stderr=True,
                is_done=launch.only_waits and Idling(launch.only_waits, timeout_s),
                on_output=self._show,
            )
        finally:
            self._settle(False)

    def has_workspace(self) -> bool:
        workspace = self.directory / "workspace"
        return os.path.isdir(workspace) and workspace.resolve() == workspace

    def is_disk_full(self) -> bool:
        """Asks the file system, since a step may ignore a failed write or report it in any words."""
        try:
            disk, is_roots = os.statvfs(self.directory), self.directory.stat().st_uid == 0
        except FileNotFoundError:
            return False
        # Root may use the reserve. Some file systems keep no count, and give a total of 0.
        blocks, inodes = (disk.f_bfree, disk.f_ffree) if is_roots else (disk.f_bavail, disk.f_favail)
        has_no_blocks = disk.f_blocks > 0 and blocks * disk.f_frsize < _LEAST_FREE_BYTES
        return has_no_blocks or (disk.f_files > 0 and inodes == 0)

    def restore_workspace(self) -> None:
        """Makes an empty workspace if the agent removed its own, so that `after_run` can start."""
        if not self.has_workspace():
            self.end_processes()
            self.clear()
            for folder in ("workspace", "home", "tmp"):
                (self.directory / folder).mkdir(parents=True)
            self._config.sandbox.hand_over(self._sandbox_dir)

    def mask(self, text: str) -> str:
        return mask(text, self._config.secrets)

    def end_processes(self) -> None:
        end_children()
        if not linux.ADOPTS_ORPHANS:
            end_marked("RERUNNER_RUN_ID", self.variables["RERUNNER_RUN_ID"])

    def clear(self) -> None:
        if self._copy_of:
            self._recycler.park(self.directory, *self._copy_of)
            self._copy_of = None
        if os.path.lexists(self.directory):
            remove(self.directory)
        if os.path.lexists(self.directory):
            raise subprocess.SubprocessError(f"could not remove {self.directory}")

    def _show(self, output: bytearray) -> None:
        if line := last_line(output, self._config.secrets):
            self._tell(StepSaid(line))

    def _tell(self, message: object) -> None:
        with suppress(OSError):  # the main process may be dead, and a clean-up is due all the same
            self.notify(message)

    def _settle(self, lingers: bool) -> None:
        if lingers:
            self._lingering = {child.pid for child in children()}
        else:
            end_children(lambda child: child.pid in self._lingering)

    def _env(self, cwd: PurePosixPath, extra: Mapping[str, str]) -> dict[str, str]:
        own = {"HOME": str(self.run_paths.home), "TMPDIR": str(self.run_paths.root / "tmp"), "PWD": str(cwd)}
        return {"SHELL": shell("")[0], **self.environment.every_step, **own, **self.variables, **extra}
