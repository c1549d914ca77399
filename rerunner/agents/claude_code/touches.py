"""Which of Claude Code's tool calls load the rules of the file that they name.

A run can block when a trigger was touched and its rule did not load, so only what was seen to load counts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from rerunner.agents.calls import Call
from rerunner.agents.evidence import Evidence

_WORD = r"""(?:'[^'\n]*'|"[^"$`\\\n]*"|[\w./][\w./-]*)"""
_READERS = (
    r"cat(?: -n)?",
    "nl",
    r"(?:head|tail)(?: -n ?\d+| -\d+)?",
    r"""sed -n (['"]?)\d+(?:,\d+)?p\1""",
    rf"(?:grep|rg)(?: -n| -i| -[ABC] ?\d+)* {_WORD}",
)
_PLAIN_READ = re.compile(rf"(?:{'|'.join(_READERS)}) (?P<path>{_WORD})")
_CHANGES_DIRECTORY = re.compile(r"\b(?:cd|pushd)\s")
# How the answer begins to a call that was turned down before it ran, and to a search that found nothing.
_NOTHING_READ = ("<tool_use_error>", "(Bash completed with no output)")


def touched(evidence: Evidence, exchanges: Iterable[tuple[Call, str]]) -> tuple[str, ...]:
    """`exchanges` are the calls in their order, each with its tool's answer."""
    paths: list[str] = []
    # The shell keeps its directory from call to call, and we do not know where a `cd` led.
    has_moved = False
    for call, answer in exchanges:
        command = call.argument("command", "Bash").strip()
        has_moved = has_moved or bool(_CHANGES_DIRECTORY.search(command))
        if answer.startswith(_NOTHING_READ):
            continue
        # Reading a file that is missing is a touch too.
        paths += evidence.paths([call.argument("file_path", "Read", "Edit", "Write")])
        if call.worked and (read := _PLAIN_READ.fullmatch(command)):
            named = read["path"].strip("'\"")
            known = evidence.paths([named]) if named.startswith("/") or not has_moved else ()
            paths += (path for path in known if not evidence.is_directory(path))
    return tuple(dict.fromkeys(paths))
