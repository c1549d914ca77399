"""The few Linux system calls that Python does not wrap."""

from __future__ import annotations

import ctypes
import os
import stat
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_CLONE_NEWNS = 0x20000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
ADOPTS_ORPHANS = sys.platform == "linux"
_libc = ctypes.CDLL(None, use_errno=True)


def adopt_orphans() -> None:
    """Makes this process the parent of its orphaned descendants, so that no daemon slips away."""
    if ADOPTS_ORPHANS:
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def forbid_new_privileges() -> None:
    """Keeps this process and its children from gaining privileges, as through setuid."""
    _checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


def can_mount() -> bool:
    """Whether this process may have mounts of its own."""
    try:
        return subprocess.run(["true"], env={}, preexec_fn=_own_mounts, check=False).returncode == 0
    except (OSError, subprocess.SubprocessError):
        return False


def cover(covered: Collection[Path], kept: Collection[Path]) -> None:
    """For this process alone, empties each covered directory of all but the kept paths."""
    _own_mounts()
    buried = [path for path in kept if any(top in path.parents for top in covered)]
    handles = {path: os.open(path, os.O_PATH) for path in buried}
    umask = os.umask(0o022)
    for path in sorted({*covered, *buried}, key=lambda path: len(path.parts)):
        if path in covered:
            if path.is_dir():
                _mount("tmpfs", path, "tmpfs", 0, "mode=755")
            continue
        if stat.S_ISDIR(os.fstat(handles[path]).st_mode):
            path.mkdir(parents=True, exist_ok=True)
        elif not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        _mount(f"/proc/self/fd/{handles[path]}", path, "", _MS_BIND | _MS_REC)
    os.umask(umask)


def _own_mounts() -> None:
    """Moves this process into a private mount namespace."""
    _checked(_libc.unshare(_CLONE_NEWNS))
    _mount("none", Path("/"), "", _MS_REC | _MS_PRIVATE)


def _mount(source: str, target: Path, kind: str, flags: int, options: str = "") -> None:
    _checked(
        _libc.mount(
            os.fsencode(source), bytes(target), kind.encode(), ctypes.c_ulong(flags), options.encode()
        )
    )


def _checked(result: int) -> None:
    """Raises OSError if a system call failed."""
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
