"""Finds the page of a saved report."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import Path

from rerunner.common.atomic import replace_file
from rerunner.common.errors import RerunnerError
from rerunner.common.resources import user_cache
from rerunner.report.formats import render
from rerunner.report.store import read


def page_of(path: Path) -> Path:
    """A page that is missing or stale is made anew, in the cache."""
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
