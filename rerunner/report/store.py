"""Saves and reads a report's folder on disk, and locks it while a review writes there."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.common.files import read_limited, replace_file, user_cache
from rerunner.report.record import Report
from rerunner.report.render.formats import render
from rerunner.report.render.json_format import load


def page_of(path: Path) -> Path:
    """The path of a report's HTML page. One that is missing or stale is rendered again, into the cache."""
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


_MAX_BYTES = 256 * 2**20


class FolderInUse(RerunnerError):
    """Another review is writing to the folder."""


@contextmanager
def replacing_output(out: Path) -> Iterator[None]:
    """Holds `out` for one review, with an earlier review's runs taken away and no other file touched.

    Entered before anything is spent. If no new report comes of it (a mistyped flag, a signal), the old
    one gets its runs back.
    """
    aside = out / ".earlier-runs"
    with _locked(out):
        # Left by a review that was killed.
        _put_back(aside, out)
        earlier = _report_id(out)
        try:
            try:
                _make_ignored(aside)
                for folder in _runs_in(out):
                    os.renames(folder, aside / folder.relative_to(out))
            except OSError as error:
                raise _unwritable(out, error) from None
            yield
        except BaseException:
            if _report_id(out) == earlier:
                _put_back(aside, out)
            raise
        finally:
            shutil.rmtree(aside, ignore_errors=True)


def make_room(out: Path) -> None:
    """Clears an earlier review's runs from `out` without keeping the lock, as before starting a container."""
    with replacing_output(out):
        pass


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Also makes `out`, and makes sure that it can be written. The lock ends with our process."""
    try:
        if not out.exists():
            _make_ignored(out)
        tempfile.TemporaryFile(dir=out).close()
        descriptor = os.open(out, os.O_RDONLY)
    except OSError as error:
        raise _unwritable(out, error) from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FolderInUse(
                f"another review is writing to {out}. Wait for it, or choose another --out."
            ) from None
        except OSError:
            pass  # some network file systems have no locks
        yield
    finally:
        os.close(descriptor)


def _put_back(aside: Path, out: Path) -> None:
    """A run that has been made since keeps its place."""
    if not aside.is_symlink():
        for folder in _runs_in(aside):
            with suppress(OSError):
                os.renames(folder, out / folder.relative_to(aside))
    shutil.rmtree(aside, ignore_errors=True)


def _runs_in(folder: Path) -> list[Path]:
    return [transcript.parent for transcript in folder.glob("runs/*/*/*/transcript.jsonl")]


def _report_id(out: Path) -> tuple[int, int] | None:
    try:
        facts = (out / "report.json").stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_mtime_ns


def _make_ignored(folder: Path) -> None:
    """In a checkout, a review would otherwise take its files for part of the change."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")


def read(path: Path) -> Report:
    """`path` is a report.json, or the folder that holds one."""
    file = path / "report.json" if path.is_dir() else path
    try:
        data = read_limited(file, _MAX_BYTES)
    except OSError as error:
        raise RerunnerError(
            f"cannot read {file}: {error.strerror}. Give a report that `run` wrote."
        ) from None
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
