"""Picks the isolation by trying it: being installed does not mean being allowed."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from rerunner.common.errors import NoSandbox
from rerunner.common.text import last_lines
from rerunner.runs.isolation.sandbox import Room, Sandbox, Unavailable, View


def choose(kinds: Sequence[str], view: View, scratch: Path) -> Sandbox:
    """The first of `kinds` that works."""
    reasons = []
    for kind in kinds:
        try:
            sandbox: Sandbox = import_module(f"rerunner.runs.isolation.{kind}").create(view, scratch)
            _try(sandbox, scratch)
        except Unavailable as reason:
            reasons.append(f"{kind} isolation does not work here: {reason}.")
        else:
            return sandbox
    raise NoSandbox(
        " ".join(reasons) + " Mend that, or choose another: --isolation, or in CI `runtime: container`."
    )


def _try(sandbox: Sandbox, scratch: Path) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        room = Room(Path(directory), 0)
        (room.directory / "tmp").mkdir()
        command = sandbox.command(room, ["/bin/sh", "-c", ":"], sandbox.places(room.directory).root, False)
        try:
            sandbox.hand_over(room)
            done = subprocess.run(
                command.argv,
                cwd=command.cwd,
                env={},
                preexec_fn=command.enter,
                capture_output=True,
                check=False,
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise Unavailable(str(error)) from None
    if done.returncode:
        raise Unavailable(last_lines(done.stderr.decode(errors="replace"), 1))
