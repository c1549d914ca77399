"""The sections of a report, in order. To add one, write its module here and add a line to `SECTIONS`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rerunner.report.blocks import Section
from rerunner.report.record import Report
from rerunner.report.sections import (
    ablation,
    behaviour,
    context,
    expectations,
    findings,
    plan,
    root_cause,
    runs,
    setups,
    skills,
    tasks,
    triggers,
    untested,
    usage,
)


class SectionEntry(NamedTuple):
    """How to build a section, and what it adds to the headline. A clause has no capital or full stop."""

    build: Callable[[Report], Iterable[Section]]
    # Clauses that say what moved, with its counts. They lead the headline and give it the warning sign.
    alerts: Callable[[Report], Iterable[str]] | None = None
    # Clauses that cost the review its green tick.
    doubts: Callable[[Report], Iterable[str]] | None = None
    # Clauses that only inform.
    remarks: Callable[[Report], Iterable[str]] | None = None
    # Its alerts are regressions in what the suite asks for, and come before other alerts.
    has_verdicts: bool = False


SECTIONS = (
    SectionEntry(skills.sections, doubts=skills.doubts, remarks=skills.remarks),
    SectionEntry(context.table_sections),
    SectionEntry(findings.sections),
    SectionEntry(setups.sections, remarks=setups.remarks),
    SectionEntry(behaviour.sections, alerts=behaviour.alerts, remarks=behaviour.remarks),
    SectionEntry(context.tree_sections),
    SectionEntry(ablation.sections),
    SectionEntry(plan.sections),
    SectionEntry(
        triggers.sections,
        alerts=triggers.drops,
        doubts=triggers.doubts,
        remarks=triggers.remarks,
        has_verdicts=True,
    ),
    SectionEntry(
        expectations.sections,
        alerts=expectations.drops,
        doubts=expectations.doubts,
        remarks=expectations.remarks,
        has_verdicts=True,
    ),
    SectionEntry(tasks.sections, alerts=tasks.drops, remarks=tasks.remarks, has_verdicts=True),
    # These four continue the tasks' section, so one that follows the tasks goes below them.
    SectionEntry(expectations.task_sections),
    SectionEntry(root_cause.sections),
    SectionEntry(usage.sections),
    SectionEntry(runs.sections),
    SectionEntry(untested.sections, remarks=untested.remarks),
)
