"""Builds context items for the settings, hooks and MCP servers of any agent."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from rerunner.context.change import ItemKind
from rerunner.context.config_file import ConfigFile
from rerunner.context.files import json_text
from rerunner.context.json_document import JsonPath, dotted_name
from rerunner.context.model import Capability, ContextItem
from rerunner.repo.tree import Tree

# A value nested deeper is shown whole.
_MAX_KEY_DEPTH = 6
_MAX_DETAIL_CHARACTERS = 60


def config_item(
    kind: ItemKind,
    name: str,
    path: str,
    value: Any,
    capabilities: Iterable[Capability] = (),
    problem: str | None = None,
) -> ContextItem:
    """One setting, hook or server of the file at `path`. `problem` says why it has no effect, as a clause."""
    text = json_text(value)
    return ContextItem(
        kind=kind,
        name=name,
        path=path,
        when="never" if problem else "start",
        why=problem or f"set in {path}",
        bytes=len(text.encode(errors="replace")),
        text=text,
        capabilities=() if problem else tuple(capabilities),
    )


def dropped_item(tree: Tree, kind: ItemKind, file: ConfigFile) -> ContextItem:
    """Builds the item for a configuration file that the agent drops whole."""
    why = f"the whole file is dropped: {file.dropped}"
    size = tree.size(file.path)
    return ContextItem(
        kind=kind, name=file.path, path=file.path, when="never", why=why, bytes=size, text=file.text
    )


def setting_items(
    files: Sequence[ConfigFile],
    capabilities: Callable[[str, Any], Iterable[Capability]],
    skip: Collection[str] = (),
    lists_add_up: bool = True,
) -> Iterator[ContextItem]:
    """Yields an item for each dotted name outside `skip`. A later file overrides an earlier."""
    leaves = [
        (file, name, value)
        for file in files
        for name, value in _leaves({key: value for key, value in file.values.items() if key not in skip}, ())
    ]
    strongest = {name: file for file, name, _ in leaves}
    for file, name, value in leaves:
        stands = strongest[name] is file or (lists_add_up and isinstance(value, list))
        problem = None if stands else f"{strongest[name].path} overrides it"
        item = config_item("setting", name, file.path, value, capabilities(name, value), problem)
        shown = value if value and isinstance(value, str) else json.dumps(value)
        # A variable's value may be a secret.
        is_plain = isinstance(value, bool) or ("env." not in name and not isinstance(value, dict | list))
        yield replace(item, detail=shown) if is_plain and len(shown) <= _MAX_DETAIL_CHARACTERS else item


def mcp_capabilities(
    name: str, command: Sequence[str], url: str | None, given: Iterable[str]
) -> Iterator[Capability]:
    """Yields what an MCP server starts or connects to, and what it is given.

    `given` has only the names of its variables or headers: the values may be secrets.
    """
    if url is None:
        yield Capability(f"Starts the MCP server `{name}` with", " ".join(command))
    else:
        yield Capability(f"Connects to the MCP server `{name}` at", url)
    yield from (Capability(f"Gives `{name}`", key) for key in given)


def command_words(entry: dict[str, Any]) -> list[str]:
    """Returns an entry's `command` followed by its `args`."""
    args = entry.get("args")
    words = (entry.get("command"), *(args if isinstance(args, list) else ()))
    return [word for word in words if isinstance(word, str)]


def _leaves(values: dict[str, Any], place: JsonPath) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and len(place) + 1 < _MAX_KEY_DEPTH:
            yield from _leaves(value, (*place, key))
        else:
            yield dotted_name((*place, key)), value
