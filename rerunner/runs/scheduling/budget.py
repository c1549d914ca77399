"""Holds a review to `max_total_usd` while runs are under way, by setting each run's budget aside first."""

from __future__ import annotations

from collections.abc import Sequence

from rerunner.runs.plan import Order


class Budget:
    def __init__(self, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        # With attempts that were cut short. None until a cost is known.
        self.spent_usd: float | None = None
        self.set_aside: set[Order] = set()
        self._dearest_usd = 0.0

    def admit(self, order: Order, waiting: Sequence[Order]) -> bool:
        """Sets money aside for `order` and its twin on the other side, so that a stop leaves them even."""
        if self.cap_usd is None or order in self.set_aside:
            return True
        twins = {other for other in waiting if _pair(other) == _pair(order)}
        # An agent learns that it is over its budget only after the answer that took it there.
        at_stake = sum(
            max(each.arm.task.max_budget_usd, self._dearest_usd) for each in self.set_aside | twins
        )
        if (self.spent_usd or 0) + at_stake > self.cap_usd + 1e-9:
            return False
        self.set_aside |= twins
        return True

    def refusal(self, order: Order) -> str:
        """Why `order` was not admitted."""
        words = f"More runs could pass `max_total_usd` (${self.cap_usd:.2f})."
        pair = 2 * order.arm.task.max_budget_usd
        if pair > (self.cap_usd or 0):
            return f"{words} A run on each side may cost ${pair:.2f}: raise it, or lower `max_budget_usd`."
        return words

    def settle(self, order: Order, cost_usd: float | None) -> None:
        self.set_aside.discard(order)
        if cost_usd is not None:
            self.spent_usd = (self.spent_usd or 0) + cost_usd
            self._dearest_usd = max(self._dearest_usd, cost_usd)


def _pair(order: Order) -> tuple[str, str, int]:
    return order.arm.task.id, order.arm.agent.name, order.number
