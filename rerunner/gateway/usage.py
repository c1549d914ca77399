"""What one run asked of the model, as the gateway saw it."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Literal

from rerunner.common.records import record
from rerunner.gateway.delays import Delays, Stopwatch, Wait
from rerunner.gateway.failures import Failure

TokenKind = Literal["input", "output", "cache_read", "cache_write"]


@record
class Usage:
    """One run's requests, tokens, cost and last failure."""

    requests: int = 0
    answered: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    # Those that answered, in the order of their first answer.
    models: tuple[str, ...] = ()
    # The last failure that no answer made good. A request that the agent or `close` cut short did not fail.
    failure: Failure | None = None
    # That failure was only of a side request, such as one for a title.
    failed_on_the_side: bool = False
    # Answers to the agent's own turns, without its side requests.
    turns: int = 0
    # None once a model with no known price has been used.
    cost_usd: float | None = 0.0
    # The limit that the gateway held the agent to: "turns" or "budget".
    stopped_by: str | None = None
    delays: Delays = field(default=Delays(), compare=False)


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
        # By conversation, so that an answer to the agent does not hide that its subagent got none.
        self._turn_failures: dict[int, Failure] = {}
        self._side_failure: Failure | None = None
        self._stopwatch = Stopwatch()

    def asked(self) -> None:
        """Counts a request."""
        with self._lock:
            self._requests += 1

    def waits(self, wait: Wait) -> None:
        """Starts timing a request."""
        with self._lock:
            self._stopwatch.start(wait)

    def heard(self, wait: Wait) -> None:
        """Notes that the provider sent something for a request."""
        with self._lock:
            self._stopwatch.heard(wait)

    def waited(self, wait: Wait) -> None:
        """Stops timing a request."""
        with self._lock:
            self._stopwatch.stop(wait)

    def progressed(self, tokens: Mapping[TokenKind, int], model: str | None, asked_for: str) -> None:
        """Adds newly reported tokens, and their cost."""
        with self._lock:
            self._tokens.update(tokens)
            if model:
                self._models[model] = None
            if self._cost_usd is not None and any(tokens.values()):
                # An alias has no price, but the model that answered for it may.
                costs = (self._pricing(name, tokens) for name in (asked_for, *list(self._models)[-1:]))
                cost = next((cost for cost in costs if cost is not None), None)
                self._cost_usd = None if cost is None else self._cost_usd + cost

    def stopped(self, limit: str) -> None:
        """Notes the limit that ended the run. The first one stays."""
        with self._lock:
            self._stopped_by = self._stopped_by or limit

    def answered(self, wait: Wait, is_turn: bool, conversation: int) -> None:
        """Counts a complete answer, and forgets the failures that it makes good."""
        with self._lock:
            self._turns += is_turn
            self._answered += 1
            self._stopwatch.answered(wait, conversation)
            self._stopwatch.stop(wait)
            self._side_failure = None
            if is_turn:
                # An agent gets past a refusal by rewriting its conversation, as when it compacts.
                self._turn_failures = {
                    other: failure
                    for other, failure in self._turn_failures.items()
                    if other != conversation and failure.cause in ("transient", "account")
                }

    def failed(self, failure: Failure, wait: Wait, is_turn: bool = True, conversation: int = 0) -> None:
        """Notes a failed request."""
        with self._lock:
            self._stopwatch.stop(wait)
            if failure.cause == "transient":
                self._stopwatch.failed(wait, conversation)
            if is_turn:
                self._turn_failures.pop(conversation, None)
                self._turn_failures[conversation] = failure
            else:
                self._side_failure = failure

    def _failure(self) -> Failure | None:
        """Picks the failure to report, as a rule the newest.

        An overflow is the agent's own doing only if the provider did not also let it down.
        """
        turns = list(reversed(self._turn_failures.values()))
        side = [self._side_failure] if self._side_failure else []
        others = [each for each in turns if each.cause != "overflow"]
        # The side request may be the one that would have compacted the conversation.
        others += [each for each in side if each.cause in ("transient", "account")]
        return next(iter(others + turns + side), None)

    def usage(self) -> Usage:
        """Returns the totals so far."""
        with self._lock:
            return Usage(
                requests=self._requests,
                answered=self._answered,
                input=self._tokens["input"],
                output=self._tokens["output"],
                cache_read=self._tokens["cache_read"],
                cache_write=self._tokens["cache_write"],
                models=tuple(self._models),
                failure=self._failure(),
                failed_on_the_side=bool(self._side_failure and not self._turn_failures),
                turns=self._turns,
                cost_usd=self._cost_usd,
                stopped_by=self._stopped_by,
                delays=self._stopwatch.delays(),
            )
