"""Reads the tool calls that are spelled out in a JavaScript program, such as the input of Codex's `exec`."""

from __future__ import annotations

import re

_COMMAND = re.compile(r"""\bcmd["']?\s*:\s*(["'`])((?:(?!\1)[^\\]|\\.)*)\1\s*[,}]""", re.DOTALL)
_TOOL = re.compile(r"\btools\.(\w+)\s*\(")
_ESCAPE = re.compile(r"\\(?:u\{?([0-9a-fA-F]{4})}?|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def written_commands(program: str) -> list[str]:
    """The shell scripts that a program gives as plain strings. One that it computes is left out."""
    found = _COMMAND.findall(program)
    return [unescaped(text) for quote, text in found if not (quote == "`" and "${" in text)]


def written_tools(program: str) -> list[str]:
    """The tools that a program calls by name."""
    return _TOOL.findall(program)


def unescaped(text: str) -> str:
    """The value of a string's inside, with the backslash escapes that JavaScript and Rust share."""
    return _ESCAPE.sub(lambda hit: chr(int(hit[1], 16)) if hit[1] else _CONTROLS.get(hit[2], hit[2]), text)
