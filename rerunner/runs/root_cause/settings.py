"""Splits a configuration file by key, so that single settings can be restored. An MCP server stays whole."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any

import tomli

from rerunner.common.errors import RerunnerError
from rerunner.context import jsonc
from rerunner.context.json_document import NotJson, dotted_name

_Place = tuple[str, ...]
_Table = dict[str, Any]


class SettingsSplit:
    """Both sides of a JSON or TOML file. `names` holds the changed keys: none if a side is invalid."""

    def __init__(self, path: str, base: bytes, head: bytes, servers: Collection[str]) -> None:
        self._path, self._servers = path, servers
        old, new = self._parse(base), self._parse(head)
        self._base, self._head = old or {}, new or {}
        places = () if old is None or new is None else self._differences(old, new, ())
        self._places = {dotted_name(place): place for place in places}
        self.names = {
            key: f"MCP server {place[1]}" if self._is_server(place) else f"setting {key}"
            for key, place in self._places.items()
        }

    def restore(self, keys: Collection[str]) -> bytes:
        """Returns head's file with the settings in `keys` restored to base."""
        values = deepcopy(self._head)
        for key in sorted(keys):
            *steps, last = self._places[key]
            old, new = self._base, values
            for step in steps:
                old, new = old.get(step, {}), new.setdefault(step, {})
            if last in old:
                new[last] = old[last]
            else:
                del new[last]
        if self._path.endswith(".toml"):
            import tomlkit

            return tomlkit.dumps(values).encode()
        return f"{json.dumps(values, indent=2)}\n".encode()

    def _parse(self, data: bytes) -> _Table | None:
        """Parses one side. None if it is not a valid table."""
        try:
            text = data.decode("utf-8-sig")
            if self._path.endswith(".toml"):
                return tomli.loads(text)
            values = jsonc.parse(self._path, text.strip() or "{}", trailing_commas=True).value
        except (ValueError, RecursionError, NotJson, RerunnerError):
            return None
        return values if isinstance(values, dict) else None

    def _differences(self, old: _Table, new: _Table, above: _Place) -> Iterator[_Place]:
        """Yields the key path of each value that differs."""
        for key in {**new, **old}:
            place, before, after = (*above, key), old.get(key, {}), new.get(key, {})
            if isinstance(before, dict) and isinstance(after, dict) and not self._is_server(place):
                yield from self._differences(before, after, place)
            elif _canonical(before) != _canonical(after):
                yield place

    def _is_server(self, place: _Place) -> bool:
        return len(place) == 2 and "mcp" in place[0].lower() and place[1] in self._servers


def _canonical(value: Any) -> str:
    """Spells a value as JSON for comparing, since Python takes `true` for 1."""
    return json.dumps(value, sort_keys=True, default=str)
