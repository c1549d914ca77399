"""Finds out whose fault it is when the provider refuses a run's first request.

A status cannot tell a wrong model or a spending limit from a handbook that is too long. A fresh run of
base can. The refusal is head's own only if base is answered and head is then refused again.
"""

from __future__ import annotations

from dataclasses import replace

from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.scheduling.attempt import Attempt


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

    def is_everyones(self, arm: Arm) -> bool:
        """Whether this refusal is of base, and follows another."""
        return arm in self._tests or arm in self._held

    def is_its_own(self, arm: Arm) -> bool:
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
