"""A temporary folder for a proof. Run as a program, it is the helper that cleans one up after a kill."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rerunner.common.files import remove
from rerunner.common.processes import end_marked

# Set to the folder's path in whatever is started for it.
MARK = "RERUNNER_REPRO_DIR"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Makes a temporary folder.

    On exit, it kills the processes started for it and deletes it; a helper process does so even if we are
    killed.
    """
    folder = Path(tempfile.mkdtemp(prefix="rerunner-repro-")).resolve()
    try:
        sweeper = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r done || exec "$@"', "sh", sys.executable, "-m", __name__, folder],
            # Not the user's folder, whose modules would be imported in place of ours.
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except BaseException:
        folder.rmdir()
        raise
    with sweeper:
        try:
            yield folder
        finally:
            _clean_up(folder)
            sweeper.communicate(b"done\n")


def _clean_up(folder: Path) -> None:
    end_marked(MARK, str(folder))
    remove(folder)


# The helper process of `scratch_folder`.
if __name__ == "__main__":
    _clean_up(Path(sys.argv[1]))
