"""The limits that follow from the size of the pinned model's context window."""

from __future__ import annotations

import re

from rerunner.common.records import record

# Models up to 4.6: a window of 200,000 tokens unless `[1m]` is asked for, at four characters a token.
_OLDER = re.compile(r"claude-(?:3|(?:opus|sonnet|haiku)-4(?![-.]?[7-9](?!\d)))", re.IGNORECASE)


@record
class ModelLimits:
    """How much text Claude Code sends for a given model."""

    # In characters: of a file that loads on touch, and of the list of skills and commands.
    touch_cut: int
    listing_budget: int


def limits_for(model: str | None) -> ModelLimits:
    """Returns a model's limits. An alias, an unknown name or None means a current model."""
    if not model or not _OLDER.search(model):
        return ModelLimits(150_000, 30_000)
    return ModelLimits(200_000, 40_000) if model.lower().endswith("[1m]") else ModelLimits(40_000, 8_000)
