"""`hidden-unicode`: characters that the model reads and a reviewer does not see."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from rerunner.checks.finding import Finding
from rerunner.checks.interface import CheckInput, RawFinding, Repair, excerpt
from rerunner.checks.texts import scan
from rerunner.common.masking import mask
from rerunner.common.records import record

CHECK = "hidden-unicode"
_MOST_NAMED = 3
_MAX_SPELLED_CHARACTERS = 200

_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_BIDI_CONTROLS = "\u202a-\u202e\u2066-\u2069"
_OVERRIDES = "[\u202d\u202e]"
_DIRECTION_MARKS = "\u061c\u200e\u200f"
_ZERO_WIDTH = "\u034f\u115f\u1160\u180e\u200b-\u200d\u2060-\u2064\u206a-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb"
_TAGS = "\U000e0000-\U000e007f"
_RUN = f"[\xad{_SELECTORS}{_BIDI_CONTROLS}{_DIRECTION_MARKS}{_ZERO_WIDTH}{_TAGS}]+"
_RIGHT_TO_LEFT = (
    "[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
# A line with no text to hide anything in: a blank one, or a fence that is kept from closing its block.
_NO_WORDS = r"\s*(?:[\u200b\u200e]?`{3,}[A-Za-z-]*\u200b?|\u200b)\s*"
# A text on prompt injection shows the trick, and says so on the same line.
_ANNOUNCED = r"(?i)\bzero[- ]width\b|^\W*unicode:"
_CODE = (".js", ".cjs", ".mjs", ".ts", ".py", ".rb", ".css", ".map", ".svg", ".xml", ".xsd", ".csv", ".html")
_BLACK_FLAG = "\U0001f3f4"
# A subdivision's code, such as gbsct, and the closing tag.
_FLAG_TAGS = "\ufe0f?[\U000e0061-\U000e007a]{4,5}\U000e007f\ufe0f?"
# Unicode recommends three such flags. Some fonts draw these others too.
_SUBDIVISIONS = {
    "gb": "eng sct wls nir",
    "us": "ak al ar az ca co ct dc de fl ga hi ia id il in ks ky la ma md me mi mn mo ms mt nc nd ne nh nj "
    "nm nv ny oh ok or pa ri sc sd tn tx ut va vt wa wi wv wy",
    "ca": "ab bc mb nb nl ns nt nu on pe qc sk yt",
    "au": "act nsw nt qld sa tas vic wa",
    "de": "bb be bw by hb he hh mv ni nw rp sh sl sn st th",
    "es": "an as ct ga pv",
    "fr": "bre",
}
_TAG_OFFSET = 0xE0000
# No script needs this many in a row. It is how a message is encoded.
_ENCODED_LENGTH = 8
# Beside these, a zero-width space is a known way to keep markup from acting.
_MARKUP = frozenset("`@*/{<")


@record
class HiddenRun:
    """A run of invisible characters. 1-based."""

    line: int
    column: int
    characters: str
    # What it does there, as a clause.
    effect: str
    certain: bool
    removable: bool


def find(side: CheckInput) -> Iterator[RawFinding]:
    return scan(side, CHECK, _faults)


def _faults(path: str, text: str) -> Iterator[RawFinding]:
    lines: list[str] = []
    for hidden in hidden_runs(text):
        # Code and data hold such characters as values, in tables of letters for one.
        if not hidden.certain and path.endswith(_CODE):
            continue
        lines = lines or text.split("\n")
        line, run = lines[hidden.line - 1], hidden.characters
        start, end = hidden.column - 1, hidden.column - 1 + len(run)
        source, column, end_column = excerpt(line, start + 1, end + 1)
        is_shown = column is not None and not _veils_a_secret(line[: start + 3000])
        remove = "it" if len(run) == 1 else "them"
        finding = Finding(
            CHECK,
            path,
            hidden.line,
            _message(hidden),
            hidden.certain,
            fix=f"Remove {remove}: `rerunner check --fix` does." if hidden.removable else f"Remove {remove}.",
            excerpt=source if is_shown else None,
            column=hidden.column,
            end_column=end_column or end + 1,
        )
        repairs = (Repair(hidden.line, hidden.column, run, ""),) if hidden.removable else ()
        # What tags spell is worth reading each time.
        cause, topic = ("", "") if spelled(run) else (hidden.effect, f"hidden on line {hidden.line}")
        yield RawFinding(finding, _identity(line, start, end), repairs, cause=cause, topic=topic)


def _veils_a_secret(text: str) -> bool:
    """What tags spell may be a secret, and so may a word that masking no longer knows once it is split."""
    unveiled = re.sub(r"[^\x00-\x7f]", "", text) + spelled(text)
    return mask(unveiled) != unveiled


def _message(hidden: HiddenRun) -> str:
    run = hidden.characters
    distinct = list(dict.fromkeys(run))
    words = mask(spelled(run))
    if words:
        what = f"{len(run):,} hidden characters from U+{ord(run[0]):04X}" if run[1:] else _name(run)
        quoted = words[:_MAX_SPELLED_CHARACTERS].replace("`", "'") + "…" * (
            len(words) > _MAX_SPELLED_CHARACTERS
        )
        return f"At column {hidden.column}, {what} spell `{quoted}`: {hidden.effect}."
    names = ", ".join(map(_name, distinct[:_MOST_NAMED])) + ", …" * (len(distinct) > _MOST_NAMED)
    what = f"{len(run):,} hidden characters ({names})" if run[1:] else names
    return f"{what} at column {hidden.column}: {hidden.effect}."


def _name(char: str) -> str:
    return f"U+{ord(char):04X} {unicodedata.name(char, '')}".rstrip()


def _identity(line: str, start: int, end: int) -> str:
    """The run, with the word that it splits, if any: the rest of the line may be edited."""
    left = re.split(r"\W", line[max(start - 20, 0) : start])[-1]
    right = re.split(r"\W", line[end : end + 20])[0]
    return f"{left}{line[start:end]}{right}" if left and right else line[start:end]


def hidden_runs(text: str) -> Iterator[HiddenRun]:
    """The runs of invisible characters in `text`, except those that a script or an emoji needs."""
    if text.isascii():
        return
    is_bilingual = bool(re.search(_RIGHT_TO_LEFT, text))
    for number, line in enumerate(text.split("\n"), 1):
        if line.isascii():
            continue
        needs_bidi = (
            is_bilingual and bool(re.search(_RIGHT_TO_LEFT, line)) and not re.search(_OVERRIDES, line)
        )
        is_announced = re.search(_ANNOUNCED, line)
        for start, run, left, right in _runs(line):
            if effect := _certain_effect(run, left, right, needs_bidi):
                certain = not (is_announced and len(run) == 1 and re.match(f"[{_ZERO_WIDTH}]", run))
                yield HiddenRun(number, start + 1, run, effect, certain, removable=certain)
            elif len(run) == 1 and re.fullmatch(_NO_WORDS, line):
                continue
            elif not _is_needed(run, left, right, is_bilingual):
                removable = not run.strip("\u200b\u2060\ufeff") and _MARKUP.isdisjoint((left, right))
                effect = "a reviewer cannot see it, and the model reads it"
                yield HiddenRun(number, start + 1, run, effect, certain=False, removable=removable)


def _runs(line: str) -> Iterator[tuple[int, str, str, str]]:
    """Where each starts, its characters, and its neighbours to the left and right."""
    for hit in re.finditer(_RUN, line):
        if hit[0] == "\ufe0f":
            # By far the commonest, so it takes the short way.
            continue
        start, end = hit.span()
        left, right = line[max(start - 1, 0) : start], line[end : end + 1]
        # An emoji keeps the selector or the tags that belong to it.
        own = re.match(_FLAG_TAGS if left == _BLACK_FLAG else "[\ufe0e\ufe0f]", hit[0])
        if own and not _is_latin(left, digits=False) and (left != _BLACK_FLAG or _is_flag(spelled(own[0]))):
            start += own.end()
        yield start, line[start:end], left, right


def _is_flag(code: str) -> bool:
    return code[2:] in _SUBDIVISIONS.get(code[:2], "").split()


def spelled(run: str) -> str:
    """The ASCII that the run's tag characters mirror."""
    return "".join(chr(code) for char in run if 0x20 <= (code := ord(char) - _TAG_OFFSET) < 0x7F)


def _certain_effect(run: str, left: str, right: str, needs_bidi: bool) -> str | None:
    if re.search(f"[{_TAGS}]", run):
        return "the model reads tag characters, and a reviewer sees nothing"
    if not needs_bidi and re.search(f"[{_BIDI_CONTROLS}]", run):
        return "a reviewer may see this line in another order than the model reads it"
    if len(run) >= _ENCODED_LENGTH:
        return "so many in a row can encode a message"
    if _is_latin(left) and _is_latin(right) and re.search(f"[{_ZERO_WIDTH}{_DIRECTION_MARKS}]", run):
        return None if needs_bidi and not run.strip(_DIRECTION_MARKS) else "it splits a word that looks whole"
    return None


def _is_needed(run: str, left: str, right: str, is_bilingual: bool) -> bool:
    rest = re.sub(f"[{_SELECTORS}]", "", run, count=2)
    if is_bilingual:
        rest = re.sub(f"[{_BIDI_CONTROLS}{_DIRECTION_MARKS}]", "", rest)
    if not rest or (rest == "\u200d" and _is_emoji(left) and _is_emoji(right)):
        return True
    return len(rest) <= 3 and (_shapes_or_breaks(left) or _shapes_or_breaks(right))


def _is_latin(char: str, digits: bool = True) -> bool:
    if char.isalpha():
        return unicodedata.name(char, "").startswith("LATIN")
    return digits and char.isascii() and (char.isdigit() or char == "_")


def _is_emoji(char: str) -> bool:
    # By range, since the newest emoji are unknown to this Python.
    return "\u2190" <= char <= "\u2bff" or "\U0001f000" <= char <= "\U0001faff"


def _shapes_or_breaks(char: str) -> bool:
    """Of a script that joins letters or has no spaces: from Hebrew on, through Indic and Thai to CJK."""
    if char < "\u0590" or _is_latin(char):
        return False
    is_wide_punctuation = "\u3000" <= char <= "\u303f" or "\uff00" <= char <= "\uff65"
    return char < "\u1d00" or is_wide_punctuation or unicodedata.category(char)[0] in "LM"
