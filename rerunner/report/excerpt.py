"""A finding's line of source, with the place marked under it."""

from __future__ import annotations

from unicodedata import combining, east_asian_width

from rerunner.checks.finding import Finding
from rerunner.common.text import printable

# Characters shown of a long line, and how many of them come before the place.
_WINDOW = 66
_LEAD = 20


def excerpt_lines(finding: Finding) -> list[str]:
    """No line, the source alone, or the source and a line of carets."""
    if not finding.excerpt:
        return []
    text = finding.excerpt
    start = min(max((finding.column or 1) - 1, 0), len(text))
    end = max((finding.end_column or 0) - 1, start + 1)
    first = max(min(start - _LEAD, len(text) - _WINDOW), 0)
    last = first + _WINDOW
    number = str(finding.line or "")
    gutter = f"{number} | {'…' if first else ''}"
    source = printable(gutter + text[first:last]) + ("…" if last < len(text) else "")
    if finding.column is None:
        return [source]
    left, right = (_cells(printable(gutter + text[first:stop])) for stop in (start, min(end, last)))
    return [source, f"{' ' * len(number)} |".ljust(left) + "^" * max(right - left, 1)]


def _cells(text: str) -> int:
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)
