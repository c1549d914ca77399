"""`hidden-unicode`: characters that the model reads and a reviewer does not see."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from rerunner.checks.finding import Finding
from rerunner.checks.inspection import Fault, Inspection, Repair, excerpt
from rerunner.checks.invisible import Hidden, hidden_runs, spelled
from rerunner.checks.texts import scan
from rerunner.common.masking import mask

CHECK = "hidden-unicode"
_MOST_NAMED = 3
_MAX_SPELLED_CHARACTERS = 200


def find(side: Inspection) -> Iterator[Fault]:
    return scan(side, CHECK, _faults)


def _faults(path: str, text: str) -> Iterator[Fault]:
    lines: list[str] = []
    for hidden in hidden_runs(text):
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
        yield Fault(finding, _identity(line, start, end), repairs)


def _veils_a_secret(text: str) -> bool:
    """What tags spell may be a secret, and so may a word that masking no longer knows once it is split."""
    unveiled = re.sub(r"[^\x00-\x7f]", "", text) + spelled(text)
    return mask(unveiled) != unveiled


def _message(hidden: Hidden) -> str:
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
