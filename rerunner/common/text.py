"""Small helpers for text that people read."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Sequence

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The BOM, if any, and the encoding of what follows it."""
    return next((pair for pair in _MARKS.items() if data.startswith(pair[0])), (b"", "utf-8"))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decoded(data: bytes, errors: str = "replace") -> str:
    """With no BOM and "\\n" line ends."""
    mark, encoding = encoding_of(data)
    return with_lf(data[len(mark) :].decode(encoding, errors))


_CODE = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")


def without_colour(text: str) -> str:
    return _CODE.sub("", text)


# Controls, invisible formatting, lone surrogates (from undecodable names) and tag characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": " "}


def printable(text: str) -> str:
    """One line that can neither steer a terminal nor be taken for a CI workflow command."""
    line = _UNPRINTABLE.sub(lambda hit: _SHORT_ESCAPES.get(hit[0], f"<U+{ord(hit[0]):04X}>"), text)
    return re.sub(r"^(\s*):(?=:)", r"\1: ", line).replace("##[", "## [")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 10) -> str:
    """The names in backticks, with a count in place of those past `most`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"`{name}`" for name in names[:most]) + rest


def as_clause(sentence: str) -> str:
    """A sentence made fit to stand inside another. A name (README, Code Quality) keeps its capital."""
    words = sentence.strip().removesuffix(".").split() or [""]
    second_is_plain = len(words) < 2 or not words[1].istitle()
    if words[0].isalpha() and words[0].istitle() and second_is_plain:
        words[0] = words[0].lower()
    return " ".join(words)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a typo of."""
    import difflib

    matches = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return matches[0] if matches else None


def last_lines(text: str, count: int) -> str:
    return "\n".join(text.strip().splitlines()[-count:])
