"""The steps that this process is waiting for, which the command line shows once they take a while."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from rerunner.common.masking import MASK, mask
from rerunner.common.text import plain_output

_LONGEST_LINE = 160
# How much of the output's end is read, and of each line in it.
_READ_BYTES = 16 * 2**10
# What says most about an agent's JSON event, best first.
_TELLING_KEYS = ("command", "file_path", "text", "content", "result")
# A word that is still being written could be the start of a key.
_LONG_WORD_AT_END = re.compile(r"(?<![\w+/=-])(?=[\w+/=-]*\d)[\w+/=-]{16,}\Z")


@dataclass(eq=False)
class Wait:
    """A step that is under way."""

    name: str
    # Masked.
    last_line: str = ""
    started: float = field(default_factory=time.monotonic)

    def hear(self, output: bytes | bytearray) -> None:
        """Takes the last line from the step's output so far."""
        self.last_line = last_line(output) or self.last_line


# One list for the process, as its stderr is one. Each change is a single call, so threads need no lock.
_WAITS: list[Wait] = []


def begin(name: str) -> Wait:
    wait = Wait(name)
    _WAITS.append(wait)
    return wait


def end(wait: Wait | None) -> None:
    if wait in _WAITS:
        _WAITS.remove(wait)


@contextmanager
def waiting_for(name: str) -> Iterator[Wait]:
    wait = begin(name)
    try:
        yield wait
    finally:
        end(wait)


def under_way() -> list[Wait]:
    return _WAITS.copy()


def last_line(output: bytes | bytearray, secrets: Iterable[str] = ()) -> str:
    """The last line of a running program's output: plain, masked and short. Of a JSON event, its gist."""
    # Only ever cut at a line's start, where no secret loses its beginning.
    before = max(0, len(output) - _READ_BYTES)
    start = max(output.rfind(b"\n", 0, before), output.rfind(b"\r", 0, before)) + 1
    text = plain_output(output[start : start + 4 * _READ_BYTES].decode(errors="replace"))
    # A secret of several lines is shown one line at a time.
    hidden = [part.strip() for secret in secrets for part in (secret, *secret.splitlines())]
    text = _without_a_secrets_start(mask(text, hidden), hidden)
    gists = (_gist(each.strip()) for each in reversed(text.split("\n")))
    line = " ".join(mask(next(filter(None, gists), ""), hidden).split())
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"


def _without_a_secrets_start(text: str, secrets: Iterable[str]) -> str:
    """Masks the end of `text` if the rest of a secret may follow."""
    begun = (size for secret in secrets for size in range(4, len(secret)) if text.endswith(secret[:size]))
    if size := max(begun, default=0):
        return text[:-size] + MASK
    return _LONG_WORD_AT_END.sub("…", text)


def _gist(line: str) -> str:
    """The line itself, or an event's telling part. An event with none, such as a keep-alive, gives ""."""
    found: dict[str, str] = {}

    def note(event: dict[str, object]) -> None:
        found.update({key: value for key, value in event.items() if value and isinstance(value, str)})

    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            json.loads(line, object_hook=note)
    otherwise = "" if "type" in found else line
    return plain_output(next((found[key] for key in _TELLING_KEYS if key in found), otherwise))
