"""Settings, hooks and MCP servers as items of the context, from any agent's parsed configuration."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from rerunner.context.change import Kind
from rerunner.context.config_file import ConfigFile
from rerunner.context.files import json_text
from rerunner.context.json_document import Place, spell
from rerunner.context.model import Item, Power
from rerunner.repo.tree import Tree

# A value nested deeper is shown whole.
_MAX_KEY_DEPTH = 6
_MAX_DETAIL_CHARACTERS = 60


def config_item(
    kind: Kind, name: str, path: str, value: Any, powers: Iterable[Power] = (), problem: str | None = None
) -> Item:
    """One setting, hook or server of the file at `path`. `problem` says why it has no effect, as a clause."""
    text = json_text(value)
    return Item(
        kind=kind,
        name=name,
        path=path,
        when="never" if problem else "start",
        why=problem or f"set in {path}",
        bytes=len(text.encode(errors="replace")),
        text=text,
        powers=() if problem else tuple(powers),
    )


def dropped_item(tree: Tree, kind: Kind, file: ConfigFile) -> Item:
    why = f"the whole file is dropped: {file.dropped}"
    size = tree.size(file.path)
    return Item(kind=kind, name=file.path, path=file.path, when="never", why=why, bytes=size, text=file.text)


def setting_items(
    files: Sequence[ConfigFile],
    powers: Callable[[str, Any], Iterable[Power]],
    skip: Collection[str] = (),
    lists_add_up: bool = True,
) -> Iterator[Item]:
    """One for each dotted name, but for the top-level keys in `skip`. A later file overrides an earlier."""
    leaves = [
        (file, name, value)
        for file in files
        for name, value in _leaves({key: value for key, value in file.values.items() if key not in skip}, ())
    ]
    strongest = {name: file for file, name, _ in leaves}
    for file, name, value in leaves:
        stands = strongest[name] is file or (lists_add_up and isinstance(value, list))
        problem = None if stands else f"{strongest[name].path} overrides it"
        item = config_item("setting", name, file.path, value, powers(name, value), problem)
        shown = value if value and isinstance(value, str) else json.dumps(value)
        # A variable's value may be a secret.
        is_plain = isinstance(value, bool) or ("env." not in name and not isinstance(value, dict | list))
        yield replace(item, detail=shown) if is_plain and len(shown) <= _MAX_DETAIL_CHARACTERS else item


def mcp_powers(name: str, command: Sequence[str], url: str | None, given: Iterable[str]) -> Iterator[Power]:
    """`given` has only the names of its variables or headers: the values may be secrets."""
    if url is None:
        yield Power(f"Starts the MCP server `{name}` with", " ".join(command))
    else:
        yield Power(f"Connects to the MCP server `{name}` at", url)
    yield from (Power(f"Gives `{name}`", key) for key in given)


def command_words(entry: dict[str, Any]) -> list[str]:
    args = entry.get("args")
    words = (entry.get("command"), *(args if isinstance(args, list) else ()))
    return [word for word in words if isinstance(word, str)]


def _leaves(values: dict[str, Any], place: Place) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and len(place) + 1 < _MAX_KEY_DEPTH:
            yield from _leaves(value, (*place, key))
        else:
            yield spell((*place, key)), value
