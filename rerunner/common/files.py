"""File helpers: where shipped and cached files are, bounded reads, removal and atomic writes."""

from __future__ import annotations

import errno
import io
import os
import shutil
import subprocess
from pathlib import Path
from typing import BinaryIO

_PACKAGE = Path(__file__).resolve().parents[1]


def resource(*parts: str) -> Path:
    """Returns the path of a shipped file.

    `templates/` and `examples/` sit in the package in a wheel, and beside it in a checkout.
    """
    shipped = _PACKAGE / "_data"
    return (shipped if shipped.is_dir() else _PACKAGE.parent).joinpath(*parts)


def user_cache(*parts: str) -> Path:
    """Returns a path in Rerunner's folder of the user's cache directory."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (cache if cache.is_absolute() else Path(os.path.expanduser("~/.cache"))).joinpath(
        "rerunner", *parts
    )


def read_at_most(stream: BinaryIO, limit: int) -> bytes:
    """Reads up to `limit` bytes. `stream.read(limit)` would reserve that much memory for any file."""
    data = io.BytesIO()
    while chunk := stream.read(min(limit - data.tell(), 2**18)):
        data.write(chunk)
    return data.getvalue()


def read_limited(file: Path, limit: int) -> bytes:
    """Reads a file, pipe or device. Past `limit` bytes it raises an OSError that states the limit."""
    with file.open("rb") as stream:
        is_too_large = os.fstat(stream.fileno()).st_size > limit
        data = b"" if is_too_large else read_at_most(stream, limit + 1)
    if is_too_large or len(data) > limit:
        raise OSError(errno.EFBIG, f"it may be at most {limit / 2**20:g} MiB", str(file))
    return data


def remove(directory: Path) -> None:
    """Deletes a folder, even with read-only folders in it, which Go's module cache and some agents leave."""
    script = 'rm -rf -- "$0" || { chmod -R u+rwx "$0"; rm -rf -- "$0"; }'
    subprocess.run(
        ["/bin/sh", "-c", script, directory], capture_output=True, start_new_session=True, check=False
    )


def replace_file(file: Path, data: bytes) -> None:
    """Writes a file atomically.

    Ctrl-C or a full disk leaves the old file as it was. Its mode stays; a symlink is not followed.
    """
    import tempfile

    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".rerunner-") as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(data)
        if file.exists() and not file.is_symlink():
            shutil.copymode(file, draft)
        draft.replace(file)
