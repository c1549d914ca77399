"""Corrects an agent's account of its run by what the gateway saw, which no hook or setting can alter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from rerunner.agents.observation import ENDINGS, Observation, Tokens
from rerunner.gateway.failures import Failure, cause_of
from rerunner.gateway.prices import Price, look_up
from rerunner.gateway.usage import Usage

# A silence is a stall if it lasts this long, or this share of a shorter time limit.
_STALL_S, _STALL_SHARE = 60.0, 0.25
# A timeout is still the agent's if the provider cost it no more than this share of the limit.
_TOLERATED_SHARE = 0.02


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


def judged_by_gateway(seen: Observation, usage: Usage, timeout_s: float) -> Observation:
    timed_out, failure = seen.stopped_by == "timeout", usage.failure
    if failure and _ended_the_run(failure, seen, usage):
        error = failure.message if failure.status is None else f"HTTP {failure.status}: {failure.message}"
        return replace(seen, ending=ENDINGS[failure.cause], stopped_by=None, error=error)
    if usage.stopped_by:
        return replace(seen, ending="limit", stopped_by=usage.stopped_by, error=None)
    if stall := _stall(seen, usage, timeout_s):
        return replace(seen, ending="provider", stopped_by=None, error=stall)
    if timed_out and usage.requests:
        return replace(seen, ending="limit", error=None)
    if seen.ending in ("finished", "limit") and not usage.requests:
        return replace(seen, ending="crashed", error="the agent never called the model")
    return seen


def judged_without_gateway(seen: Observation) -> Observation:
    """For a built-in agent that connects directly, where nothing tells a stall from a model at work."""
    if seen.stopped_by == "timeout" and (seen.kept_waiting or seen.ending == "crashed"):
        error = "the time ran out, and the agent had been waiting for the provider"
        return replace(seen, ending="provider", stopped_by=None, error=error)
    if seen.ending == "crashed" and (cause := cause_of(None, seen.error or "")) != "transient":
        return replace(seen, ending=ENDINGS[cause])
    return seen


def _ended_the_run(failure: Failure, seen: Observation, usage: Usage) -> bool:
    went_on = bool(usage.stopped_by) or seen.ending in ("finished", "limit")
    # An agent may well carry on after a side request has failed, or after an overflow.
    if usage.failed_on_the_side:
        was_waiting = seen.stopped_by == "timeout" and failure.cause == "transient"
        return not went_on or not usage.answered or was_waiting
    return failure.cause != "overflow" or not went_on or not usage.turns


def _stall(seen: Observation, usage: Usage, timeout_s: float) -> str | None:
    """How the provider's slowness ended the run, if it did."""
    delays, stall_s = usage.delays, min(_STALL_S, _STALL_SHARE * timeout_s)
    if seen.stopped_by != "timeout":
        silent_s = max(delays.waiting_s, default=0)
        gave_up = seen.ending == "crashed" and silent_s >= stall_s
        return f"the agent gave up after the provider was silent for {silent_s:.0f} s" if gave_up else None
    if usage.requests and not usage.answered:
        return "the time ran out before the provider had answered a request"
    if (lost_s := delays.lost_s(stall_s)) > _TOLERATED_SHARE * timeout_s:
        return f"the time ran out after {lost_s:.0f} s of it went to the provider's stalls and retries"
    return None
