"""Where a report goes when no `--out` is given, and which report was the last."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.common.files import user_cache
from rerunner.repo.repository import Repository


def default_out(repo: Path) -> Path:
    """Outside the checkout, which a review leaves as it was."""
    return user_cache("reports", _name(repo))


def remember(out: Path, repo: Path | None) -> None:
    """For `view`. The reports of `demo` and `merge` belong to no repository."""
    link = _link(repo)
    # A convenience, which a cache that cannot be written may do without.
    with suppress(OSError):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(out)


def last_report(repo: Path) -> Path | None:
    links = [_link(None)]
    with suppress(RerunnerError):
        links.append(_link(repo))
    alive = [link for link in links if (link / "report.json").exists()]
    return max(alive, key=lambda link: link.lstat().st_mtime_ns).readlink() if alive else None


def _link(repo: Path | None) -> Path:
    return user_cache("last-report", _name(repo) if repo else "other")


def _name(repo: Path) -> str:
    root = Repository.open(repo).root
    return f"{root.name}-{hashlib.sha256(bytes(root)).hexdigest()[:8]}"
