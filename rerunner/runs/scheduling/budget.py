"""Keeps what a review spends, on its runs and its judge, within `max_total_usd`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rerunner.runs.plan import PendingRun


class Budget:
    """What has been spent, and what is set aside for the work under way."""

    def __init__(self, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        # With attempts that were cut short. None until a cost is known.
        self.spent_usd: float | None = None
        self.set_aside: set[PendingRun] = set()
        # The most that the runs which await the judge can add.
        self.owed_to_judge_usd = 0.0
        self._costliest_usd = 0.0

    def admit(self, pending: PendingRun, waiting: Sequence[PendingRun]) -> bool:
        """Sets money aside for a run and its twin on the other side, so that a stop leaves the sides even."""
        if self.cap_usd is None or pending in self.set_aside:
            return True
        twins = {other for other in waiting if _pair(other) == _pair(pending)}
        if not self._allows(self._at_stake(self.set_aside | twins) + self.owed_to_judge_usd):
            return False
        self.set_aside |= twins
        return True

    def refusal(self, pending: PendingRun) -> str:
        """Says why a run was not admitted."""
        words = f"More runs could pass `max_total_usd` (${self.cap_usd:.2f})."
        pair = 2 * pending.arm.task.max_budget_usd
        if pair > (self.cap_usd or 0):
            return f"{words} A run on each side may cost ${pair:.2f}: raise it, or lower `max_budget_usd`."
        return words

    def settle(self, pending: PendingRun, cost_usd: float | None) -> None:
        """Replaces the money set aside for a run with what it cost."""
        self.set_aside.discard(pending)
        if cost_usd is not None:
            self.spent_usd = (self.spent_usd or 0) + cost_usd
            self._costliest_usd = max(self._costliest_usd, cost_usd)

    def has_room(self, judging_usd: float, beside_runs: bool) -> bool:
        """Whether the judge may spend this much, alone or beside the runs that have money set aside."""
        return self._allows(judging_usd + (self._at_stake(self.set_aside) if beside_runs else 0))

    def pay_judge(self, owed_usd: float, cost_usd: float) -> None:
        """Replaces the money that was owed for judging a run with what it cost."""
        self.owed_to_judge_usd -= owed_usd
        if cost_usd:
            self.spent_usd = (self.spent_usd or 0) + cost_usd

    def _at_stake(self, runs: Iterable[PendingRun]) -> float:
        # An agent learns that it is over its budget only after the answer that took it there.
        return sum(max(each.arm.task.max_budget_usd, self._costliest_usd) for each in runs)

    def _allows(self, more_usd: float) -> bool:
        return self.cap_usd is None or (self.spent_usd or 0) + more_usd <= self.cap_usd + 1e-9


def _pair(pending: PendingRun) -> tuple[str, str, int]:
    """Returns the key that a run shares with its twin on the other side."""
    return pending.arm.task.id, pending.arm.agent.name, pending.number
