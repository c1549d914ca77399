"""What a run is likely to cost before any has been made. `init` and the dry run both use it."""

from __future__ import annotations

from collections.abc import Mapping

from rerunner import agents
from rerunner.context.model import Context, estimate_tokens
from rerunner.gateway.prices import Price, price_of
from rerunner.gateway.usage import TokenKind

# Assumptions, not measurements: a run's length, what each turn adds to the conversation, and what it writes.
ASSUMED_TURNS = 12
_ADDED_PER_TURN = 2_000
_WRITTEN_PER_TURN = 350
# Likewise: the judge reads a run's diff, commands and answer, and gives a short reason.
JUDGMENT: dict[TokenKind, int] = {"input": 6_000, "output": 300}


def start_tokens(context: Context, prompt: str = "") -> int:
    """The size of a run's first request: the agent's own prompt and tools, the context and the task."""
    loaded = sum(item.start_tokens for item in context.items)
    return agents.find(context.agent).prompt_tokens + loaded + estimate_tokens(prompt)


def likely_run_usd(
    model: str | None, start: int, prices: Mapping[str, Price], turns: int, max_budget_usd: float
) -> float | None:
    """Prices a run whose every turn reads the one before from the provider's cache. None: no known price."""
    if not (price := price_of(model, prices) if model else None):
        return None
    requests = [start + turn * _ADDED_PER_TURN for turn in range(turns)]
    tokens: dict[TokenKind, int] = {
        "cache_write": requests[-1],
        "cache_read": sum(requests[:-1]),
        "output": turns * _WRITTEN_PER_TURN,
    }
    return min(price.of(tokens), max_budget_usd)
