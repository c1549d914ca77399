"""Words the flaws of configuration that an agent accepts and ignores, and finds its misspelled keys."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from rerunner.common.masking import mask
from rerunner.common.text import near_miss
from rerunner.context.config_file import MAX_PROBLEMS, Flaw
from rerunner.context.json_document import JsonPath, dotted_name
from rerunner.context.shapes import Mismatch

_LONGEST_QUOTE = 120


def ignored(place: JsonPath, clause: str, effect: str, fix: str) -> Flaw:
    """Builds a `no-effect` warning. It reads "`clause`, so the agent `effect`"."""
    return Flaw(Mismatch(place, clause, fix), effect, certain=False, kind="no-effect")


def misspelled(place: JsonPath, clause: str, effect: str, fix: str) -> Flaw:
    """Builds the warning for a misspelled key or hook event."""
    return replace(ignored(place, clause, effect, fix), misspelled=True)


def code(text: str) -> str:
    """Quotes a value of the repository's in a message. It is masked first, as a cut key is not known."""
    shown = mask(text[: 10 * _LONGEST_QUOTE]).replace("`", "'")
    return f"`{shown}`" if len(shown) <= _LONGEST_QUOTE else f"`{shown[:_LONGEST_QUOTE]}…`"


def misspelled_keys(values: Any, known: Mapping[str, Collection[str]]) -> Iterator[Flaw]:
    """Yields each key that is a near miss of a known one.

    `known` has the keys of each table by its dotted path, in which `*` is any key or entry of a list.
    """
    for path, keys in known.items():
        for place, table in tables_at(values, path):
            for key in islice(table, MAX_PROBLEMS):
                if meant := near_miss(key, keys):
                    clause = f"{code(dotted_name((*place, key)))} is not a setting"
                    fix = f"Merge it into `{meant}`." if meant in table else f"Did you mean `{meant}`?"
                    yield misspelled((*place, key), clause, "ignores it", fix)


def tables_at(values: Any, path: str) -> list[tuple[JsonPath, dict[str, Any]]]:
    """Lists the tables at a dotted path, each with its place. A step of `*` is every key or entry."""
    found: list[tuple[JsonPath, Any]] = [((), values)]
    for step in filter(None, path.split(".")):
        found = [((*place, key), value[key]) for place, value in found for key in _steps(value, step)]
        del found[MAX_PROBLEMS:]
    return [(place, value) for place, value in found if isinstance(value, dict)]


def _steps(value: Any, step: str) -> Collection[str | int]:
    if isinstance(value, dict):
        return list(value) if step == "*" else [step] if step in value else []
    return range(len(value)) if isinstance(value, list) and step == "*" else []
