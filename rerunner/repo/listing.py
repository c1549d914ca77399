"""Git's list of files, each with its mode and object id."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, ItemsView, Iterator, Mapping
from functools import cached_property
from itertools import filterfalse
from typing import Any, NamedTuple

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Entry(NamedTuple):
    """A file's git mode and object id."""

    mode: str
    # None when the content is on disk only: untracked, or edited since git last saw it.
    oid: str | None


class Listing(Mapping[str, Entry]):
    """What `ls-tree -r -z` or `ls-files --stage -z` printed, with any changes, in order of path.

    A row is parsed when it is first asked for: a check reads a few hundred of a big repository's.
    """

    def __init__(self, output: bytes = b"") -> None:
        # With this one word replaced, each row's path begins in the same column.
        text = os.fsdecode(b"\0" + output).replace(f"\0{SUBMODULE} commit ", f"\0{SUBMODULE} blob ")
        column = text.find("\t")
        self._rows: dict[str, str | Entry] = {row[column:]: row for row in text.split("\0")[1:-1]}
        self._listed_links = [
            path
            for start in (f"\0{SYMLINK} ", f"\0{SUBMODULE} ")
            if start in text
            for path in re.findall(f"{start}[^\t]*\t([^\0]*)", text)
        ]
        self._changed: frozenset[str] = frozenset()
        # Shared by the listings that are changes to one output.
        self._origin = object()

    def __getitem__(self, path: str) -> Entry:
        row = self._rows[path]
        if isinstance(row, str):
            mode, second, third = row.partition("\t")[0].split(" ")
            row = self._rows[path] = Entry(mode, third if second == "blob" else second)
        return row

    def get(self, path: str, default: Any = None) -> Any:
        return self[path] if path in self._rows else default

    def __contains__(self, path: object) -> bool:
        return path in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._sorted)

    def __len__(self) -> int:
        return len(self._rows)

    def items(self) -> ItemsView[str, Entry]:
        return self._parsed.items()

    @cached_property
    def _parsed(self) -> dict[str, Entry]:
        return {path: self[path] for path in self}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._rows)


def paths_in(entries: Mapping[str, Entry]) -> Collection[str]:
    """Returns the paths in no set order, in the form that is fastest to search."""
    return entries._rows if isinstance(entries, Listing) else entries


def links_in(entries: Mapping[str, Entry], mode: str) -> list[str]:
    """Lists the symlinks or the submodules, sorted."""
    likely = {*entries._listed_links, *entries._changed} if isinstance(entries, Listing) else entries
    return sorted(path for path in likely if path in entries and entries[path].mode == mode)


def with_changes(entries: Mapping[str, Entry], changes: Mapping[str, Entry | None]) -> Mapping[str, Entry]:
    """Returns `entries` with these changed or added, and without those given as None."""
    if not isinstance(entries, Listing):
        return {path: entry for path, entry in {**entries, **changes}.items() if entry}
    new = Listing()
    new._origin, new._listed_links = entries._origin, entries._listed_links
    new._rows, new._changed = entries._rows.copy(), entries._changed.union(changes)
    for path, entry in changes.items():
        if entry:
            new._rows[path] = entry
        else:
            new._rows.pop(path, None)
    return new


def differing(one: Mapping[str, Entry], other: Mapping[str, Entry]) -> set[str]:
    """Finds the paths whose entries differ, or that only one has."""
    likely = {*_may_differ(one, other), *_may_differ(other, one)}
    return {path for path in likely if one.get(path) != other.get(path)}


def only_in(one: Mapping[str, Entry], other: Mapping[str, Entry]) -> list[str]:
    """Lists the paths that `other` lacks, sorted."""
    lacking = filterfalse(paths_in(other).__contains__, _may_differ(one, other))
    return sorted(filter(one.__contains__, lacking))


def _may_differ(one: Mapping[str, Entry], other: Mapping[str, Entry]) -> Collection[str]:
    if isinstance(one, Listing) and isinstance(other, Listing) and one._origin is other._origin:
        return one._changed | other._changed
    return paths_in(one)
