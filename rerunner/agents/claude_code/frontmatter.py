"""Frontmatter as Claude Code's lenient reader sees it: YAML, and on failure once more with values quoted."""

from __future__ import annotations

import json
import re
from functools import cache, lru_cache
from typing import Any

from rerunner.context.globs import expand_braces, split_commas
from rerunner.context.markdown import split_frontmatter

MAX_FRONTMATTER_CHARACTERS = 64 * 1024
_FIELD = re.compile(r"^([a-zA-Z_-]+):[ \t]+(\S.*)$", re.MULTILINE)
_SPECIAL = re.compile(r"[{}\[\]*&#!|>%@`]|: ")
_BROKEN = object()


def fields(text: str) -> dict[Any, Any]:
    """Empty when there is no frontmatter, or the agent cannot read it."""
    source, _ = split_frontmatter(text)
    return _fields(source) if source and len(source) <= MAX_FRONTMATTER_CHARACTERS else {}


def scope(text: str, path: str) -> tuple[str, ...]:
    """The patterns of `paths`, as the agent matches them. Empty means always on."""
    value = fields(text).get("paths")
    entries = dict.fromkeys(
        entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, str)
    )
    written = (part for entry in entries for part in split_commas(entry))
    patterns = [pattern.removesuffix("/**") for part in written for pattern in expand_braces(part, path)]
    return () if set(patterns) <= {"**", ""} else tuple(filter(None, patterns))


@lru_cache(maxsize=1024)
def _fields(source: str) -> dict[Any, Any]:
    value = _parse(source)
    if value is _BROKEN:
        spaced = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), source)
        value = _parse(_FIELD.sub(_quoted, spaced))
    return value if isinstance(value, dict) else {}


def _quoted(field: re.Match[str]) -> str:
    key, value = field[1], field[2].rstrip()
    in_quotes = value[0] == value[-1] and value[0] in "\"'"
    is_list = value[0] == "[" and isinstance(_parse(value), list)
    if in_quotes or is_list or not _SPECIAL.search(value):
        return field[0]
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"


def _parse(source: str) -> Any:
    import yaml

    try:
        return yaml.load(source, _yaml_reader())
    # A value under an explicit tag (`!!int x`) fails with whatever its conversion raises.
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError):
        return _BROKEN


@cache
def _yaml_reader() -> Any:
    import yaml

    class Reader(yaml.SafeLoader):
        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            """Merges are not expanded: nested ones grow exponentially. Plain aliases are only shared."""

    for tag in ("timestamp", "merge", "value"):
        Reader.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    return Reader
