"""Finds secrets in text and keeps them out of everything we write."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

MASK = "[masked]"
# Masking "1" or "true" would shred the output and hide nothing.
MIN_SECRET_LENGTH = 6


def mask(text: str, values: Iterable[str] = ()) -> str:
    """`text` without the given values, as they are or as JSON spells them."""
    spellings = {
        spelling
        for value in values
        if len(value) >= MIN_SECRET_LENGTH
        for spelling in (value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1])
    }
    if not spellings:
        return text
    return re.sub("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))), MASK, text)
