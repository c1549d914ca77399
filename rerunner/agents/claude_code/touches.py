"""Which of Claude Code's tool calls load the rules of the file that they name.

A run can block when a trigger was touched and its rule did not load, so only what was seen to load counts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from rerunner.agents.calls import Call
from rerunner.agents.output import AgentOutput
from rerunner.agents.shell import plain_words, simple_commands

# The commands that it takes for a read, without the file's name, their words joined by NUL.
_READER = re.compile(
    r"cat(?:\0-n)?|nl|(?:head|tail)(?:\0-n\0?\d+|\0-\d+)?|sed\0-n\0\d+(?:,\d+)?p"
    r"|(?:grep|rg)(?:\0-n|\0-i|\0-[ABC]\0?\d+)*\0[^\0-][^\0]*"
)
# How the answer begins to a call that was turned down before it ran, and to a search that found nothing.
_NOTHING_READ = ("<tool_use_error>", "(Bash completed with no output)")


def touched(output: AgentOutput, exchanges: Iterable[tuple[Call, str]]) -> tuple[str, ...]:
    """Lists the files that the run touched. `exchanges` are its calls in order, each with its result."""
    paths: list[str] = []
    # The shell keeps its directory from call to call, and we do not know where a `cd` led.
    has_moved = False
    for call, answer in exchanges:
        command = call.argument("command", "Bash").strip()
        has_moved = has_moved or _may_move(command)
        if answer.startswith(_NOTHING_READ):
            continue
        # Reading a file that is missing is a touch too.
        paths += output.paths([call.argument("file_path", "Read", "Edit", "Write")])
        if call.worked and (named := _file_plainly_read(command)):
            known = output.paths([named]) if named.startswith("/") or not has_moved else ()
            paths += (path for path in known if not output.is_directory(path))
    return tuple(dict.fromkeys(paths))


def _may_move(script: str) -> bool:
    commands = simple_commands(script)
    return commands is None or any(command.program in ("cd", "pushd") for command in commands)


def _file_plainly_read(script: str) -> str | None:
    *reader, name = plain_words(script) or ("",)
    is_one_file = not name.startswith("-") and not set(name) & set("*?{")
    return name if is_one_file and _READER.fullmatch("\0".join(reader)) else None
