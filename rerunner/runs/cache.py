"""Runs kept between reviews. Whatever is wrong with an entry, or with the disk, is a miss.

<head key>/head/<n>/entry.json          head's runs, each beside its transcript and diff
<base key>/<head key>/<n>/entry.json    base's runs, by the head that they were made beside
<head key>/<note>/entry.json            what else need not be done again
"""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from rerunner.common.atomic import replace_file
from rerunner.runs.records import Run, SideName

T = TypeVar("T")
SCHEMA_VERSION = 1
# An alias such as "sonnet" comes to mean another model, and nothing tells us when.
MAX_AGE_S = 7 * 24 * 3600
_ENTRY = "entry.json"
_RUN_FILES = ("transcript.jsonl", "stderr.txt", "agent.diff", "check.txt")


@dataclass(frozen=True)
class Shelf:
    """The cache as one comparison sees it. With no `root`, it holds nothing and keeps nothing."""

    root: Path | None
    base_key: str = ""
    head_key: str = ""

    def own(self, side: SideName) -> dict[int, Run]:
        """By number: the runs that an earlier review of this very comparison made."""
        return {run.number: run for run in _runs(self._series(side), side)} if self.root else {}

    def earlier_base(self) -> list[Run]:
        """Base's runs from beside other heads: the newest series first, and each in its order."""
        if not self.root:
            return []
        series = [path for path in self.root.glob(f"{self.base_key}/*") if path.name != self.head_key]
        return [run for path in sorted(series, key=_modified, reverse=True) for run in _runs(path, "base")]

    def keep(self, run: Run, out: Path) -> None:
        if self.root and run.counted:
            folder = self._series(run.side) / str(run.number)
            if run.files:
                _copy_files(out / run.files, folder)
            _write(folder, run)

    def note(self, name: str, kind: type[T]) -> T | None:
        return _read(self.root / self.head_key / name, kind) if self.root else None

    def keep_note(self, name: str, value: object) -> None:
        if self.root:
            _write(self.root / self.head_key / name, value)

    def _series(self, side: SideName) -> Path:
        assert self.root
        return (
            self.root / self.head_key / "head"
            if side == "head"
            else self.root / self.base_key / self.head_key
        )


def open_cache(root: Path | None) -> Path | None:
    """The folder, rid of what has expired, or None if it cannot be used."""
    if root is None:
        return None
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for key in root.glob("[0-9a-f]" * 32):
            if all(time.time() - _modified(entry) > MAX_AGE_S for entry in (key, *key.rglob(_ENTRY))):
                shutil.rmtree(key, ignore_errors=True)
    except OSError:
        return None
    return root


def brought_out(run: Run, out: Path, folder: str) -> Run:
    """A cached run with its files copied beside the report."""
    return replace(run, files=folder if run.files and _copy_files(Path(run.files), out / folder) else None)


def _runs(series: Path, side: SideName) -> Iterator[Run]:
    numbered = [path for path in series.glob("*") if path.name.isascii() and path.name.isdecimal()]
    for folder in sorted(numbered, key=lambda path: int(path.name)):
        run = _read(folder, Run)
        if run and run.counted and (run.side, run.number) == (side, int(folder.name)):
            yield replace(run, cached=True, files=str(folder))


def _read(folder: Path, kind: type[T]) -> T | None:
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError):
        entry = json.loads((folder / _ENTRY).read_bytes())
        age_s = time.time() - min(entry["made_at"], _modified(folder / _ENTRY))
        if entry["schema_version"] == SCHEMA_VERSION and age_s < MAX_AGE_S:
            return msgspec.convert(entry["value"], kind)
    return None


def _write(folder: Path, value: object) -> None:
    entry = {"schema_version": SCHEMA_VERSION, "made_at": time.time(), "value": msgspec.to_builtins(value)}
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(folder / _ENTRY, json.dumps(entry).encode())


def _copy_files(source: Path, target: Path) -> bool:
    try:
        target.mkdir(parents=True, exist_ok=True)
        for name in _RUN_FILES:
            (target / name).unlink(missing_ok=True)
            if (source / name).is_file() and not (source / name).is_symlink():
                shutil.copyfile(source / name, target / name)
    except OSError:
        return False
    return True


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
