"""What tokens cost, for agents that do not say. The figures are in prices.toml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from rerunner.common.records import record

if TYPE_CHECKING:
    from rerunner.gateway.usage import TokenKind

# Never a mere prefix: a "-pro" or "-mini" model costs many times more, or less, than its namesake.
_SNAPSHOT = re.compile(r"(?:[-@](?:\d{8}|\d{4}-\d\d-\d\d|\d{3}|latest))$")


@record
class Price:
    """Dollars for a million tokens. Cached input that has no price of its own costs as input."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None

    def of(self, tokens: Mapping[TokenKind, int]) -> float:
        """Returns what these tokens cost, in dollars."""
        rates = {kind: getattr(self, kind) for kind in tokens}
        return (
            sum(
                count * (self.input if rates[kind] is None else rates[kind]) for kind, count in tokens.items()
            )
            / 1e6
        )


def look_up(model: str, table: Mapping[str, Price]) -> Price | None:
    """Finds a model in a price table, with or without its provider's prefix and its date."""

    def bare(name: str) -> str:
        return _SNAPSHOT.sub("", name.rpartition("/")[2])

    return table.get(model) or next(
        (price for name, price in table.items() if bare(name) == bare(model)), None
    )


def price_of(model: str, overrides: Mapping[str, Price]) -> Price | None:
    """Returns a model's price: the user's, or else ours. None if it is not known."""
    return look_up(model, overrides) or look_up(model, _shipped())


@cache
def _shipped() -> dict[str, Price]:
    import tomli

    tables = tomli.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {model: Price(**figures) for model, figures in tables.items()}
