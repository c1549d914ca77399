"""Reads context files as text and as JSON, within limits."""

from __future__ import annotations

import json
from typing import Any

from rerunner.repo.tree import Tree

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_JSON_DEPTH = 100


class Unreadable(Exception):
    """The agent cannot use this file. The message is a clause that says why."""


def read_text(tree: Tree, path: str) -> str:
    """As UTF-8, with no BOM and "\\n" line ends."""
    if tree.size(path) > MAX_FILE_BYTES:
        raise Unreadable(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    return tree.read(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def text_or_empty(tree: Tree, path: str) -> str:
    try:
        return read_text(tree, path)
    except Unreadable:
        return ""


def is_utf16(text: str) -> bool:
    """Whether this is UTF-16 that was read as UTF-8: a byte order mark, or a NUL beside every letter."""
    return "\0" in text and (text.startswith("\ufffd\ufffd") or text.count("\0", 0, 16) >= 8)


def parse_json_object(text: str) -> dict[str, Any]:
    too_deep = Unreadable(f"it is nested more than {MAX_JSON_DEPTH} deep")
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON (line {error.lineno}: {error.msg})") from None
    except ValueError:
        raise Unreadable("it holds a number that cannot be read") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(value, dict):
        raise Unreadable("it is not a JSON object")
    level: list[Any] = [value]
    for _ in range(MAX_JSON_DEPTH):
        inner = (
            item for holder in level for item in (holder.values() if isinstance(holder, dict) else holder)
        )
        level = [item for item in inner if isinstance(item, dict | list)]
    if level:
        raise too_deep
    return value


def json_text(value: object) -> str:
    """One spelling for equal values, so that reformatting a file changes nothing."""
    return json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def _refuse_constant(word: str) -> None:
    raise Unreadable(f"it is not valid JSON ({word})")
