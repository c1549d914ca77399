"""`I/N`, as the flag and the action's input give it."""

from __future__ import annotations

import re

from rerunner.common.errors import RerunnerError


def read_shard(text: str, source: str) -> tuple[int, int]:
    """Parses `I/N`. `source` names the flag or input in the error."""
    found = re.fullmatch("([0-9]{1,3})/([0-9]{1,3})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise RerunnerError(
            f"{source} must be I/N, such as 2/4, with I from 1 to N and N up to 999, not {text[:60]!r}."
        )
    return int(found[1]), int(found[2])
