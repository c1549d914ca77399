"""Restores a used workspace to its template, for reuse. Copying and deleting a big tree is slow.

A file is kept only if its inode and change time are as they were before the run. No program can
alter a file and leave both alone.
"""

from __future__ import annotations

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from rerunner.common.files import remove
from rerunner.common.records import record

FileSignatures = dict[str, tuple[int, ...]]
# One for each side.
_MOST_SPARES = 2


@record
class _Spare:
    directory: Path
    # As it was before the run, and the part of that which the run left alone.
    manifest: FileSignatures
    intact: FileSignatures


class Recycler:
    """Keeps one worker's used workspaces, and restores them for later runs."""

    def __init__(self) -> None:
        self._by_template: dict[Path, _Spare] = {}

    def park(self, directory: Path, template: Path, before: FileSignatures) -> None:
        """Moves `directory` beside its template, out of every run's reach.

        What the run wrote is deleted now, or a run that filled the disk would fail the next ones.
        """
        parked = template.with_name(f"spare-{directory.name}")
        if os.path.lexists(parked):  # left by a worker that died
            remove(parked)
        with suppress(OSError, RecursionError):
            if not directory.is_symlink():
                intact = manifest(directory, only=before)
                self._by_template[template] = _Spare(directory.rename(parked), before, intact)
        while len(self._by_template) > _MOST_SPARES:
            remove(self._by_template.pop(next(iter(self._by_template))).directory)

    def renew(self, directory: Path, template: Path) -> bool:
        """Makes `directory` equal to `template` from a spare. False if none can be repaired."""
        spare = self._by_template.pop(template, None)
        if spare is None:
            return False
        try:
            _repair(spare, template)
            spare.directory.rename(directory)
        except OSError:
            remove(spare.directory)
            return False
        return True


def manifest(directory: Path, only: FileSignatures | None = None) -> FileSignatures:
    """Each entry's signature, parents first. With `only`, what differs from that is deleted on the way."""
    found: FileSignatures = {}
    pending = [""]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(f"{directory}/{folder}")):
            name, facts = folder + entry.name, entry.stat(follow_symlinks=False)
            is_folder = stat.S_ISDIR(facts.st_mode)
            signature = (
                facts.st_ino,
                facts.st_mode,
                *(() if is_folder else (facts.st_ctime_ns, facts.st_mtime_ns)),
            )
            if only is not None and only.get(name) != signature:
                (shutil.rmtree if is_folder else os.unlink)(entry.path)
                continue
            found[name] = signature
            if is_folder:
                pending.append(f"{name}/")
    return found


def _repair(spare: _Spare, template: Path) -> None:
    for name, signature in spare.manifest.items():
        if name in spare.intact or not os.path.lexists(template / name):
            continue
        if stat.S_ISDIR(signature[1]):
            (spare.directory / name).mkdir()
            shutil.copymode(template / name, spare.directory / name)
        else:
            shutil.copy2(template / name, spare.directory / name, follow_symlinks=False)
