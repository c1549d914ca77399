"""Reads context files as text, within a limit."""

from __future__ import annotations

import json

from rerunner.common.text import decode_utf8
from rerunner.repo.tree import Tree

MAX_FILE_BYTES = 4 * 1024 * 1024


class Unreadable(Exception):
    """The agent cannot use this file. The message is a clause that says why."""


def read_text(tree: Tree, path: str) -> str:
    """Reads a file as UTF-8, with no BOM and LF line ends. Raises Unreadable past the size limit."""
    if tree.size(path) > MAX_FILE_BYTES:
        raise Unreadable(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    return decode_utf8(tree.read(path))


def text_or_empty(tree: Tree, path: str) -> str:
    """Reads a file like `read_text`, but returns "" for one that is too large."""
    try:
        return read_text(tree, path)
    except Unreadable:
        return ""


def is_utf16(text: str) -> bool:
    """Whether this is UTF-16 that was read as UTF-8: a byte order mark, or a NUL beside every letter."""
    return "\0" in text and (text.startswith("\ufffd\ufffd") or text.count("\0", 0, 16) >= 8)


def json_text(value: object) -> str:
    """Formats a value as canonical JSON, so that reformatting a file changes nothing."""
    return json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
