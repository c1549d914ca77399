"""YAML as agents parse it: version 1.2, so `yes` is a word, and with unknown tags ignored.

Values are built from PyYAML's events. An alias is only shared, never copied, so it cannot blow up.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

MAX_DEPTH = 100
# The agent passes these through, where PyYAML would refuse them or end the line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_TAB_AFTER_DASH = re.compile(r"(?m)^( *-)\t+")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_TAG = re.compile(r"!?\w|!$")


class BrokenYaml(Exception):
    """The text is not valid YAML at `line`."""

    def __init__(self, line: int) -> None:
        # From 0.
        self.line = line


@lru_cache(maxsize=4096)
def parse(source: str, like_libyaml: bool = False) -> Any:
    """Parses the first document of `source`, or raises BrokenYaml. Callers share the value: change none.

    With `like_libyaml`, a quoted text or a list may go on without indent, and no key may be repeated.
    """
    import yaml

    source = _TAB_AFTER_DASH.sub(r"\1 ", _CONTROLS.sub(" ", source))
    try:
        events = yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        documents = _ValueBuilder(source, events, like_libyaml).values(depth=0, indented=False)
    except yaml.MarkedYAMLError as error:
        # What was left open says more than the end of the text, where that came to light.
        left_open = "block" not in (error.context or "block")
        mark = error.context_mark if left_open else error.problem_mark
        raise BrokenYaml(mark.line if mark else 0) from None
    except (yaml.YAMLError, UnicodeError):
        raise BrokenYaml(0) from None
    return documents[0] if documents else None


class _ValueBuilder:
    """Builds Python values from PyYAML's events."""

    def __init__(self, source: str, events: Iterator[Any], like_libyaml: bool) -> None:
        self._lines, self._events, self._like_libyaml = source.split("\n"), events, like_libyaml
        self._anchors: dict[str, Any] = {}

    def values(self, depth: int, indented: bool) -> list[Any]:
        """Reads the values to the end of the current collection. `indented`: it is a flow one in a block."""
        found = []
        for event in self._events:
            kind = type(event).__name__
            if kind in ("SequenceEndEvent", "MappingEndEvent"):
                break
            if kind.startswith(("Stream", "Document")):
                continue
            mark, tag = event.start_mark, None if self._like_libyaml else getattr(event, "tag", None)
            if depth > MAX_DEPTH or (indented and mark.column == 0) or (tag and not _TAG.match(tag)):
                raise BrokenYaml(mark.line)
            if kind == "AliasEvent":
                if event.anchor not in self._anchors:
                    raise BrokenYaml(mark.line)
                found.append(self._anchors[event.anchor])
                continue
            if kind == "ScalarEvent":
                value = self._scalar(event)
            else:
                needs_indent = event.flow_style and mark.column > 0 and not self._like_libyaml
                inner = self.values(depth + 1, indented or needs_indent)
                if self._like_libyaml and kind == "MappingStartEvent" and _repeats_a_key(inner):
                    raise BrokenYaml(mark.line)
                value = inner if kind == "SequenceStartEvent" else _mapping(inner)
            self._anchors[event.anchor] = value
            found.append(value)
        return found

    def _scalar(self, event: Any) -> Any:
        if event.style in ("'", '"') and not self._like_libyaml:
            following = self._lines[event.start_mark.line + 1 : event.end_mark.line + 1]
            if any(line[:1].strip() for line in following):
                raise BrokenYaml(event.start_mark.line)
        if event.style:
            return event.value
        return float(event.value) if _NUMBER.fullmatch(event.value) else _WORDS.get(event.value, event.value)


def _repeats_a_key(flat: list[Any]) -> bool:
    keys = [key for key in flat[::2] if isinstance(key, str)]
    return len(set(keys)) < len(keys)


def _mapping(flat: list[Any]) -> dict[str, Any]:
    pairs = {key: value for key, value in zip(flat[::2], flat[1::2], strict=True) if isinstance(key, str)}
    merged = pairs.pop("<<", None)
    return {**merged, **pairs} if isinstance(merged, dict) else pairs
