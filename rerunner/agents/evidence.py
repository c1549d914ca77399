"""What an agent leaves behind, and careful ways to read it: all of it is the agent's to forge or break."""

from __future__ import annotations

import json
import math
import os
import posixpath
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from rerunner.agents.interface import Places
from rerunner.text import last_lines

MAX_LOG_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Evidence:
    # None when we stopped it at the time limit.
    exit_code: int | None
    stdout: str
    stderr: str
    places: Places
    cwd: str
    # Where `places.root` really is.
    directory: Path

    def logs(self, folder: PurePosixPath, pattern: str) -> Iterator[str]:
        """The text of the plain files that match, never through a link out of the run's directory."""
        for path in sorted((self.directory / folder.relative_to(self.places.root)).glob(pattern)):
            try:
                if not Path(os.path.realpath(path)).is_relative_to(self.directory):
                    continue
                with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as log:
                    if stat.S_ISREG(os.fstat(log.fileno()).st_mode):
                        yield log.read(MAX_LOG_BYTES).decode("utf-8-sig", errors="replace")
            except OSError:
                continue

    def in_workspace(self, path: object) -> str | None:
        return in_workspace(path, self.places.workspace, self.cwd)

    def exit_message(self) -> str:
        code = self.exit_code or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        said = last_lines(self.stderr[-2000:], 3) or last_lines(self.stdout[-300:], 1)
        return f"the agent {how}: {said}" if said else f"the agent {how}"


def in_workspace(path: object, workspace: PurePosixPath, cwd: str = "") -> str | None:
    """`path` from the workspace's root, or None when it is no path in there."""
    if not isinstance(path, str) or not path or "\0" in path:
        return None
    full = PurePosixPath(posixpath.normpath(workspace / cwd / path))
    return str(full.relative_to(workspace)) if workspace in full.parents else None


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """Each line that is a JSON object. Other lines are passed over."""
    for line in text.split("\n"):
        if line.startswith("{") and (event := json_object(line)):
            yield event


def json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**53:
        return None
    return value if math.isfinite(value) else None


def as_count(value: object) -> int | None:
    amount = as_amount(value)
    return None if amount is None else int(amount)
