"""A folder that goes, with every process started for it, however we end.

A shell stands by to clear up if we cannot: a thread gets no signal, and nobody gets SIGKILL.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rerunner.common.processes import end_marked
from rerunner.common.removal import remove

# Set to the folder's path in whatever is started for it.
MARK = "RERUNNER_REPRO_DIR"


@contextmanager
def scratch_folder() -> Iterator[Path]:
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
            _sweep(folder)
            sweeper.communicate(b"done\n")


def _sweep(folder: Path) -> None:
    end_marked(MARK, str(folder))
    remove(folder)


if __name__ == "__main__":
    _sweep(Path(sys.argv[1]))
