"""Tells an infrastructure failure by its words."""

from __future__ import annotations

import re

FULL_DISK = "no space left"
# In the order that they are tried. Each name is also its pattern, unless it has one of its own.
_PATTERNS = {
    **dict.fromkeys(("timeout", "timed out", "econnreset", "connection reset", "socket hang up")),
    "dns": r"(?<![a-z])dns",
    **dict.fromkeys(("network", "rate limit", "too many requests", "runner lost", "runner died")),
    **dict.fromkeys(("service unavailable", "bad gateway", "gateway timeout", "internal error")),
    **{
        f"http {status}": rf"(?:http(?:/[\d.]+)?|status(?:[ _]code)?|error)\W{{0,3}}{status}\b"
        for status in (429, 502, 503, 500, 504, 529)
    },
    "overloaded": r"\boverloaded(?:_error)?\b(?! (?:function|method|operator))",
    "rate_limit": r"rate[_-]?limit",
    **dict.fromkeys(("usage limit", "resource_exhausted", "etimedout", "econnrefused", "eai_again")),
    FULL_DISK: r"no space left on device|\benospc\b|disk quota exceeded",
}
_TEST_NAME = re.compile(
    r"(?<![A-Za-z])[Tt]est[_A-Z]|_test\b|\.(?:test|spec)\.|(?:^|/)(?:__)?tests?(?:__)?/|\w::\w"
)
_LONGEST = 20_000


def infrastructure_pattern(signature: str) -> str | None:
    """The first pattern that `signature` holds. A test's name, such as `test_network`, is no evidence."""
    words = " ".join(word for word in signature[-_LONGEST:].split() if not _TEST_NAME.search(word)).lower()
    return next((name for name, pattern in _PATTERNS.items() if re.search(pattern or name, words)), None)
