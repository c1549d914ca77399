"""The files that a rule's `globs` or a skill's `paths` name."""

from __future__ import annotations

import re

from rerunner.context.globs import expand_braces, split_commas
from rerunner.errors import RerunnerError

MAX_PATTERNS = 2000
# Patterns are written unquoted, which is not YAML. So a comment or a list's marks may still be in the text.
_COMMENT = re.compile(r" #.*")
_LIST_MARK = re.compile(r"(?:^| )- ")


def patterns(value: object, path: str) -> tuple[str, ...]:
    """`value` is a list or a comma-separated string in the file at `path`."""
    found: list[str] = []
    for entry in value if isinstance(value, list) else _entries(value):
        for part in split_commas(entry) if isinstance(entry, str) else ():
            found += expand_braces(part.strip("\"'").removeprefix("./").lstrip("/"), path)
            if len(found) > MAX_PATTERNS:
                raise RerunnerError(f"{path}: it has over {MAX_PATTERNS:,} patterns. Use `*` instead.")
    return tuple(dict.fromkeys(filter(None, found)))


def _entries(value: object) -> list[str]:
    entries = [_COMMENT.sub("", entry) for entry in _LIST_MARK.split(value)] if isinstance(value, str) else []
    return [entry[1:-1] if entry.startswith("[") and entry.endswith("]") else entry for entry in entries]
