"""The findings section: what the checks found, where, and how to fix it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from unicodedata import combining, east_asian_width

from rerunner.checks.finding import Finding
from rerunner.common.text import plural, printable
from rerunner.report.blocks import (
    COMMENT,
    PAGE,
    TERMINAL,
    Details,
    FindingCard,
    Findings,
    Section,
    Style,
)
from rerunner.report.record import Report

# Characters shown of a long line, and how many of them come before the place.
_WINDOW = 66
_LEAD = 20


def sections(report: Report) -> Iterator[Section]:
    ranked = sorted(report.findings, key=lambda finding: not finding.blocking)
    current = [_card(report, finding) for finding in ranked if finding.new or finding.blocking]
    old = [finding for finding in ranked if not (finding.new or finding.blocking)]
    brief = [_brief_card(report, finding, close=index > 0) for index, finding in enumerate(old)]
    yield Section(
        "Findings",
        [
            Findings([*current, *brief], shown_in=TERMINAL),
            Findings(current, shown_in=COMMENT | PAGE),
            Details(
                f"{plural(len(old), 'finding')} already on base, not blocking",
                [Findings([_card(report, finding) for finding in old])],
                shown_in=COMMENT | PAGE,
            ),
        ],
    )


def _card(report: Report, finding: Finding) -> FindingCard:
    advice: tuple[str, str, Style] | None = None
    if finding.waived:
        advice = ("Waived", finding.waived, "warn")
    elif finding.fix:
        advice = ("Fix", finding.fix, "good")
    several_agents = finding.agent and len(report.covered_agents) > 1
    return FindingCard(
        severity(finding),
        "very bad" if finding.blocking else "alert" if finding.new and not finding.waived else "quiet",
        place(finding),
        f"{finding.check} ({finding.agent})" if several_agents else finding.check,
        finding.message,
        excerpt_lines(finding),
        advice,
    )


def _brief_card(report: Report, finding: Finding, close: bool) -> FindingCard:
    """A terminal cannot fold old findings away, so they say less, and do not bury the change's own."""
    card = replace(_card(report, finding), close=close)
    return card if finding.waived else replace(card, message=finding_line(finding), excerpt=(), advice=None)


def severity(finding: Finding) -> str:
    if finding.blocking:
        return "blocks"
    if finding.waived:
        return "waived"
    return "warning" if finding.new else "already on base"


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def finding_line(finding: Finding) -> str:
    return printable(f"{finding.message} {finding.fix}" if finding.fix else finding.message)


def excerpt_lines(finding: Finding) -> list[str]:
    """The finding's line of source, if it has one, and a line of carets under its column."""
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
