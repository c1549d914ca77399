"""The records of a draft: the sections that it reads, and what it proposes for them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rerunner.common.records import record
from rerunner.suite.expectations import Entry


@record
class HandbookSection:
    """One section of an instruction file, an import or a rule."""

    # As `covers` and reports spell it.
    name: str
    path: str
    # The number of its first line, which is its heading.
    line: int
    # With "\n" line ends.
    text: str
    # Its file loads only once the agent touches certain paths.
    scoped: bool = False
    # The titles of the headings that it stands under, outermost first, and then its own.
    headings: tuple[str, ...] = ()


@record
class DraftedEntry:
    """A suite-wide entry, and the sentence that orders or forbids it."""

    entry: Entry
    section: str
    # `FILE:LINE`.
    at: str
    quote: str


@record
class DraftedTask:
    """A task that would tempt the agent to break a rule, and that rule in the handbook's words."""

    # As in a suite's `[[task]]`.
    task: Mapping[str, Any]
    section: str
    quote: str
