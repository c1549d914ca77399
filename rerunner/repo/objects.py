"""Reads git's objects through long-lived `cat-file` processes, started on first use."""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from rerunner.repo.git import GitError, start

MAX_KEPT_OBJECT_BYTES = 256 * 1024
MAX_KEPT_BYTES = 16 * 1024 * 1024
# So many ids fit in any pipe, so asking never waits for git, which may be waiting for us to read.
_IDS_AT_ONCE = 60


def reading(store: Path | None) -> dict[str, str]:
    """The variables with which git finds the objects in `store`."""
    return {"GIT_OBJECT_DIRECTORY": str(store)} if store else {}


class Objects:
    """Reads a repository's objects by id, and keeps the small ones in memory."""

    def __init__(self, root: Path, store: Path | None = None) -> None:
        self._root = root
        # A scratch store, which has the repository's own as its alternate.
        self.store = store
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        # The two sides share most of their context, so each answer is wanted more than once.
        self._sizes: dict[str, int] = {}
        self._small: dict[str, bytes] = {}
        self._room = MAX_KEPT_BYTES

    def read(self, oid: str) -> bytes:
        """Returns an object's content."""
        if oid in self._small:
            return self._small[oid]
        with self._lock:
            size, stream = self._ask("--batch", oid)
            content = stream.read(size)
            stream.read(1)
        if size <= min(MAX_KEPT_OBJECT_BYTES, self._room):
            self._room -= size
            self._small[oid] = content
        return content

    def size(self, oid: str) -> int:
        """Returns an object's size without reading it, so that a huge file can be refused unread."""
        if oid not in self._sizes:
            with self._lock:
                self._sizes[oid] = self._ask("--batch-check", oid)[0]
        return self._sizes[oid]

    def read_ahead(self, oids: Iterable[str]) -> None:
        """Keeps the small ones of these objects, without a wait for git's answer to each."""
        unknown = [oid for oid in dict.fromkeys(oids) if oid not in self._sizes]
        with self._lock:
            self._sizes.update((oid, size) for oid, size, _ in self._ask_all("--batch-check", unknown))
            small = []
            for oid in unknown:
                if oid in self._sizes and self._sizes[oid] <= min(MAX_KEPT_OBJECT_BYTES, self._room):
                    self._room -= self._sizes[oid]
                    small.append(oid)
            for oid, size, stream in self._ask_all("--batch", small):
                self._small[oid] = stream.read(size + 1)[:size]

    def close(self) -> None:
        """Ends the git processes."""
        while self._processes:
            _, process = self._processes.popitem()
            # Killed, because a forked worker may hold the pipe open and git would wait for its end.
            with suppress(BrokenPipeError), process:
                process.kill()

    def _ask(self, mode: str, oid: str) -> tuple[int, IO[bytes]]:
        for _, size, stream in self._ask_all(mode, [oid]):
            return size, stream
        raise GitError(f"git cannot read object {oid}. Fetch it again, or run `git fsck`.")

    def _ask_all(self, mode: str, oids: Sequence[str]) -> Iterator[tuple[str, int, IO[bytes]]]:
        """Yields each object that git has, with its size and the stream in which any content comes next."""
        for first in range(0, len(oids), _IDS_AT_ONCE):
            if mode not in self._processes:
                self._processes[mode] = start(self._root, "cat-file", mode, env=reading(self.store))
            process, asked = self._processes[mode], oids[first : first + _IDS_AT_ONCE]
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write("".join(f"{oid}\n" for oid in asked).encode())
                process.stdin.flush()
            for oid in asked:
                if len(header := process.stdout.readline().split()) == 3:
                    yield oid, int(header[2]), process.stdout
