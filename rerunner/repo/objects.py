"""Reads git's objects through long-lived `cat-file` processes, started on first use."""

from __future__ import annotations

import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from rerunner.repo.git import GitError, start

MAX_KEPT_OBJECT_BYTES = 256 * 1024
MAX_KEPT_BYTES = 16 * 1024 * 1024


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

    def close(self) -> None:
        """Ends the git processes."""
        while self._processes:
            _, process = self._processes.popitem()
            # Killed, because a forked worker may hold the pipe open and git would wait for its end.
            with suppress(BrokenPipeError), process:
                process.kill()

    def _ask(self, mode: str, oid: str) -> tuple[int, IO[bytes]]:
        if mode not in self._processes:
            self._processes[mode] = start(self._root, "cat-file", mode, env=reading(self.store))
        process = self._processes[mode]
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(f"{oid}\n".encode())
            process.stdin.flush()
        header = process.stdout.readline().split()
        if len(header) != 3:
            raise GitError(f"git cannot read object {oid}. Fetch it again, or run `git fsck`.")
        return int(header[2]), process.stdout
