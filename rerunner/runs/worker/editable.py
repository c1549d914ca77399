"""Editable Python installs outside the workspace, which would import code that the agent never touched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_SITE_PACKAGES = "lib/python*/site-packages"


def import_roots(search_path: str, checkouts: Sequence[Path]) -> tuple[str, ...]:
    """The folders of a checkout that the Pythons on `search_path` import from, relative to its root."""
    prefixes = {Path(entry).parent for entry in search_path.split(":") if entry.endswith("/bin")}
    roots = {
        str(root.relative_to(checkout))
        for prefix in prefixes
        for site in prefix.glob(_SITE_PACKAGES)
        for root in _pointed_at(site)
        for checkout in checkouts
        if root.is_relative_to(checkout) and not root.is_relative_to(site)
    }
    return tuple(sorted(roots))


def _pointed_at(site: Path) -> Iterator[Path]:
    for file in (*site.glob("*.pth"), *site.glob("__editable__*finder.py")):
        try:
            text = file.read_text(errors="replace")
        except OSError:
            continue
        if file.suffix == ".pth":
            yield from (Path(line.strip()).resolve() for line in text.splitlines() if line.startswith("/"))
        elif mapping := re.search(r"^MAPPING\b.*", text, re.MULTILINE):
            yield from (Path(package).resolve().parent for package in re.findall(r": '(/[^']*)'", mapping[0]))
