"""A report's folder on disk."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rerunner.common.atomic import replace_file
from rerunner.common.errors import RerunnerError
from rerunner.report.formats import render
from rerunner.report.json_format import load
from rerunner.report.record import Report

_MAX_BYTES = 256 * 2**20


def make_room(out: Path) -> None:
    """Called before anything is spent. Takes away an earlier review's runs, and no other files."""
    for folder in _earlier_runs(out):
        try:
            shutil.rmtree(folder)
        except OSError as error:
            raise _unwritable(out, error) from None


@contextmanager
def making_room(out: Path) -> Iterator[None]:
    """As `make_room`, but if no new report comes of it (a mistyped flag), the old one gets its runs back."""
    aside = out / ".earlier-runs"
    moves = {folder: aside / folder.relative_to(out) for folder in _earlier_runs(out)}
    shutil.rmtree(aside, ignore_errors=True)
    try:
        try:
            _make_ignored(aside)
            for folder, kept in moves.items():
                os.renames(folder, kept)
        except OSError as error:
            raise _unwritable(out, error) from None
        yield
    except BaseException:
        for folder, kept in moves.items():
            with suppress(OSError):
                os.renames(kept, folder)
        raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def _earlier_runs(out: Path) -> list[Path]:
    """Also makes `out`, and makes sure that it can be written."""
    try:
        if not out.exists():
            _make_ignored(out)
        tempfile.TemporaryFile(dir=out).close()
        return [transcript.parent for transcript in out.glob("runs/*/*/*/transcript.jsonl")]
    except OSError as error:
        raise _unwritable(out, error) from None


def _make_ignored(folder: Path) -> None:
    """In a checkout, a review would otherwise take its files for part of the change."""
    folder.mkdir(parents=True)
    (folder / ".gitignore").write_text("*\n")


def read(path: Path) -> Report:
    """`path` is a report.json, or the folder that holds one."""
    file = path / "report.json" if path.is_dir() else path
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise RerunnerError(
            f"cannot read {file}: {error.strerror}. Give a report that `run` wrote."
        ) from None
    if len(data) > _MAX_BYTES:
        raise RerunnerError(f"{file}: a report may be at most 256 MiB. Give a report that `run` wrote.")
    return load(data, str(file))


def save(report: Report, out: Path) -> None:
    """Write report.json, .md and .html. A reader sees the old file or the new one, never half of one."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        # JSON first: it holds the paid runs, and every other form can be made from it.
        for format_name in ("json", "md", "html"):
            replace_file(out / f"report.{format_name}", render(report, format_name).encode())
    except OSError as error:
        raise _unwritable(out, error) from None


def _unwritable(out: Path, error: OSError) -> RerunnerError:
    return RerunnerError(f"cannot write the report to {out}: {error.strerror}. Choose another --out.")
