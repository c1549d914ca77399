"""Reads parsed JSON, TOML or YAML safely, where any value may be of any type."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

Table = dict[str, Any]


def json_lines(text: str) -> Iterator[Table]:
    """Parses each line that is a JSON object, and skips the others."""
    for line in text.split("\n"):
        if line.startswith("{") and (event := json_object(line)):
            yield event


def json_object(text: str | bytes) -> Table | None:
    """Parses a JSON object. None for anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def of_type(events: Iterable[Table], kind: str) -> list[Table]:
    """Picks the events whose `type` is `kind`."""
    return [event for event in events if event.get("type") == kind]


def last_of_type(events: Iterable[Table], kind: str) -> Table:
    """Returns the last event whose `type` is `kind`, or an empty table."""
    return next(reversed(of_type(events, kind)), {})


def at(value: object, *keys: str) -> Any:
    """Returns the value that `keys` lead to through nested tables, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_dict(value: object, *keys: str) -> Table:
    """Returns the table that `keys` lead to, or an empty one."""
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def as_text(value: object, *keys: str) -> str:
    """Returns the string that `keys` lead to, or an empty one."""
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def as_dicts(value: object) -> list[Table]:
    """Returns the tables of a list, and none for any other value."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_texts(value: object) -> list[str]:
    """Returns the strings of a list, or a lone string as a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def as_amount(value: object) -> float | None:
    """Returns a finite number of zero or more, or None for any other value."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    # NaN fails the comparison too.
    return value if 0 <= value < 2**53 else None


def as_count(value: object) -> int | None:
    """Like `as_amount`, rounded down to a whole number."""
    amount = as_amount(value)
    return None if amount is None else int(amount)


def total(tables: Iterable[object], *keys: str) -> int:
    """Sums the count that `keys` lead to in each table."""
    return sum(as_count(at(table, *keys)) or 0 for table in tables)


def distinct(texts: Iterable[str | None]) -> tuple[str, ...]:
    """Drops repeated and empty strings, and keeps the order."""
    return tuple(dict.fromkeys(filter(None, texts)))


def merged(weak: Table, strong: Table) -> Table:
    """Merges two tables at every depth. Any other value of `strong` replaces that of `weak`."""
    both = (key for key in strong if isinstance(weak.get(key), dict) and isinstance(strong[key], dict))
    return weak | strong | {key: merged(weak[key], strong[key]) for key in both}


def strings(document: object) -> Iterator[str]:
    """Every string value in a JSON document, in order."""
    stack = [document]
    while stack:
        value = stack.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            stack.extend(reversed(value.values()))
        elif isinstance(value, list):
            stack.extend(reversed(value))
