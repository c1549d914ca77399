"""Stores runs between reviews, and grades them again on load. A damaged entry or disk is a miss.

<head key>/head/<n>/entry.json          head's runs, each beside its evidence, transcript and diff
<base key>/<head key>/<n>/entry.json    base's runs, by the head that they were made beside
<head key>/<note>/entry.json            other results, such as the check's trial or a root cause
"""

from __future__ import annotations

import json
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from rerunner.common.files import replace_file
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.grading.diffs import read_diff
from rerunner.grading.evidence import (
    EVIDENCE_FILE,
    RecordedCall,
    RunEvidence,
    ShellCheckResult,
    read_evidence,
)
from rerunner.runs import ports
from rerunner.runs.grading import graded
from rerunner.runs.records import Run, SideName
from rerunner.suite.expectations import Entry
from rerunner.suite.records import Task

T = TypeVar("T")
SCHEMA_VERSION = 1
# An alias such as "sonnet" comes to mean another model, and nothing tells us when.
MAX_AGE_S = 7 * 24 * 3600
_ENTRY = "entry.json"
_RUN_FILES = ("transcript.jsonl", "stderr.txt", "agent.diff", "check.txt", EVIDENCE_FILE)
# Durations are rounded, and an entry is written a moment after its run ends.
_CLOCK_SLACK_S = 0.05


@record
class _Entry(Generic[T]):
    value: T
    made_at: float
    # Whether its review made one run at a time. None in the entries of releases that did not say.
    alone: bool | None


@record
class RunCache:
    """The cache as one comparison sees it. With no `root`, it holds nothing and keeps nothing."""

    root: Path | None
    base_key: str = ""
    head_key: str = ""
    # This review makes one run at a time, as one does whose runs got in each other's way.
    alone: bool = field(default=False, kw_only=True)
    # The task to grade loaded runs by. With none, they keep the outcome that they were stored with.
    task: Task | None = field(default=None, kw_only=True)
    suite_entries: tuple[Entry, ...] = field(default=(), kw_only=True)
    # Gives the evidence in a run's folder the judgments that this review grades a rubric by.
    judged: Callable[[RunEvidence, Path], RunEvidence] | None = field(default=None, kw_only=True)

    def own(self, side: SideName) -> dict[int, Run]:
        """The runs that an earlier review of the same comparison made, by their number."""
        entries = _runs(self._series(side), side) if self.root else ()
        return {run.number: run for run in self._usable(entries) if run}

    def earlier_base(self) -> list[Run]:
        """Base's runs from beside other heads: the newest series first, and each in its order."""
        if not self.root:
            return []
        folders = [path for path in self.root.glob(f"{self.base_key}/*") if path.name != self.head_key]
        found: list[Run] = []
        for path in sorted(folders, key=_modified, reverse=True):
            if self.task and len(found) >= max(self.task.runs, self.task.max_runs or 0):
                break
            # Whole or not at all: without its failures, a series would flatter base.
            if all(series := self._usable(_runs(path, "base"))):
                found += [replace(run, other_head=True) for run in series if run]
        return found

    def keep(self, run: Run, out: Path) -> None:
        """Stores a run. Its folder is put in place whole, so it never holds parts of two reviews' runs."""
        if not (self.root and run.counted) or run.refused:
            return
        series = self._series(run.side)
        with suppress(OSError):
            series.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=series, prefix=".draft-") as scratch:
                draft, folder = Path(scratch, "new"), series / str(run.number)
                if not run.files or _copy_files(out / run.files, draft):
                    _write(draft, _as_stored(run), self.alone)
                    with suppress(FileNotFoundError):
                        folder.rename(Path(scratch, "old"))
                    draft.rename(folder)

    def note(self, name: str, kind: type[T], rests_on_failures: bool = False) -> T | None:
        entry = _read(self.root / self.head_key / name, kind) if self.root else None
        if not entry or (rests_on_failures and self.alone and entry.alone is False):
            return None
        return entry.value

    def keep_note(self, name: str, value: object) -> None:
        if self.root:
            with suppress(OSError):
                _write(self.root / self.head_key / name, value, self.alone)

    def _usable(self, series: Iterable[_Entry[Run]]) -> list[Run | None]:
        """Each entry's run with today's grades, or None for a miss."""
        regraded = [self._regraded(entry) for entry in series]
        # A part of a record can show a match and never its absence. To keep only the old runs whose grades
        # are known would pick them by their results.
        too_little = any(is_old and _has_unknown_grade(entry.value) for entry, is_old in regraded)
        return [
            entry.value if not (is_old and too_little) and self._trusts(entry) else None
            for entry, is_old in regraded
        ]

    def _regraded(self, entry: _Entry[Run]) -> tuple[_Entry[Run], bool]:
        """The entry with today's grades, and whether it was stored without evidence."""
        if not self.task:
            return entry, False
        run = entry.value
        evidence = (read_evidence(Path(run.files)) if run.files else None) or _rebuilt_evidence(run)
        if self.judged and run.files:
            evidence = self.judged(evidence, Path(run.files))
        run = graded(run, evidence, self.task, self.suite_entries)
        return replace(entry, value=run), evidence.source == "old-cache"

    def _trusts(self, entry: _Entry[Run]) -> bool:
        """False for a failure that may have come of a port, a file or a database that another run used."""
        run = entry.value
        if not run.failed_check:
            return True
        if ports.taken_for(run, Path()):
            return False
        return not self.alone or (self._seems_alone(entry) if entry.alone is None else entry.alone)

    def _seems_alone(self, entry: _Entry[Run]) -> bool:
        """Whether no other run in the cache was under way at the same time."""
        start, end = _span(entry)
        return all(
            span == (start, end) or min(end, span[1]) - max(start, span[0]) < _CLOCK_SLACK_S
            for span in self._spans
        )

    @cached_property
    def _spans(self) -> list[tuple[float, float]]:
        assert self.root
        entries = (_read(file.parent, Run) for file in self.root.glob(f"*/*/*/{_ENTRY}"))
        return [_span(entry) for entry in entries if entry]

    def _series(self, side: SideName) -> Path:
        assert self.root
        return (
            self.root / self.head_key / "head"
            if side == "head"
            else self.root / self.base_key / self.head_key
        )


def open_cache(root: Path | None) -> Path | None:
    """Creates the cache's folder and deletes expired entries. None if it cannot be used."""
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


def copy_cached_files(run: Run, out: Path, folder: str) -> Run:
    """A cached run with its files copied beside the report, unless another review has since replaced them."""
    if run.files and _copy_files(Path(run.files), out / folder):
        entry = _read(Path(run.files), Run)
        if entry and _as_stored(entry.value) == _as_stored(
            replace(run, files=entry.value.files, outcome=entry.value.outcome)
        ):
            return replace(run, files=folder)
        shutil.rmtree(out / folder, ignore_errors=True)
    return replace(run, files=None)


def _as_stored(run: Run) -> Run:
    """The run without what each review works out for itself."""
    return replace(
        run, cached=False, grades=(), suite_grades=(), behaviour=None, age_s=None, other_head=False
    )


def _has_unknown_grade(run: Run) -> bool:
    return run.outcome != "errored" and any(each.passed is None for each in (*run.grades, *run.suite_grades))


def _rebuilt_evidence(run: Run) -> RunEvidence:
    """The evidence of a run that has no evidence file, from its entry, its diff and its check's output."""

    def kept(name: str) -> str | None:
        with suppress(OSError):
            return Path(run.files, name).read_bytes().decode(errors="replace") if run.files else None
        return None

    diff, was_checked = kept("agent.diff"), run.outcome != "errored"
    edits = None if diff is None else read_diff(diff)
    calls = tuple(RecordedCall(call.name, call.argument, "", None) for call in run.calls or ())
    exit_code = 0 if run.outcome == "passed" else run.check_exit_code
    return RunEvidence(
        ending=("limit" if run.stopped_by else "finished") if was_checked else None,
        stopped_by=run.stopped_by,
        check=ShellCheckResult(exit_code, last_lines(kept("check.txt") or "", 20)) if was_checked else None,
        calls=None if run.calls is None else calls,
        tools=run.tools,
        denials=run.denials,
        loaded=run.loaded,
        reads=run.opened,
        edits=edits.paths if edits else None,
        added=edits.added if edits else None,
        # An entry has the first calls only, cut short, and from a stream that may leave out subagents.
        cut=(
            "arguments",
            "calls",
            "denials",
            "tools",
            *(("added", "edits") if edits and not edits.has_all_lines else ()),
        ),
        source="old-cache",
    )


def _runs(series: Path, side: SideName) -> Iterator[_Entry[Run]]:
    numbered = [path for path in series.glob("*") if path.name.isascii() and path.name.isdecimal()]
    for folder in sorted(numbered, key=lambda path: int(path.name)):
        entry = _read(folder, Run)
        if entry and (run := entry.value).counted and (run.side, run.number) == (side, int(folder.name)):
            age_s = round(max(0.0, time.time() - entry.made_at), 1)
            yield replace(entry, value=replace(run, cached=True, files=str(folder), age_s=age_s))


def _span(entry: _Entry[Run]) -> tuple[float, float]:
    return entry.made_at - (entry.value.duration_s or 0), entry.made_at


def _read(folder: Path, kind: type[T]) -> _Entry[T] | None:
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError):
        entry = json.loads((folder / _ENTRY).read_bytes())
        age_s = time.time() - min(entry["made_at"], _modified(folder / _ENTRY))
        if entry["schema_version"] == SCHEMA_VERSION and age_s < MAX_AGE_S:
            return _Entry(msgspec.convert(entry["value"], kind), entry["made_at"], entry.get("alone"))
    return None


def _write(folder: Path, value: object, alone: bool) -> None:
    entry = {
        "schema_version": SCHEMA_VERSION,
        "made_at": time.time(),
        "alone": alone,
        "value": msgspec.to_builtins(value),
    }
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
