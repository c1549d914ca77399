"""Ends connections that other threads are blocked on."""

from __future__ import annotations

import socket
import threading
from contextlib import suppress
from weakref import WeakSet


class Sockets:
    """A set of connections that can all be shut down at once. One that is added later is shut on arrival."""

    def __init__(self) -> None:
        self.were_cut = threading.Event()
        self._lock = threading.Lock()
        self._open: WeakSet[socket.socket] = WeakSet()

    def add(self, connection: socket.socket) -> None:
        with self._lock:
            self._open.add(connection)
        if self.were_cut.is_set():
            self.cut()

    def discard(self, connection: socket.socket) -> None:
        with self._lock:
            self._open.discard(connection)

    def cut(self) -> None:
        """Shuts down every connection, which wakes the threads that are blocked on them."""
        self.were_cut.set()
        with self._lock:
            for connection in self._open:
                # Below any TLS layer, whose state belongs to the thread that is reading.
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)
