"""What one run asked of the model, as the gateway saw it."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Mapping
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
    # Answers to the agent's own turns, without its side requests.
    turns: int = 0
    # None once a model with no known price has been used.
    cost_usd: float | None = 0.0
    # The limit that the gateway held the agent to: "turns" or "budget".
    stopped_by: str | None = None


# What these tokens of this model cost, if that is known.
Pricing = Callable[[str, Mapping[TokenKind, int]], float | None]


class Meter:
    """A session's running totals, shared by the threads of its requests."""

    def __init__(self, pricing: Pricing = lambda model, tokens: None) -> None:
        self._pricing = pricing
        self._turns = 0
        self._cost_usd: float | None = 0.0
        self._stopped_by: str | None = None
        self._lock = threading.Lock()
        self._requests = 0
        self._answered = 0
        self._tokens: Counter[TokenKind] = Counter()
        self._models: dict[str, None] = {}
        self._failure: Failure | None = None

    def asked(self) -> None:
        with self._lock:
            self._requests += 1

    def progressed(self, tokens: Mapping[TokenKind, int], model: str | None, asked_for: str) -> None:
        with self._lock:
            self._tokens.update(tokens)
            if model:
                self._models[model] = None
                self._failure = None
            if self._cost_usd is not None and any(tokens.values()):
                # An alias has no price, but the model that answered for it may.
                costs = (self._pricing(name, tokens) for name in (asked_for, *list(self._models)[-1:]))
                cost = next((cost for cost in costs if cost is not None), None)
                self._cost_usd = None if cost is None else self._cost_usd + cost

    def stopped(self, limit: str) -> None:
        with self._lock:
            self._stopped_by = self._stopped_by or limit

    def answered(self, is_turn: bool) -> None:
        with self._lock:
            self._turns += is_turn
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
                turns=self._turns,
                cost_usd=self._cost_usd,
                stopped_by=self._stopped_by,
            )
