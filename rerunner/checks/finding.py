"""`Finding`: one problem in a report, from a check or from a rule about the runs."""

from __future__ import annotations

from rerunner.common.records import record


@record
class Finding:
    check: str
    path: str
    line: int | None
    message: str
    blocking: bool
    # False when base has the same fault.
    new: bool = True
    target: str | None = None
    renamed_to: str | None = None
    fix: str | None = None
    # The offending line with secrets masked, and the place in it: 1-based, end excluded.
    excerpt: str | None = None
    column: int | None = None
    end_column: int | None = None
    agent: str | None = None
    task: str | None = None
    # The reason, when a waiver keeps it from blocking.
    waived: str | None = None
