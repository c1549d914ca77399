"""Merges the items of a file that can load in several ways."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from rerunner.context.model import ContextItem

_SOONEST_FIRST = ("start", "touch", "use", "never")


def unique_files(files: Iterable[ContextItem]) -> list[ContextItem]:
    """Keeps one item for each file: the one that loads earliest, with all its triggers."""
    best: dict[str, ContextItem] = {}
    for item in files:
        known = best.setdefault(item.path, item)
        if known is item and len(item.triggers) < 2:
            continue
        if _SOONEST_FIRST.index(item.when) < _SOONEST_FIRST.index(known.when):
            best[item.path] = item
        elif item.when == known.when == "touch":
            best[item.path] = replace(known, triggers=tuple(dict.fromkeys(known.triggers + item.triggers)))
    return list(best.values())
