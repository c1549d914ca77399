"""JSON with comments. What is not JSON becomes blanks, so that every line and column stays where it was."""

from __future__ import annotations

import re

from rerunner.context.json_document import STRING_LITERAL, JsonDocument, blanked

_COMMENT = re.compile(rf"{STRING_LITERAL}|(//[^\n]*|/\*.*?(\*/|\Z))", re.DOTALL)
# A comma that follows no value is left in, for the parser to refuse.
_TRAILING_COMMA = re.compile(rf"{STRING_LITERAL}|[\[{{,:]\s*(?=,)(?:,\s*)+|(,)(?=\s*[\]}}])", re.DOTALL)


def parse(path: str, text: str, trailing_commas: bool = False) -> JsonDocument:
    """Parses JSON with comments. Raises NotJson, which has the line and column."""
    return JsonDocument(path, as_json(text, trailing_commas))


def as_json(text: str, trailing_commas: bool = False) -> str:
    """Blanks out comments and, if they are allowed, trailing commas."""
    # A comment that is never closed stays, for the parser to point at.
    text = _COMMENT.sub(lambda hit: blanked(hit[0]) if hit[1] and hit[2] != "" else hit[0], text)
    return _TRAILING_COMMA.sub(lambda hit: " " if hit[1] else hit[0], text) if trailing_commas else text
