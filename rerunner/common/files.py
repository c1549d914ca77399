"""File helpers: where shipped and cached files are, removing a folder, and writing a file atomically."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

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
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".rerunner-") as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(data)
        if file.exists() and not file.is_symlink():
            shutil.copymode(file, draft)
        draft.replace(file)
