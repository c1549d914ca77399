"""Builds the Report from the results of the context checks and of the runs, and decides what blocks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from rerunner.checks.finding import Finding
from rerunner.checks.pipeline import ContextReview
from rerunner.common.key_shapes import find_credentials
from rerunner.common.masking import mask
from rerunner.context.change import Change
from rerunner.repo.sides import Sides
from rerunner.report.behaviour.diff import with_behaviour
from rerunner.report.insights import with_insights
from rerunner.report.record import Report, Revision
from rerunner.runs.records import RunsResult

_Named = TypeVar("_Named", Change, Finding, Revision)
# The fields that are a name, or may quote one.
_NAMES = ("name", "path", "renamed_from", "renamed_to", "imported_by", "target", "ref", "detail", "callout")


def with_names_masked(report: Report) -> Report:
    return replace(
        report,
        base=_masked(report.base),
        head=_masked(report.head),
        context=tuple(map(_masked, report.context)),
        findings=tuple(map(_masked, report.findings)),
    )


def _masked(record: _Named) -> _Named:
    names = {field: name for field in _NAMES if (name := getattr(record, field, None))}
    # A name that only resembles part of a key stays whole: a forge finds the file by it.
    if all(found.confidence == "fragment" for found in find_credentials(" ".join(names.values()))):
        return record
    masked: dict[str, Any] = {field: mask(name) for field, name in names.items()}
    return replace(record, **masked)


NOTHING_RELEVANT = "Nothing that an agent loads or is configured by has changed."
ONLY_NAMED = "The change only moves or deletes files that the context names, so it needs no agent runs."


def assemble(sides: Sides, context: ContextReview, runs: RunsResult) -> Report:
    # Only findings block. A verdict never does: pass rates are a matter of chance.
    findings = sorted((*context.findings, *runs.findings), key=lambda finding: not finding.blocking)
    blocked = any(finding.blocking for finding in findings)
    report = Report(
        outcome="skipped" if context.skipped else "blocked" if blocked else "passed",
        runs_state=runs.state,
        base=Revision(sides.base.ref, sides.base.sha),
        head=Revision(sides.head.ref, sides.head.sha),
        covered_agents=tuple(context.contexts),
        context=runs.changes or context.changes,
        skills_checked=context.skills_checked,
        plugins_checked=context.plugins_checked,
        findings=tuple(findings),
        tasks=runs.tasks,
        expectations=runs.expectations,
        triggers=runs.triggers,
        ablation=runs.ablation,
        ablation_runs=runs.ablation_runs,
        cost_usd=runs.cost_usd,
        reason=_reason(context, runs),
        stop_reason=runs.stop_reason,
        runs_due=runs.due,
        command_missing=runs.command_missing,
        not_tested=(*context.not_tested, *runs.not_tested),
        on_demand=context.on_demand,
        untested=runs.untested,
        loosened=context.loosened,
        audit=sides.is_audit,
        notes=runs.notes if context.skipped else (*context.notes, *runs.notes),
        agents=runs.agents,
        isolation=runs.isolation,
        plan=runs.plan,
        forecast=runs.forecast,
        shard=runs.shard,
        scripted=any(agent.connection == "scripted" for agent in runs.agents),
    )
    if report.tasks:
        report = _with_behaviour_diff(report, sides, context)
    return with_insights(with_names_masked(report))


def _with_behaviour_diff(report: Report, sides: Sides, context: ContextReview) -> Report:
    # Imported late, so that `check` does not compile their patterns.
    from rerunner.report.behaviour.mentions import find_mentions
    from rerunner.report.behaviour.renames import with_head_names

    tasks = with_head_names(report.tasks, sides)
    return with_behaviour(replace(report, tasks=tasks), find_mentions(sides, context, report.context, tasks))


def _reason(context: ContextReview, runs: RunsResult) -> str | None:
    if context.skipped:
        return " ".join(context.notes) or NOTHING_RELEVANT
    return ONLY_NAMED if context.named and not context.calls_for_runs else runs.reason
