"""Enforces turn and budget limits in the gateway, for agents that have none of their own."""

from __future__ import annotations

import sys
from dataclasses import replace

from rerunner.common.records import record
from rerunner.gateway.exchange import Exchange
from rerunner.gateway.protocols.wire import Reply
from rerunner.gateway.usage import Meter, Usage


@record
class Limits:
    """The most turns and dollars that one run may use."""

    max_turns: int
    max_budget_usd: float

    def reached(self, usage: Usage, wants_a_turn: bool) -> str | None:
        """Names the limit that is reached, "budget" or "turns", or None."""
        if usage.cost_usd is not None and usage.cost_usd >= self.max_budget_usd:
            return "budget"
        return "turns" if wants_a_turn and usage.turns >= self.max_turns else None


def backstop(max_budget_usd: float) -> Limits:
    """Returns loose limits for an agent that keeps its own.

    It cannot count what else spends with its run's token.
    """
    return budget_only(2 * max_budget_usd)


def budget_only(max_budget_usd: float) -> Limits:
    """Returns the limits for an agent that counts its own turns."""
    return Limits(sys.maxsize, max_budget_usd)


def send_limit_reply(exchange: Exchange, limit: str) -> None:
    """Ends the run because it has reached `limit`."""
    exchange.meter.stopped(limit)
    send_final_reply(exchange, f"the run's limit on {limit} is reached")


def send_final_reply(exchange: Exchange, why: str) -> None:
    """Ends the run with a free, final answer.

    An error would be retried, and a kill would lose the agent's own record.
    """
    unmetered, wire, request = replace(exchange, meter=Meter()), exchange.wire, exchange.request
    reply = Reply(f"Stopped by Rerunner: {why}.", exchange.meter.usage().requests, 0, 0)
    if request.streams:
        unmetered.stream(wire.events(request, reply), {})
    else:
        unmetered.send_json(200, wire.response(request, reply))
