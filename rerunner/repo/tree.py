"""The files of one side. Paths are relative to the repository's root, which is ""."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.repo.listing import (
    EXECUTABLE,
    FILE,
    SUBMODULE,
    SYMLINK,
    Entry,
    links_in,
    only_in,
    paths_in,
    with_changes,
)
from rerunner.repo.objects import MAX_KEPT_OBJECT_BYTES, Objects

# Linux gives up at the same count.
MAX_SYMLINK_HOPS = 40


class Tree:
    """A read-only view of the files of a commit, the index or the working tree."""

    def __init__(self, root: Path, entries: Mapping[str, Entry], objects: Objects) -> None:
        self.root = root
        self.entries = entries
        self._paths = paths_in(entries)
        self._objects = objects
        # Every loader asks for much the same names and files.
        self._real_files: dict[str, str | None] = {}
        self._by_name: dict[str, list[str]] = {}
        self._from_disk: dict[str, bytes] = {}
        # If any: the only folders in which `named` looks, with all that lies below the last.
        self._sight: list[str] = []
        self._lacking: dict[Tree, list[str]] = {}
        # A tree with much the same paths, and one of the paths that only this one has.
        self._twin: tuple[Tree, Tree] | None = None

    def read(self, path: str) -> bytes:
        """Returns an entry's own content: of a symlink its target, of a submodule nothing."""
        mode, oid = self.entries[path]
        if mode == SUBMODULE:
            return b""
        if oid:
            return self._objects.read(oid)
        if path in self._from_disk:
            return self._from_disk[path]
        file = self.root / path
        try:
            content = os.fsencode(os.readlink(file)) if mode == SYMLINK else file.read_bytes()
        except OSError as error:
            raise _unreadable(path, error) from None
        if len(content) <= MAX_KEPT_OBJECT_BYTES:
            self._from_disk[path] = content
        return content

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Fetches files that will be read soon, which is faster than one by one."""
        self._objects.read_ahead(
            oid for path in paths if self.is_file(path) and (oid := self.entries[path].oid)
        )

    def seen_from(self, directory: str) -> Tree:
        """Returns the same files, of which `named` finds none in a folder beside the way to `directory`."""
        # Made now, so that all such views share them.
        _ = self._sorted, self._has_symlinks
        view = copy(self)
        view._sight, view._by_name = [*parents(directory), directory], {}
        return view

    def only(self, paths: Iterable[str]) -> Tree:
        """Returns a tree of these entries alone."""
        return Tree(self.root, {path: self.entries[path] for path in paths}, self._objects)

    def with_changes(self, changes: Mapping[str, Entry | None]) -> Tree:
        """Returns a tree with these entries, and without those given as None."""
        return Tree(self.root, with_changes(self.entries, changes), self._objects)

    def not_in(self, other: Tree) -> list[str]:
        """Lists the entries that `other` lacks."""
        if other not in self._lacking:
            self._lacking[other] = only_in(self.entries, other.entries)
        return self._lacking[other]

    def share_searches(self, twin: Tree) -> None:
        """From now on it looks names up in `twin`, and itself searches only what that lacks."""
        self._twin = twin, self.only(self.not_in(twin))

    def size(self, path: str) -> int:
        """Returns the size of an entry's own content, without reading it."""
        mode, oid = self.entries[path]
        if mode == SUBMODULE:
            return 0
        try:
            return self._objects.size(oid) if oid else (self.root / path).lstat().st_size
        except OSError as error:
            raise _unreadable(path, error) from None

    def is_file(self, path: str) -> bool:
        return (entry := self.entries.get(path)) is not None and entry.mode in (FILE, EXECUTABLE)

    def is_symlink(self, path: str) -> bool:
        return self._mode(path) == SYMLINK

    def is_dir(self, path: str) -> bool:
        at = bisect_left(self._sorted, f"{path}/")
        return not path or (at < len(self._sorted) and self._sorted[at].startswith(f"{path}/"))

    def in_submodule(self, path: str) -> bool:
        """Whether `path` is, or lies in, another repository, whose files we cannot see."""
        return any(self._mode(step) == SUBMODULE for step in (*parents(path), path))

    def under(self, directory: str) -> list[str]:
        """Every entry at any depth below `directory`, sorted. Symlinks are not followed."""
        if not directory:
            return list(self._sorted)
        # "0" is the character after "/".
        return self._between(f"{directory}/", f"{directory}0")

    def children(self, directory: str) -> list[str]:
        """The names directly in `directory`, sorted."""
        skip = len(directory) + 1 if directory else 0
        return sorted({path[skip:].partition("/")[0] for path in self.under(directory)})

    def named(self, *names: str) -> list[str]:
        """Every entry and directory with one of these names, at any depth, sorted."""
        return sorted({path for name in names for path in self._named(name)})

    def follow(self, path: str) -> tuple[str | None, tuple[str, ...]]:
        """Where `path` leads, whether or not anything is there, and the symlinks on the way.

        The place is None if the way leaves the repository or loops.
        """
        if path.startswith("/"):
            return None, ()
        if not self._has_symlinks and _is_plain(path):
            return path, ()
        place = ""
        links: list[str] = []
        ahead = path.split("/")[::-1]
        while ahead:
            name = ahead.pop()
            if name == "..":
                if not place:
                    return None, tuple(links)
                place = parent(place)
            elif name not in ("", "."):
                step = join(place, name)
                if not self.is_symlink(step):
                    place = step
                    continue
                links.append(step)
                target = os.fsdecode(self.read(step))
                if target.startswith("/") or len(links) > MAX_SYMLINK_HOPS:
                    return None, tuple(links)
                ahead += target.split("/")[::-1]
        return place, tuple(links)

    def resolve(self, path: str) -> str | None:
        """The real path of the file or directory at `path`; None if the repository has none there."""
        place, _ = self.follow(path)
        return place if place is not None and self._has(place) else None

    def resolve_file(self, path: str) -> str | None:
        """Like `resolve`, but None for anything that is not a file."""
        if not self._has_symlinks:
            if entry := self.entries.get(path):
                return None if entry.mode == SUBMODULE else path
            if _is_plain(path):
                return None
        if path not in self._real_files:
            place, _ = self.follow(path)
            self._real_files[path] = place if place and self.is_file(place) else None
        return self._real_files[path]

    def walk(self, directory: str) -> Iterator[str]:
        """Every file below `directory` as a program would name it, through symlinks. Each folder once."""
        seen: set[str] = set()
        pending = [directory]
        while pending:
            named = pending.pop()
            real = self.resolve(named)
            if real is None or real in seen:
                continue
            seen.add(real)
            for path in self.under(real):
                name = join(named, path[len(real) :].lstrip("/"))
                if self.is_symlink(path) and (target := self.resolve(path)) and self.is_dir(target):
                    pending.append(name)
                else:
                    yield name

    @cached_property
    def directories(self) -> frozenset[str]:
        """Every directory but the root."""
        holders = {path.rpartition("/")[0] for path in self._paths}
        return frozenset(holders.union(*map(parents, holders)) - {""})

    @cached_property
    def _has_symlinks(self) -> bool:
        return bool(links_in(self.entries, SYMLINK))

    @cached_property
    def _listing(self) -> str:
        """Every path in one string, which is searched many times faster than a list."""
        return "/\0/".join(("", *self._paths, ""))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._paths)

    def _in_sight(self, name: str) -> Iterator[str]:
        for path in (join(folder, name) for folder in self._sight):
            if self._has(path):
                yield path
        # A hidden folder, where agents keep their files, counts as part of the folder that holds it.
        hidden = (self._between(join(folder, "."), join(folder, "/")) for folder in self._sight[:-1])
        for path in chain(*hidden, self.under(self._sight[-1])):
            framed, end = f"/{path}/", 0
            while (start := framed.find(f"/{name}/", end)) >= 0:
                end = start + len(name) + 1
                yield framed[1:end]

    def _between(self, first: str, end: str) -> list[str]:
        return self._sorted[bisect_left(self._sorted, first) : bisect_left(self._sorted, end)]

    def _named(self, name: str) -> list[str]:
        if name not in self._by_name:
            self._by_name[name] = list(self._in_sight(name) if self._sight else self._search(name))
        return self._by_name[name]

    def _search(self, name: str) -> Iterator[str]:
        first, _, rest = name.partition("/")
        if rest:
            yield from filter(self._has, (f"{folder}/{rest}" for folder in self._named(first)))
        elif self._twin:
            yield from filter(self._has, (path for tree in self._twin for path in tree._named(name)))
        else:
            yield from filter(self._has, dict.fromkeys(self._scan(name)))

    def _scan(self, name: str) -> Iterator[str]:
        """Yields each entry of this name, and each folder once for every entry below it."""
        listing, end = self._listing, 0
        while (start := listing.find(f"/{name}/", end)) >= 0:
            end = start + len(name) + 1
            yield listing[listing.rfind("\0", 0, start) + 2 : end]

    def _has(self, path: str) -> bool:
        return path in self._paths or self.is_dir(path)

    def _mode(self, path: str) -> str | None:
        entry = self.entries.get(path)
        return entry.mode if entry else None


def join(directory: str, name: str) -> str:
    """Joins a directory, which may be the root, and a name."""
    return f"{directory}/{name}" if directory else name


def parent(path: str) -> str:
    """Returns the directory that holds `path`."""
    return path.rpartition("/")[0]


def parents(path: str) -> list[str]:
    """The directories above `path`, from the root down."""
    return ["", *accumulate(path.split("/")[:-1], join)] if path else []


def is_within(path: str, directory: str) -> bool:
    """Whether `path` is `directory` or lies below it."""
    return not directory or path == directory or path.startswith(f"{directory}/")


def _is_plain(path: str) -> bool:
    """Whether a path has no empty, `.` or `..` part."""
    framed = f"/{path}/"
    return "//" not in framed and "/./" not in framed and "/../" not in framed


def _unreadable(path: str, error: OSError) -> RerunnerError:
    return RerunnerError(
        f"{path} cannot be read ({error.strerror}). Make it readable, or have git ignore it."
    )
