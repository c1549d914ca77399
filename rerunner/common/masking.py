"""Keeps secrets out of everything we write."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from rerunner.common.key_shapes import find_credentials
from rerunner.common.text import without_colour

MASK = "[masked]"
# Masking "1" or "true" would shred the output and hide nothing.
MIN_SECRET_LENGTH = 6
_SECRET_WORDS = re.compile(
    r"(?:key|token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie)(?![a-z])"
    r"|(?<![a-z])(?:pass|pwd|pw|pat|auth|dsn)(?![a-z])"
)
# The closing quote may be missing: the line was cut, or the file is broken.
_STRING = r'"((?:[^"\\\n]|\\.)*)'
_JSON_PAIR = re.compile(rf'("([\w.-]{{1,100}})"[ \t]*:[ \t]*){_STRING}')
_TOML_PAIR = re.compile(rf'((?<![^\s{{,"])([\w.-]{{1,100}})"?[ \t]+=[ \t]+){_STRING}')
_VARIABLE = r"(?:\w+ )?\$(?:\{\w+\}|[A-Z_][A-Z0-9_]*)"


def mask(text: str, values: Iterable[str] = ()) -> str:
    """Replaces the given values, as they are or as JSON spells them, and anything shaped like a key.

    Valid JSON stays valid.
    """
    values = tuple(values)
    # A colour in the middle of a secret, as `grep` puts it, would hide it from us and not from a reader.
    if (plain := without_colour(text)) != text and (masked := _masked(plain, values)) != plain:
        return masked
    return _masked(text, values)


def _masked(text: str, values: Iterable[str]) -> str:
    text = _without_values(text, values)
    kept, at = [], 0
    for credential in find_credentials(text):
        if credential.start >= at:
            kept += [text[at : credential.start], MASK]
        at = max(at, credential.end)
    return "".join([*kept, text[at:]])


def mask_settings(text: str) -> str:
    """As `mask`, and also without the JSON and TOML strings under a secret's name, whatever their shape."""

    def hide(pair: re.Match[str]) -> str:
        is_secret = _SECRET_WORDS.search(pair[2].lower()) and pair[3] and not re.fullmatch(_VARIABLE, pair[3])
        return f'{pair[1]}"{MASK}' if is_secret else pair[0]

    return mask(_TOML_PAIR.sub(hide, _JSON_PAIR.sub(hide, text)))


def _without_values(text: str, values: Iterable[str]) -> str:
    spellings = {
        spelling
        for value in values
        if len(value) >= MIN_SECRET_LENGTH
        for spelling in (value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1])
    }
    if not spellings:
        return text
    return re.sub("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))), MASK, text)
