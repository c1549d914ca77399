"""Strict JSON, read as JavaScript reads it, with the line and column of any value in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from rerunner.common.errors import RerunnerError

# Deeper lists and objects are read as empty: no agent has a setting down there.
MAX_DEPTH = 100
MAX_VALUES = 20_000

# The keys and list indexes that lead to a value.
JsonPath = tuple[str | int, ...]

STRING_LITERAL = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_BRACKET = re.compile(rf"{STRING_LITERAL}|[\[\]{{}}]", re.DOTALL)
_CONSTANT = re.compile(rf"{STRING_LITERAL}|(NaN|-?Infinity)", re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_LARGEST_EXACT_INTEGER = 2**53
# What stands where the parser stopped, what to call it, and how to mend it.
_COMMON_MISTAKES = (
    (r",\s*[\]}]", "a trailing comma", "Remove the comma."),
    (r"//|/\*|#", "a comment", "Remove the comment: JSON has none."),
    (r"<{7}|={7}|>{7}", "a merge conflict marker", "Resolve the conflict."),
    (r"['\u2018\u2019\u201c\u201d]", "the wrong kind of quote", 'Use straight double quotes (").'),
    (r"\\", "a lone backslash", "Write `\\\\`, or use `/` in a path."),
    (r"```", "a Markdown fence", "Remove the fence around the JSON."),
    (r"[\xa0\u200b\ufeff]", "an invisible character", "Delete it, or type a plain space."),
    (r"\Z", "the text ends too soon", "Close every bracket and quote."),
)


class NotJson(Exception):
    """The text is not valid JSON. Carries the cause, a fix and the position."""

    def __init__(self, cause: str, fix: str, position: tuple[int, int]) -> None:
        super().__init__(cause)
        self.fix, self.position = fix, position


class JsonDocument:
    """A parsed JSON text that can give the position of any value."""

    def __init__(self, path: str, text: str) -> None:
        self._text = _shallow(text)
        self._repeats: dict[int, tuple[dict[str, Any], list[str]]] = {}
        self._members: dict[int, dict[str | int, tuple[int, int]]] = {}
        self._decoder = json.JSONDecoder(
            object_pairs_hook=self._object,
            parse_int=_number,
            parse_float=_number,
            parse_constant=self._refuse_constant,
        )
        try:
            self.value: Any = self._decoder.decode(self._text)
        except json.JSONDecodeError as error:
            raise _diagnosis(text, error) from None
        # Keys given twice with different values. The last one counts.
        self.repeated: list[JsonPath] = []
        for count, (place, value) in enumerate(_walk(self.value, ())):
            if count > MAX_VALUES:
                raise RerunnerError(f"{path} holds over {MAX_VALUES:,} values. Remove some.")
            if id(value) in self._repeats:
                self.repeated += ((*place, key) for key in self._repeats[id(value)][1])

    def position(self, place: JsonPath) -> tuple[int, int]:
        """Line and column of the key or list entry at `place`."""
        start = value = _skip(self._text, 0)
        for step in place:
            if value not in self._members:
                self._members[value] = dict(self._scan(value))
            start, value = self._members[value][step]
        return _position(self._text, start)

    def _scan(self, opening: int) -> Iterator[tuple[str | int, tuple[int, int]]]:
        """Where each member of the list or object starts, and where its value does."""
        text, index = self._text, 0
        at = _skip(text, opening + 1)
        while text[at] not in "]}":
            start, step = at, index
            if text[opening] == "{":
                step, end = self._decoder.raw_decode(text, at)
                at = _skip(text, end)
            yield step, (start, at)
            at, index = _skip(text, self._decoder.raw_decode(text, at)[1]), index + 1

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            lost = dict.fromkeys(key for key, value in pairs if value != result[key])
            self._repeats[id(result)] = result, list(lost)
        return result

    def _refuse_constant(self, word: str) -> None:
        at = next(hit.start() for hit in _CONSTANT.finditer(self._text) if hit[1])
        raise NotJson(f"`{word}` is not a JSON number", "Write a number.", _position(self._text, at))


def plain_value(text: str) -> Any:
    """Parses JSON without positions or a limit on values. Raises ValueError."""
    return json.loads(_shallow(text))


def dotted_name(place: JsonPath) -> str:
    """Formats a path into a document as a dotted name: `hooks.Stop[0].matcher`."""
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{json.dumps(step) if '.' in step else step}"
        for step in place
    )
    return "".join(steps).removeprefix(".")


def _shallow(text: str) -> str:
    """Blanks out all that is nested deeper than `MAX_DEPTH`, which Python's parser could not take."""
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return text
    pieces, depth, done = [], 0, 0
    for hit in _BRACKET.finditer(text):
        if hit[0] in "[{":
            depth += 1
            if depth == MAX_DEPTH:
                pieces.append(text[done : hit.end()])
                done = hit.end()
        elif hit[0] in "]}":
            if depth == MAX_DEPTH:
                pieces.append(blanked(text[done : hit.start()]))
                done = hit.start()
            depth -= 1
    return "".join([*pieces, blanked(text[done:]) if depth >= MAX_DEPTH else text[done:]])


def blanked(text: str) -> str:
    """Replaces text with spaces, keeping every later line and column in place."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _diagnosis(text: str, error: json.JSONDecodeError) -> NotJson:
    at = error.pos
    before = text[:at].rstrip()
    # Pythons differ in whether they stop at a trailing comma or after it.
    if text[at : at + 1] in ("]", "}") and before.endswith(","):
        at = len(before) - 1
    for pattern, cause, fix in _COMMON_MISTAKES:
        if re.compile(pattern).match(text, at):
            return NotJson(cause, fix, _position(text, at if at < len(text) else len(before)))
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return NotJson(cause[0].lower() + cause[1:], "Correct the JSON at this place.", _position(text, at))


def _walk(value: Any, place: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    yield place, value
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(inner, (*place, step))


def _number(digits: str) -> float:
    """Parses a number as JavaScript does: 30.0 is 30, and a very long integer is rounded."""
    number = float(digits)
    return int(number) if number.is_integer() and abs(number) <= _LARGEST_EXACT_INTEGER else number


def _skip(text: str, at: int) -> int:
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at


def _position(text: str, at: int) -> tuple[int, int]:
    return text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
