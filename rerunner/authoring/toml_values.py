"""Values for a suite that a person will read and edit."""

from __future__ import annotations

from typing import Any

import tomlkit
from tomlkit.items import Item


def readable(value: Any) -> Item:
    """Returns a TOML item for `value`, with as few escapes as TOML allows."""
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return tomlkit.string(value, literal=True)
    item: Item = tomlkit.item(value)
    return item
