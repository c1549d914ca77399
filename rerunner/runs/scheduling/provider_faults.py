"""Diagnoses a provider's failures: whether it is down, and whose fault a refused request is."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

from rerunner.gateway.forwarding import Forwarding
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.scheduling.attempt import Attempt

# How long requests may keep failing, and how long one may go unheard before we test the server.
PATIENCE_S = 40.0


class OutageWatch:
    """Tells a provider that is down from one that stumbles or is slow. Only an outage ends a review."""

    def __init__(self) -> None:
        self._failing_since: float | None = None
        self._failures = 0
        self._answers: WeakKeyDictionary[Attempt, int] = WeakKeyDictionary()
        self._asked_at: WeakKeyDictionary[Attempt, float] = WeakKeyDictionary()
        # By base URL: those that have responded to anything in this review, and the tests of the others.
        self._alive: set[str] = set()
        self._tests: dict[str, threading.Thread] = {}

    def note_progress(self, attempt: Attempt) -> None:
        """Notes whether an attempt has had answers since the last look."""
        if (usage := attempt.usage()) and usage.requests:
            # Finished answers only: a stream that starts and then drops is no progress.
            if usage.answered > self._answers.get(attempt, 0):
                self.worked()
            self._answers[attempt] = usage.answered
            self._asked_at.setdefault(attempt, time.monotonic())
            if usage.delays.heard and (provider := _provider(attempt)):
                self._alive.add(provider.base_url)

    def is_dead(self, attempt: Attempt) -> bool:
        """Whether its provider takes connections and responds to nothing, not even without the model."""
        self.note_progress(attempt)
        provider, now = _provider(attempt), time.monotonic()
        if not provider or attempt.observation or now - self._asked_at.get(attempt, now) <= PATIENCE_S:
            return False
        url = provider.base_url
        if url not in self._alive and url not in self._tests:
            self._tests[url] = threading.Thread(target=self._test, args=(provider,), daemon=True)
            self._tests[url].start()
        return url in self._tests and not self._tests[url].is_alive() and url not in self._alive

    def _test(self, provider: Forwarding) -> None:
        """Asks the provider for any response, and marks it alive unless it stays silent."""
        began = time.monotonic()
        # A quick failure, such as a dropped connection, is no sign that the model will not answer.
        if provider.responds(2 * PATIENCE_S) or time.monotonic() - began < PATIENCE_S:
            self._alive.add(provider.base_url)

    def worked(self) -> None:
        """Notes that the provider answered, which ends a streak of failures."""
        self._failing_since, self._failures = None, 0

    def failed(self, attempt: Attempt, others: Iterable[Attempt]) -> bool:
        """Notes a provider's failure. True once several have come, and nothing else, for long enough."""
        now = time.monotonic()
        self._failures += 1
        if self._failing_since is None:
            self._failing_since = now if self._answers.get(attempt) else self._asked_at.get(attempt, now)
        is_long = self._failures > 1 and now - self._failing_since > PATIENCE_S
        return is_long and not any(map(_is_being_answered, others))


def _provider(attempt: Attempt) -> Forwarding | None:
    """Returns where the gateway forwards an attempt's requests, if anywhere."""
    access = attempt.pending.arm.agent.access
    return access.forwarding if access else None


def _is_being_answered(attempt: Attempt) -> bool:
    """Whether the provider is sending this attempt an answer right now."""
    usage = attempt.usage()
    if not usage or usage.failure or attempt.observation or not usage.delays.heard:
        return False
    return any(silent_s < PATIENCE_S for silent_s in usage.delays.waiting_s)


class Refusals:
    """Finds out whose fault it is when the provider refuses a run's first request.

    A status cannot tell a wrong model or a spending limit from a handbook that is too long. A fresh run of
    base can. The refusal is head's own only if base is answered and head is then refused again.
    """

    def __init__(self) -> None:
        # By base: the runs that wait for its test.
        self._held: dict[Arm, list[PendingRun]] = {}
        # The base that each test under way stands for.
        self._tests: dict[Arm, Arm] = {}
        # Refused before base was answered, and not answered since.
        self._suspects: set[Arm] = set()

    def is_test(self, arm: Arm) -> bool:
        """Whether `arm` is a one-turn run that tests whether base is answered."""
        return arm in self._tests

    def refuses_base_too(self, arm: Arm) -> bool:
        """Whether this refusal is of base, and follows another."""
        return arm in self._tests or arm in self._held

    def is_at_fault(self, arm: Arm) -> bool:
        """Whether `arm` was refused before, and base has been answered since."""
        return arm in self._suspects

    def answered(self, arm: Arm) -> None:
        """Notes that the provider answered `arm`, which clears it of suspicion."""
        self._suspects.discard(arm)

    def hold(self, again: PendingRun) -> list[PendingRun]:
        """Holds a retry back. Returns the run that tests base, unless one is under way."""
        base = again.arm.base or again.arm
        self._held.setdefault(base, []).append(again)
        if base in self._tests.values():
            return []
        # One turn tells all that we need, and costs little.
        task = replace(base.task, max_turns=1, check="true")
        test = replace(base, task=task, check_files=None, folder=f"{base.folder}-after-refusal")
        self._tests[test] = base
        return [PendingRun(test, again.number)]

    def release(self, test: Arm, was_answered: bool) -> list[PendingRun]:
        """Ends a test of base, and returns the runs that waited for it."""
        held = self._held.pop(self._tests.pop(test))
        if was_answered:
            self._suspects.update(pending.arm for pending in held if pending.arm.base)
        return held


def was_answered(attempt: Attempt) -> bool:
    """Whether the model answered the agent's first request. A side request does not count."""
    if usage := attempt.usage():
        return usage.turns > 0 or (usage.answered > 0 and not usage.failure)
    seen = attempt.observation
    return bool(seen and (seen.ending == "finished" or seen.calls or (seen.tokens and seen.tokens.output)))


def was_refused_at_once(attempt: Attempt) -> bool:
    """Whether the provider rejected the attempt's first request."""
    seen = attempt.observation
    return bool(seen and seen.ending in ("rejected", "overflow") and not was_answered(attempt))
