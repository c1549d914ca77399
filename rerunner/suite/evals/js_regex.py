"""Translates a JavaScript regular expression for the `regex` library, so that it matches the same texts.

One difference stays: a character outside the basic plane is always one character, as with the `u` flag.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator

from rerunner.suite.assertions import Pattern
from rerunner.suite.expectations import MAX_UNROLLED_LENGTH, unrolled_length

MAX_PATTERN = 10_000
_LINE_ENDS = r"\n\r\u2028\u2029"
_ANY, _NOTHING, _WORD = r"[\s\S]", r"[^\s\S]", "[A-Za-z0-9_]"
# The members of each class. Python's own also take the digits and letters of other scripts.
_CLASSES = {
    "d": "0-9",
    "w": "A-Za-z0-9_",
    "s": r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
}
_CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r", "b": "\b"}
_LOOKBEHINDS = ("(?<=", "(?<!")
_PAIR = r"u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ESCAPE = rf"{_PAIR}|u[0-9a-fA-F]{{4}}|x[0-9a-fA-F]{{2}}|c[A-Za-z]|0[0-7]{{0,2}}|."
_UNICODE_ESCAPE = r"u\{[0-9a-fA-F]{1,6}\}|[pP]\{[\w=]+\}|"
_REFERENCE = re.compile(r"\\(?:([1-9]\d{0,3})|k<([\w$]+)>)")
_REPEAT = re.compile(r"(?:[*+?]|\{\d{1,9}(?:,\d{0,9})?\})\??")
_OPENING = re.compile(r"\((?:\?(?:<?[=!]|<(?P<name>[\w$]+)>|(?P<on>[ims]*)(?:-(?P<off>[ims]+))?:)|(?!\?))")
_SET = re.compile(r"\[(\^?)((?:\\.|[^\]\\])*)\]", re.DOTALL)


class BadPattern(Exception):
    """The message says what is wrong, as a clause after the pattern's name."""


def translate(written: str, flags: str = "") -> Pattern:
    """Raises BadPattern."""
    if len(written) > MAX_PATTERN:
        raise BadPattern(f"is longer than {MAX_PATTERN:,} characters")
    if set(flags) - set("dgimsuy") or len(set(flags)) < len(flags):
        raise BadPattern("has a flag twice, or one that is not among `dgimsuy`")
    parts = list(_Translator(written, flags).parts())
    _check(parts)
    start = ("(?i)" if "i" in flags else "") + (r"\G" if "y" in flags else "")
    return Pattern(written, f"{start}(?:{''.join(parts)})")


def _check(parts: list[str]) -> None:
    """Compiles with `re`, as a checks-only job has no `regex`. What `re` lacks is replaced by its like."""
    plain = "".join("(?=" if part in _LOOKBEHINDS else part for part in parts)
    plain = re.sub(r"\\[pP]\{[\w=]+\}|(\\.)", lambda hit: hit[1] or r"\w", plain)
    if unrolled_length(plain) > 10 * MAX_UNROLLED_LENGTH:
        raise BadPattern("repeats too much")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(plain)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadPattern(f"is not a regular expression: {getattr(error, 'msg', 'it is too large')}") from None


class _Translator:
    """Reads a pattern from left to right."""

    def __init__(self, written: str, flags: str) -> None:
        self._written = written
        escape = rf"\\(?:{_UNICODE_ESCAPE if 'u' in flags else ''}{_ESCAPE})"
        self._member = re.compile(f"{escape}|.", re.DOTALL)
        tokens = (_SET.pattern, _OPENING.pattern, _REFERENCE.pattern, _REPEAT.pattern, self._member.pattern)
        self._token = re.compile("|".join(tokens), re.DOTALL)
        # For the pattern and each open group: its flags, and its number if it captures.
        self._open: list[tuple[set[str], int | None]] = [(set(flags), None)]
        self._groups = 0
        self._names: dict[str, int] = {}
        self._closed: set[int | None] = set()

    def parts(self) -> Iterator[str]:
        can_repeat, openings = False, []
        for found in self._token.finditer(self._written):
            token = found[0]
            if _REPEAT.fullmatch(token):
                if not can_repeat:
                    raise BadPattern(f"has a `{token}` with nothing to repeat")
                can_repeat = False
                yield token
            else:
                yield self._part(token)
                openings += [token] if token[0] == "(" else []
                is_lookbehind = token == ")" and openings.pop() in _LOOKBEHINDS
                can_repeat = not (token[0] in "(|^$" or token in (r"\b", r"\B") or is_lookbehind)

    def _part(self, token: str) -> str:
        if opening := token != "(" and _OPENING.fullmatch(token):
            return self._opened(opening["name"], opening["on"], opening["off"] or "", token)
        if token == "(":
            return self._opened(None, None, "", token)
        if token == ")" and len(self._open) > 1:
            self._closed.add(self._open.pop()[1])
            return token
        if token in ("[", "\\", ")"):
            raise BadPattern(f"has a `{token}` that lacks its other half")
        if members := _SET.fullmatch(token):
            return self._set(members[2], is_negated=bool(members[1]))
        if reference := _REFERENCE.fullmatch(token):
            number = int(reference[1]) if reference[1] else self._names.get(reference[2], 0)
            if number not in self._closed:
                raise BadPattern(f"has `{token}` before the end of any such group")
            # A group that took no part matches the empty text.
            return f"(?({number})\\{number})"
        return self._sign(token) or self._set_of([self._item(token)], is_negated=False)

    def _opened(self, name: str | None, on: str | None, off: str, token: str) -> str:
        captures = token == "(" or name is not None
        self._groups += captures
        if name:
            self._names[name] = self._groups
        flags = self._open[-1][0].union(on or "").difference(off)
        self._open.append((flags, self._groups if captures else None))
        if on is not None:
            return "(?i:" if "i" in on else "(?-i:" if "i" in off else "(?:"
        return "(" if captures else token

    def _sign(self, token: str) -> str | None:
        flags = self._open[-1][0]
        return {
            "|": "|",
            ".": _ANY if "s" in flags else f"[^{_LINE_ENDS}]",
            "^": f"(?<![^{_LINE_ENDS}])" if "m" in flags else r"\A",
            "$": f"(?![^{_LINE_ENDS}])" if "m" in flags else r"\Z",
            r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
            r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
        }.get(token)

    def _set(self, members: str, is_negated: bool) -> str:
        tokens, items = self._member.findall(members)[::-1], []
        while tokens:
            item = self._item(tokens.pop())
            if len(tokens) > 1 and tokens[-1] == "-":
                _, last = tokens.pop(), self._item(tokens.pop())
                # Beside a class, a hyphen is itself.
                is_range = len(item) == len(last) == 1
                items += [f"{re.escape(item)}-{re.escape(last)}"] if is_range else [item, "-", last]
            else:
                items.append(item)
        return self._set_of(items, is_negated)

    @staticmethod
    def _set_of(items: list[str], is_negated: bool) -> str:
        """Each item is a character, members of a set, or `^` and the members of a set to take the rest of."""
        if len(items) == 1 == len(items[0]) and not is_negated:
            return re.escape(items[0])
        items = [re.escape(item) if len(item) == 1 else item for item in items]
        if {_CLASSES["s"], f"^{_CLASSES['s']}"} <= set(items):
            return _NOTHING if is_negated else _ANY
        plain = "".join(item for item in items if item[0] != "^")
        if not (rests := [f"[{item}]" for item in items if item[0] == "^"]):
            return f"[{'^' * is_negated}{plain}]" if plain else _ANY if is_negated else _NOTHING
        either = "|".join([*rests, f"[{plain}]"] if plain else rests)
        # A lookahead, so that two alternatives which take one character are not both tried.
        return f"(?:(?{'!' if is_negated else '='}{either}){_ANY})" if items[1:] or is_negated else either

    @staticmethod
    def _item(token: str) -> str:
        """The character that a token stands for, or the members of its class."""
        if len(token) == 1:
            return token
        letter, rest = token[1], token[2:]
        if letter in "dwsDWS":
            return "^" * letter.isupper() + _CLASSES[letter.lower()]
        if letter == "0":
            return chr(int(token[1:], 8))
        if not rest:
            return _CONTROLS.get(letter, letter)
        if letter in "pP":
            return token
        if letter == "c":
            return chr(ord(rest) % 32)
        if "\\" in rest:
            return bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be")
        if (code := int(rest.strip("{}"), 16)) > 0x10FFFF:
            raise BadPattern(f"has `{token}`, which is no character")
        return chr(code)
