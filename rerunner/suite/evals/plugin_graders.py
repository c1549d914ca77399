"""Turns one grader of a `claude plugin eval` case into an assertion, or into a statement of the rubric."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

from rerunner.suite.assertions import (
    Assertion,
    CallFilter,
    FileCreated,
    Pattern,
    Rule,
    TextMatches,
    ToolOrder,
    ToolUsed,
)
from rerunner.suite.evals.js_regex import BadPattern, translate
from rerunner.suite.kinds import quoted, suggestion

Fields = Mapping[str, Any]
Target = tuple[Literal["last_message", "trace", "files", "file"], str]
_COMMON_KEYS = ("type", "name", "weight", "arm")
_KEYS = {
    "regex": ("pattern", "flags", "match", "target"),
    "tool_used": ("tool", "input_match", "min", "max"),
    "tool_order": ("before", "after"),
    "file_exists": ("path", "exists"),
    "llm": ("criteria", "focus"),
}
# All that a `file_exists` glob has: braces and brackets are plain text in it.
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_SHORT_STATEMENT = 120


class NotCarried(Exception):
    """A grader or a case cannot be carried over. The message says why, as a clause."""


def read_grader(name: str, fields: Fields, body: str) -> Assertion | str:
    """`body` is the text below a grader file's frontmatter. Raises NotCarried."""
    kind = _text(fields, "type")
    if kind == "baseline":
        raise NotCarried("the judge cannot compare a run with a stored transcript")
    if kind not in _KEYS:
        raise NotCarried(f"its type {quoted(kind)} is unknown.{suggestion(kind, _KEYS)}".rstrip("."))
    if fields.get("arm") not in (None, "with-only", "both"):
        raise NotCarried("`arm` must be `with-only` or `both`")
    if kind == "llm":
        return _statement(name, _text({"criteria": body, **fields}, "criteria").strip(), fields)
    return Assertion(f"{kind}: {name}", _RULES[kind]({"pattern": body, **fields}))


def unknown_keys(fields: Fields) -> list[str]:
    return [key for key in fields if key not in (*_COMMON_KEYS, *_KEYS[fields["type"]])]


def is_with_only(fields: Fields) -> bool:
    """Whether it does not count against a run with no plugin, which could never pass it."""
    fires = fields["type"] == "tool_used" and fields["tool"] == "Skill"
    return fields.get("arm") == "with-only" or (fires and fields.get("arm") != "both")


def whole_number(fields: Fields, key: str, least: int = 0) -> int | None:
    if (value := fields.get(key)) is None:
        return None
    if not (isinstance(value, float) and value.is_integer() and value >= least):
        raise NotCarried(f"`{key}` must be a whole number from {least}")
    return int(value)


def _statement(name: str, criteria: str, fields: Fields) -> str:
    """The judge is shown the whole run, so a narrower focus is said in words."""
    target, path = _target(fields, "focus")
    leads = {"file": f"About the file `{path}`: ", "files": "About the list of files that were created: "}
    # A report shows only the start of a long statement, and a case's statements often start alike.
    label = f"[{name}] " if len(criteria) > _SHORT_STATEMENT else ""
    return label + leads.get(target, "") + criteria


def _regex(fields: Fields) -> Rule:
    flags, match = _text(fields, "flags", ""), _text(fields, "match", "contains")
    pattern, target = _pattern(fields, "pattern", flags), _target(fields, "target")
    if count := re.fullmatch(r"count:([0-9]{1,9})", match):
        return TextMatches(pattern, *target, least=int(count[1]), most=int(count[1]))
    if match not in ("contains", "not_contains"):
        raise NotCarried("`match` must be `contains`, `not_contains` or `count:N`")
    return TextMatches(pattern, *target) if match == "contains" else TextMatches(pattern, *target, 0, 0)


def _tool_used(fields: Fields) -> Rule:
    least, most = whole_number(fields, "min"), whole_number(fields, "max")
    least = 1 if least is None else least
    if most is not None and most < least:
        raise NotCarried(f"no run can pass it, as `min` is {least} and `max` is {most}")
    if not least and most is None:
        raise NotCarried("no run can fail it, as `min` is 0 and it has no `max`")
    return ToolUsed(_calls(fields), least, most)


def _tool_order(fields: Fields) -> Rule:
    before, after = (
        _calls(fields[key] if isinstance(fields.get(key), dict) else {"tool": _text(fields, key)})
        for key in ("before", "after")
    )
    return ToolOrder(before, after)


def _file_exists(fields: Fields) -> Rule:
    glob, exists = _workspace_path(fields), fields.get("exists", True)
    if not isinstance(exists, bool):
        raise NotCarried("`exists` must be true or false")
    translated = re.sub(r"\*\*/?|.", lambda part: _WILDCARDS.get(part[0]) or re.escape(part[0]), glob)
    return FileCreated(Pattern(glob, rf"(?s)\A{translated}\Z"), exists)


_RULES: dict[str, Callable[[Fields], Rule]] = {
    "regex": _regex,
    "tool_used": _tool_used,
    "tool_order": _tool_order,
    "file_exists": _file_exists,
}


def _calls(fields: Fields) -> CallFilter:
    has_match = fields.get("input_match") not in (None, "")
    return CallFilter(_text(fields, "tool"), _pattern(fields, "input_match") if has_match else None)


def _target(fields: Fields, key: str) -> Target:
    value = fields.get(key) or "last_message"
    if isinstance(value, dict) and value.get("source") == "file":
        return "file", _workspace_path(value)
    if value == "mock_calls":
        raise NotCarried("it reads the calls to mocked MCP servers")
    for word in ("last_message", "trace", "files"):
        if value == word:
            return word, ""
    raise NotCarried(f"`{key}` must be `last_message`, `trace`, `files` or `{{source: file, path: …}}`")


def _workspace_path(fields: Fields) -> str:
    path = posixpath.normpath(_text(fields, "path"))
    if path.split("/")[0] in ("", ".", "..") or len(path) > 1024 or not path.isprintable():
        raise NotCarried(f"{quoted(path)} is no path inside the workspace")
    return path


def _pattern(fields: Fields, key: str, flags: str = "") -> Pattern:
    try:
        return translate(_text(fields, key), flags)
    except BadPattern as error:
        raise NotCarried(f"`{key}` {error}") from None


def _text(fields: Fields, key: str, default: str | None = None) -> str:
    value = fields.get(key)
    if value is None or value == "":
        if default is None:
            raise NotCarried(f"it has no `{key}`")
        return default
    if not isinstance(value, str):
        raise NotCarried(f"`{key}` must be text in quotes")
    return value
