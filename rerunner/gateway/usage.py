"""What one run asked of the model, as the gateway saw it."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

TokenKind = Literal["input", "output", "cache_read", "cache_write"]


@dataclass(frozen=True)
class Failure:
    # None: the network failed or the stream was dropped.
    status: int | None
    message: str
    retry_after: float | None = None


@dataclass(frozen=True)
class Usage:
    requests: int = 0
    answered: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    # Those that answered, in the order of their first answer.
    models: tuple[str, ...] = ()
    # How the last model request failed. One that the agent or `close` cut short did not fail.
    failure: Failure | None = None


class Meter:
    """A session's running totals, shared by the threads of its requests."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests = 0
        self._answered = 0
        self._tokens: Counter[TokenKind] = Counter()
        self._models: dict[str, None] = {}
        self._failure: Failure | None = None

    def asked(self) -> None:
        with self._lock:
            self._requests += 1

    def progressed(self, tokens: Mapping[TokenKind, int], model: str | None) -> None:
        with self._lock:
            self._tokens.update(tokens)
            if model:
                self._models[model] = None
                self._failure = None

    def answered(self) -> None:
        with self._lock:
            self._answered += 1
            self._failure = None

    def failed(self, failure: Failure) -> None:
        with self._lock:
            self._failure = failure

    def usage(self) -> Usage:
        with self._lock:
            return Usage(
                requests=self._requests,
                answered=self._answered,
                input=self._tokens["input"],
                output=self._tokens["output"],
                cache_read=self._tokens["cache_read"],
                cache_write=self._tokens["cache_write"],
                models=tuple(self._models),
                failure=self._failure,
            )
