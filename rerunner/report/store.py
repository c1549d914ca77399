"""Writes a report's files."""

from __future__ import annotations

import os
from pathlib import Path

from rerunner.errors import RerunnerError
from rerunner.report.formats import render
from rerunner.report.record import Report


def save(report: Report, out: Path) -> None:
    """Write report.json and report.md. A reader sees the old file or the new one, never half of one."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        # JSON first: it holds the paid runs, and every other form can be made from it.
        for format_name in ("json", "md"):
            _replace(out / f"report.{format_name}", render(report, format_name))
    except OSError as error:
        raise RerunnerError(
            f"cannot write the report to {out}: {error.strerror}. Choose another --out."
        ) from None


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
