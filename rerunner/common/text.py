"""Text helpers: decoding bytes, making untrusted text safe to print, and wording messages."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_ESCAPE_CODE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_P][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-B]|[78=>M])"
)
# What starts a line afresh (CR, "to column 1", "erase the line"), and "up N lines".
_REDRAW = re.compile(r"\r|\x1b\[(?:[01]?G|2K|(\d{0,4})[AF])")
# As GitHub, Azure, GitLab (with its stream's number), Jenkins and TeamCity start each line of a log.
_TIMESTAMP = re.compile(
    r"\A\ufeff?(?:\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z(?: \d\d[OE][ +]| |$)"
    r"|\[(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d+)?Z?\](?: |$))"
)
# Controls, invisible formatting, lone surrogates (from undecodable names) and tag characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": " "}


def decode_utf8(data: bytes) -> str:
    """Decodes UTF-8 to text with no BOM and "\\n" line ends. Invalid bytes become U+FFFD."""
    return with_lf(data.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))


def decode_by_bom(data: bytes, errors: str = "replace") -> str:
    """Like `decode_utf8`, but also reads UTF-16. Only for the suite and checked files, which may be that."""
    bom, encoding = encoding_of(data)
    return with_lf(data[len(bom) :].decode(encoding, errors))


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """Returns a file's BOM, if any, and its encoding, so that an edit can write both back."""
    return next((pair for pair in _BOMS.items() if data.startswith(pair[0])), (b"", "utf-8"))


def with_lf(text: str) -> str:
    """Turns CRLF and CR line ends into "\\n"."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def without_colour(text: str) -> str:
    """Removes a terminal's colour codes and other escape sequences."""
    return _ESCAPE_CODE.sub("", text)


def plain_output(output: str) -> str:
    """Returns a program's output as a terminal leaves it, with "\\n" line ends.

    Escape codes and a CI's timestamps are gone, and of a line that was redrawn only the last drawing stays.
    """
    lines: list[str] = []
    for raw in output.split("\n"):
        first, *redraws = _REDRAW.split(_TIMESTAMP.sub("", raw))
        line = without_colour(first)
        for up, drawing in zip(redraws[::2], redraws[1::2], strict=True):
            if up is not None:
                del lines[-max(1, int(up or 1)) :]
                line = ""
            line = without_colour(drawing) or line
        lines.append(_TIMESTAMP.sub("", _after_backspaces(line)))
    return "\n".join(lines)


def _after_backspaces(line: str) -> str:
    if "\b" not in line:
        return line
    kept: list[str] = []
    for character in line:
        if character == "\b":
            del kept[-1:]
        else:
            kept.append(character)
    return "".join(kept)


def printable(text: str) -> str:
    """Escapes text into one line that can neither steer a terminal nor pass for a CI workflow command."""
    line = _UNPRINTABLE.sub(lambda hit: _SHORT_ESCAPES.get(hit[0], f"<U+{ord(hit[0]):04X}>"), text)
    return re.sub(r"^(\s*):(?=:)", r"\1: ", line).replace("##[", "## [")


def plural(count: int, noun: str) -> str:
    """Words a count with its noun: "1 task", "2 tasks"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 10) -> str:
    """Lists names in backticks, with a count in place of those past `most`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"`{name}`" for name in names[:most]) + rest


def as_clause(sentence: str) -> str:
    """Fits a sentence to stand inside another. A name (README, Code Quality) keeps its capital."""
    words = sentence.strip().removesuffix(".").split() or [""]
    second_is_plain = len(words) < 2 or not words[1].istitle()
    if words[0].isalpha() and words[0].istitle() and second_is_plain:
        words[0] = words[0].lower()
    return " ".join(words)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Returns the known word that `word` is most likely a typo of."""
    import difflib

    matches = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return matches[0] if matches else None


def near_miss(word: str, known: Collection[str]) -> str | None:
    """Returns the known name that `word` all but is: case and separators aside, at most one letter off.

    It is far stricter than `nearest`, for places where an unknown name may simply be newer than we are.
    """
    if word in known:
        return None
    plain = _plain_name(word)
    names = {_plain_name(name): name for name in sorted(known)}
    if plain in names:
        return names[plain]
    # Short words are one letter from many others, and a leading mark switches a key off on purpose.
    if len(plain) < 4 or not word[0].isalpha():
        return None
    return next((name for other, name in names.items() if _one_letter_apart(plain, other)), None)


def _plain_name(name: str) -> str:
    return name[:1].lower() + re.sub("[-_ ]", "", name[1:]).lower()


def _one_letter_apart(first: str, second: str) -> bool:
    """Whether one letter is added, dropped or replaced, or two neighbours are swapped."""
    if abs(len(first) - len(second)) > 1:
        return False
    same = sum(1 for _ in takewhile(bool, map(str.__eq__, first, second)))
    one, other = first[same:], second[same:]
    swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return swapped or one[1:] in (other, other[1:]) or one == other[1:]


def last_lines(text: str, count: int) -> str:
    """Returns the last `count` lines of a program's output, plain and without blank ends."""
    return "\n".join(plain_output(text).strip().splitlines()[-count:])
