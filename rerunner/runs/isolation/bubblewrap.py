"""Isolates each step of a run in its own mount and PID namespaces, at one fixed path."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath

from rerunner.agents.interface import RunPaths
from rerunner.common.processes import Command
from rerunner.common.records import record
from rerunner.runs.isolation.sandbox import Sandbox, SandboxDir, Unavailable, Visibility
from rerunner.runs.isolation.toolchains import SYSTEM_DIRECTORIES

_ROOT = PurePosixPath("/sandbox")
# The network stays shared: the gateway and the suite's services are on loopback.
_NAMESPACES = ("--unshare-pid", "--unshare-ipc", "--new-session", "--cap-drop", "ALL")
# Root without capabilities cannot make a user namespace, which an agent's own sandbox needs. Others can.
_AS_NOBODY = ("--unshare-user", "--uid", "65534", "--gid", "65534")


@record
class Bubblewrap:
    """The sandbox that wraps each command in `bwrap`."""

    executable: str
    mounts: tuple[str, ...]
    user: tuple[str, ...] = ()
    name = "bubblewrap"

    def guard(self, scratch: Path) -> AbstractContextManager[None]:
        return nullcontext()

    def run_paths(self, directory: Path) -> RunPaths:
        return RunPaths(_ROOT)

    def hand_over(self, sandbox_dir: SandboxDir) -> None:
        pass

    def command(
        self, sandbox_dir: SandboxDir, argv: Sequence[str], cwd: PurePosixPath, lingers: bool
    ) -> Command:
        words = (
            *(self.executable, *_NAMESPACES, *self.user, *(() if lingers else ("--die-with-parent",))),
            *("--proc", "/proc", "--dev", "/dev", "--bind", str(sandbox_dir.directory / "tmp"), "/tmp"),
            *(
                *self.mounts,
                "--bind",
                str(sandbox_dir.directory),
                str(_ROOT),
                "--chdir",
                str(cwd),
                "--",
                *argv,
            ),
        )
        return Command(words, Path("/"))


def create(view: Visibility, scratch: Path) -> Sandbox:
    """Makes the sandbox. Raises Unavailable if `bwrap` is not installed."""
    executable = shutil.which("bwrap")
    if not executable:
        raise Unavailable("bwrap is not installed (the package is called bubblewrap)")
    user = _AS_NOBODY if view.nests and os.geteuid() == 0 else ()
    return Bubblewrap(executable, tuple(_mounts(view, scratch)), user)


def _mounts(view: Visibility, scratch: Path) -> Iterator[str]:
    """Yields the `bwrap` arguments that show the system and the toolchains, and hide private folders."""
    shown = [*(path for path in SYSTEM_DIRECTORIES if path.exists()), *view.visible]
    covered = [path for path in (*view.hidden, scratch) if any(top in path.parents for top in shown)]
    # Outermost first, so that a checkout under /opt is covered and a venv in that checkout shows again.
    for path in sorted({*shown, *covered}, key=lambda path: (len(path.parts), path)):
        if path in covered:
            yield from ("--tmpfs", str(path))
        elif path in SYSTEM_DIRECTORIES and path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        else:
            yield from ("--ro-bind", str(path), str(path))
