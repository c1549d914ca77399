"""The files that a rule's `globs` or a skill's `paths` name."""

from __future__ import annotations

import re

from rerunner.agents.limits import limit_patterns
from rerunner.common.values import as_texts, distinct
from rerunner.context.globs import expand_braces, split_commas

# Patterns are written unquoted, which is not YAML. So a comment or a list's marks may still be in the text.
_COMMENT = re.compile(r" #.*")
_LIST_MARK = re.compile(r"(?:^| )- ")


def patterns(value: object, path: str) -> tuple[str, ...]:
    """`value` is a list or a comma-separated string in the file at `path`."""
    found: list[str] = []
    for entry in _entries(value) if isinstance(value, str) else dict.fromkeys(as_texts(value)):
        for part in split_commas(entry):
            found += expand_braces(part.strip("\"'").removeprefix("./").lstrip("/"), path)
            limit_patterns(path, found)
    return distinct(found)


def _entries(value: str) -> list[str]:
    entries = [_COMMENT.sub("", entry) for entry in _LIST_MARK.split(value)]
    return [entry[1:-1] if entry.startswith("[") and entry.endswith("]") else entry for entry in entries]
