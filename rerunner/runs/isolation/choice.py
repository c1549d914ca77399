"""Picks the isolation by trying it: being installed does not mean being allowed."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from rerunner.common.errors import NoSandbox
from rerunner.common.text import last_lines
from rerunner.runs.isolation.sandbox import Sandbox, SandboxDir, Unavailable, Visibility


def choose(kinds: Sequence[str], view: Visibility, scratch: Path) -> Sandbox:
    """Returns the first sandbox of `kinds` that works. Raises NoSandbox if none does."""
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
    """Runs an empty command in the sandbox. Raises Unavailable if that fails."""
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        sandbox_dir = SandboxDir(Path(directory), 0)
        (sandbox_dir.directory / "tmp").mkdir()
        command = sandbox.command(
            sandbox_dir, ["/bin/sh", "-c", ":"], sandbox.run_paths(sandbox_dir.directory).root, False
        )
        try:
            sandbox.hand_over(sandbox_dir)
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
