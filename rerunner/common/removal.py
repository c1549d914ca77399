"""Removes a folder. Apart from `processes`, whose psutil a checks-only job does not install."""

import subprocess
from pathlib import Path


def remove(directory: Path) -> None:
    """Also removes read-only folders, which Go's module cache and some agents leave."""
    script = 'rm -rf -- "$0" || { chmod -R u+rwx "$0"; rm -rf -- "$0"; }'
    subprocess.run(
        ["/bin/sh", "-c", script, directory], capture_output=True, start_new_session=True, check=False
    )
