"""Runs git commands in a clean environment.

It starts git directly: `check` is timed against compiled linters, and GitPython's import alone would cost a
fifth of that budget.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from rerunner.common.errors import RerunnerError

# A hook or a CI job may export GIT_DIR, GIT_INDEX_FILE and the like; they would aim git elsewhere.
_KEPT = ("GIT_CONFIG_", "GIT_SSL_", "GIT_SSH", "GIT_EXEC_PATH", "GIT_CEILING_DIRECTORIES")
_FIXED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
# Reading a repository must run none of its programs.
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")


class GitError(RerunnerError):
    """git refused. The message is git's own."""


def start(directory: Path, *args: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
    """Starts git with all three streams piped."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)}
    try:
        return subprocess.Popen(
            ["git", "-C", str(directory), *_OPTIONS, *args],
            env={**inherited, **_FIXED, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Ctrl-C is ours to handle: the report of an interrupted review still reads the trees.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise RerunnerError("git is not installed. Install it and put it on PATH.") from None


def git(directory: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """Runs git and returns its output, or raises GitError."""
    with start(directory, *args, env=env) as process:
        try:
            out, err = process.communicate(stdin)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        command = next(word for word in args if word != "-c" and "=" not in word)
        raise GitError(f"git {command}: {err.decode(errors='replace').strip()}")
    return out


def git_text(directory: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    """Like `git`, with the output decoded as file names are, and no final line end."""
    return os.fsdecode(git(directory, *args, stdin=stdin, env=env)).rstrip("\n")
