"""Where each key and list item of a TOML document stands. tomli keeps no positions."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

# Keys and list indexes from the top of the document, such as ("task", 2, "runs").
TomlPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r"""
      \#[^\n]*
    | \"{3}(?:[^"\\]|\\.|"(?!""))*"{3,5}
    | '{3}.*?'{3,5}
    | "(?:[^"\\]|\\.)*"
    | '[^']*'
    | [^\s\#"'\[\]{}=,.]+
    | [\n\[\]{}=,.]
    """,
    re.VERBOSE | re.DOTALL,
)


class LineIndex:
    """For a document that tomli has accepted."""

    def __init__(self, text: str) -> None:
        self._lines: dict[TomlPath, int] = {}
        self._tokens = _tokens(text)
        self._token, self._line = next(self._tokens)
        self._document()

    def of(self, place: TomlPath) -> int:
        """The line of `place`, or of the nearest thing around it."""
        while place and place not in self._lines:
            place = place[:-1]
        return self._lines.get(place, 1)

    def _take(self) -> str:
        token = self._token
        self._token, self._line = next(self._tokens, ("", self._line))
        return token

    def _document(self) -> None:
        table: TomlPath = ()
        lengths: Counter[TomlPath] = Counter()
        while self._token:
            if self._token == "\n":
                self._take()
            elif self._token == "[":
                table = self._header(lengths)
            else:
                self._pair(table)

    def _header(self, lengths: Counter[TomlPath]) -> TomlPath:
        """`lengths` counts the entries of each [[list]] so far. Later headers mean its last entry."""
        self._take()
        appends = self._token == "[" and bool(self._take())
        keys = self._keys()
        place: TomlPath = ()
        for depth, key in enumerate(keys, 1):
            place = self._mark((*place, key))
            if appends and depth == len(keys):
                lengths[place] += 1
            if lengths[place]:
                place = self._mark((*place, lengths[place] - 1))
        while self._token == "]":
            self._take()
        return place

    def _pair(self, place: TomlPath) -> None:
        for key in self._keys():
            place = self._mark((*place, key))
        self._take()
        self._value(place)

    def _keys(self) -> list[str]:
        import tomli

        keys = []
        while self._token not in ("=", "]"):
            token = self._take()
            if token != ".":
                keys.append(tomli.loads(f"key = {token}")["key"] if token[0] in "\"'" else token)
        return keys

    def _value(self, place: TomlPath) -> None:
        closer = {"[": "]", "{": "}"}.get(self._take())
        if closer is None:
            # A float or a date is several tokens.
            while self._token not in ("", "\n", ",", "]", "}"):
                self._take()
            return
        index = 0
        while self._token != closer:
            if self._token in ("\n", ","):
                self._take()
            elif closer == "}":
                self._pair(place)
            else:
                self._value(self._mark((*place, index)))
                index += 1
        self._take()

    def _mark(self, place: TomlPath) -> TomlPath:
        self._lines.setdefault(place, self._line)
        return place


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(text + "\n"):
        token = match[0]
        if not token.startswith("#"):
            yield token, line
        line += token.count("\n")
