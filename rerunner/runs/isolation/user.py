"""Isolates each run as its own unprivileged user. Rerunner must be root."""

from __future__ import annotations

import os
import pwd
import secrets
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from rerunner.agents.interface import RunPaths
from rerunner.common.processes import Command
from rerunner.common.records import record
from rerunner.runs.isolation import linux
from rerunner.runs.isolation.sandbox import Sandbox, SandboxDir, Unavailable, Visibility

# Within the 65,536 ids of a rootless container.
_FIRST_ID, _IDS = 20_000, 40_000


@record
class OwnUser:
    """The sandbox that gives each run a user id of its own."""

    view: Visibility
    offset: int
    taken: frozenset[int]
    # False in a plain container, where even root may not mount.
    can_mount: bool
    name = "user"

    @contextmanager
    def guard(self, scratch: Path) -> Iterator[None]:
        """Without mounts, the one way to hide a directory is to close it to others for a while."""
        with ExitStack() as restore:
            for path in () if self.can_mount else self.view.hidden:
                mode = stat.S_IMODE(path.stat().st_mode)
                if mode & stat.S_IRWXO and not any(path in p.parents for p in (scratch, *self._tools)):
                    path.chmod(mode & ~stat.S_IRWXO)
                    restore.callback(path.chmod, mode)
            yield

    @property
    def _tools(self) -> list[Path]:
        """Toolchains that keep their directory open: the home that holds them, but never a checkout."""
        return [
            path for path in self.view.visible if not any((top / ".git").exists() for top in path.parents)
        ]

    def run_paths(self, directory: Path) -> RunPaths:
        return RunPaths(PurePosixPath(directory))

    def hand_over(self, sandbox_dir: SandboxDir) -> None:
        user = self._user(sandbox_dir)
        subprocess.run(
            ["chown", "-hR", f"{user}:{user}", sandbox_dir.directory], check=True, capture_output=True
        )

    def command(
        self, sandbox_dir: SandboxDir, argv: Sequence[str], cwd: PurePosixPath, lingers: bool
    ) -> Command:
        return Command(tuple(argv), Path("/"), partial(self._enter, sandbox_dir, cwd))

    def _user(self, sandbox_dir: SandboxDir) -> int:
        """Picks the run's user id, which no account has."""
        user = _FIRST_ID + (self.offset + sandbox_dir.serial) % _IDS
        while user in self.taken:
            user = _FIRST_ID + (user + _IDS // 2 + 1) % _IDS
        return user

    def _enter(self, sandbox_dir: SandboxDir, cwd: PurePosixPath) -> None:
        """Hides the private directories and becomes the run's user. Runs in the child, before `exec`."""
        if self.can_mount:
            wanted = (*self.view.visible, sandbox_dir.directory)
            closed = filter(None, map(_closed_parent, wanted))
            linux.cover({*self.view.hidden, *closed}, wanted)
        linux.forbid_new_privileges()
        user = self._user(sandbox_dir)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
        os.chdir(cwd)


def create(view: Visibility, scratch: Path) -> Sandbox:
    """Makes the sandbox. Raises Unavailable unless Rerunner is root on Linux."""
    if sys.platform != "linux" or os.geteuid() != 0:
        raise Unavailable("it needs Rerunner to run as root on Linux")
    can_mount = linux.can_mount()
    if not can_mount and (closed := _closed_parent(scratch / "run")):
        raise Unavailable(f"other users cannot enter {closed}; set TMPDIR to a directory that they can")
    taken = frozenset(entry.pw_uid for entry in pwd.getpwall())
    return OwnUser(view, secrets.randbelow(_IDS), taken, can_mount)


def _closed_parent(path: Path) -> Path | None:
    """The outermost directory above `path` that other users cannot pass through."""
    return next((top for top in reversed(path.parents) if not top.stat().st_mode & stat.S_IXOTH), None)
