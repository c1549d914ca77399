"""Corrects an agent's account of its run by what the gateway saw, which no hook or setting can alter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from rerunner.agents.observation import Observation, Tokens, ending_for_status
from rerunner.gateway.prices import Price, look_up
from rerunner.gateway.usage import Usage


def metered(seen: Observation, usage: Usage, counts_itself: bool, prices: Mapping[str, Price]) -> Observation:
    """An agent that keeps its own limits is believed on turns and cost, unless the suite sets the price."""
    own_cost = (
        counts_itself and seen.cost_usd is not None and not any(look_up(m, prices) for m in usage.models)
    )
    return replace(
        seen,
        tokens=Tokens(usage.input, usage.output, usage.cache_read, usage.cache_write),
        models=(seen.models if counts_itself else None) or usage.models,
        turns=seen.turns if counts_itself else usage.turns,
        cost_usd=seen.cost_usd if own_cost else usage.cost_usd,
    )


def judged_by_gateway(seen: Observation, usage: Usage) -> Observation:
    timed_out = seen.stopped_by == "timeout"
    if usage.stopped_by:
        return replace(seen, ending="limit", stopped_by=usage.stopped_by, error=None)
    if usage.failure and (timed_out or seen.ending != "limit"):
        ending = ending_for_status(usage.failure.status, usage.failure.message)
        # An agent may well finish after a side request has failed.
        if seen.ending != "finished" or not usage.turns:
            return replace(seen, ending=ending, stopped_by=None, error=seen.error or usage.failure.message)
    if timed_out and usage.requests and not usage.models:
        return replace(seen, ending="provider", stopped_by=None, error="the provider never answered")
    if timed_out and usage.models:
        return replace(seen, ending="limit", error=None)
    if seen.ending in ("finished", "limit") and not usage.requests:
        return replace(seen, ending="crashed", error="the agent never called the model")
    return seen
