"""Writes a report's files."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from rerunner.common.atomic import replace_file
from rerunner.common.errors import RerunnerError
from rerunner.common.resources import user_cache
from rerunner.report.formats import render
from rerunner.report.json_format import load
from rerunner.report.record import Report


def make_room(out: Path) -> None:
    """Called before anything is spent. Takes away an earlier review's runs, and no other files."""
    try:
        if not out.exists():
            out.mkdir(parents=True)
            # In a checkout, the next review would otherwise take these files for part of the change.
            (out / ".gitignore").write_text("*\n")
        tempfile.TemporaryFile(dir=out).close()
        for transcript in list(out.glob("runs/*/*/*/transcript.jsonl")):
            shutil.rmtree(transcript.parent)
    except OSError as error:
        raise _unwritable(out, error) from None


def read(path: Path) -> Report:
    """`path` is a report.json, or the folder that holds one."""
    file = path / "report.json" if path.is_dir() else path
    try:
        return load(file.read_bytes(), str(file))
    except OSError as error:
        raise RerunnerError(
            f"cannot read {file}: {error.strerror}. Give a report that `run` wrote."
        ) from None


def save(report: Report, out: Path) -> None:
    """Write report.json, .md and .html. A reader sees the old file or the new one, never half of one."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        # JSON first: it holds the paid runs, and every other form can be made from it.
        for format_name in ("json", "md", "html"):
            replace_file(out / f"report.{format_name}", render(report, format_name).encode())
    except OSError as error:
        raise _unwritable(out, error) from None


def page_of(path: Path) -> Path:
    """The page of a saved report. One that is missing or stale is made anew, in the cache."""
    if path.suffix == ".html" and path.is_file():
        return path
    text = render(read(path), "html")
    saved = path / "report.html" if path.is_dir() else path.with_suffix(".html")
    with suppress(OSError):
        if saved.read_bytes() == text.encode():
            return saved
    page = user_cache("pages", hashlib.sha256(bytes(path.resolve())).hexdigest()[:8], "report.html")
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        replace_file(page, text.encode())
    except OSError as error:
        advice = "Use `rerunner report --format html` to put it elsewhere."
        raise RerunnerError(f"cannot write {page}: {error.strerror}. {advice}") from None
    return page


def _unwritable(out: Path, error: OSError) -> RerunnerError:
    return RerunnerError(f"cannot write the report to {out}: {error.strerror}. Choose another --out.")
