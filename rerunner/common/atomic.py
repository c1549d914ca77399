"""Writes a file whole or not at all."""

import shutil
import tempfile
from pathlib import Path


def replace_file(file: Path, data: bytes) -> None:
    """Ctrl-C or a full disk leaves the old file as it was. Its mode stays; a symlink is not followed."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".rerunner-") as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(data)
        if file.exists() and not file.is_symlink():
            shutil.copymode(file, draft)
        draft.replace(file)
