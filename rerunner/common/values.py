"""Careful readings of parsed JSON, TOML or YAML, in which any value may be of any type."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

Table = dict[str, Any]


def json_lines(text: str) -> Iterator[Table]:
    """Each line that is a JSON object. Other lines are passed over."""
    for line in text.split("\n"):
        if line.startswith("{") and (event := json_object(line)):
            yield event


def json_object(text: str | bytes) -> Table | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def of_type(events: Iterable[Table], kind: str) -> list[Table]:
    return [event for event in events if event.get("type") == kind]


def last_of_type(events: Iterable[Table], kind: str) -> Table:
    return next(reversed(of_type(events, kind)), {})


def at(value: object, *keys: str) -> Any:
    """What `keys` lead to through nested tables, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_dict(value: object, *keys: str) -> Table:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def as_text(value: object, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def as_dicts(value: object) -> list[Table]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_texts(value: object) -> list[str]:
    """The strings of a list, or a string by itself."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def as_amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    # NaN fails the comparison too.
    return value if 0 <= value < 2**53 else None


def as_count(value: object) -> int | None:
    amount = as_amount(value)
    return None if amount is None else int(amount)


def total(tables: Iterable[object], *keys: str) -> int:
    """Of the counts that `keys` lead to."""
    return sum(as_count(at(table, *keys)) or 0 for table in tables)


def distinct(texts: Iterable[str | None]) -> tuple[str, ...]:
    """In their order, without empty ones."""
    return tuple(dict.fromkeys(filter(None, texts)))


def merged(weak: Table, strong: Table) -> Table:
    """Tables merge at every depth. Any other value of `strong` replaces that of `weak`."""
    both = (key for key in strong if isinstance(weak.get(key), dict) and isinstance(strong[key], dict))
    return weak | strong | {key: merged(weak[key], strong[key]) for key in both}
