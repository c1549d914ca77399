"""Joins the shards of a review into the report that one job would have given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.context.change import Change
from rerunner.report.insights import with_insights
from rerunner.report.record import Report
from rerunner.report.shards import Part
from rerunner.runs.records import INTERRUPTED, RunsState, StopReason, TaskResult
from rerunner.runs.results import tally

_GRAVEST_FIRST: tuple[StopReason, ...] = ("interrupted", "refused", "cannot-run", "outage", "budget")


def merge(parts: Sequence[Part]) -> Report:
    reports = [part.report for part in parts]
    # A shard that was dealt no task has nothing to add.
    busy = [each for each in reports if each.tasks or each.untested or each.stop_reason]
    busy = busy or reports[:1]
    lead = next((each for each in busy if each.tasks), busy[0])
    placed = {
        place: task
        for part in parts
        for place, task in zip(part.shard.places, part.report.tasks, strict=False)
    }
    tasks = tuple(placed[place] for place in sorted(placed))
    findings = _findings(reports, tasks)
    stops = (each.stop_reason for each in reports if each.stop_reason)
    stop = min(stops, key=_GRAVEST_FIRST.index, default=None)
    state, reason = _state(busy, tasks, stop)
    agents = {agent.name: agent for each in busy for agent in each.agents}
    isolations = dict.fromkeys(each.isolation for each in busy if each.isolation)
    whole = replace(
        lead,
        shard=None,
        outcome="blocked" if any(each.outcome == "blocked" for each in reports) else lead.outcome,
        runs_state=state,
        reason=reason,
        stop_reason=stop,
        runs_due=any(each.runs_due for each in reports),
        runs_required=any(each.runs_required for each in reports),
        command_missing=any(each.command_missing for each in reports),
        not_tested=tuple(dict.fromkeys(file for each in reports for file in each.not_tested)),
        untested=any(each.untested for each in busy) and not any(r.counted for t in tasks for r in t.runs),
        context=_context(lead, busy),
        findings=findings,
        tasks=tasks,
        cost_usd=_cost(reports),
        notes=_notes(busy, tasks),
        agents=tuple(agents[name] for name in dict.fromkeys(task.agent for task in tasks) if name in agents),
        isolation=", ".join(isolations) or None,
        scripted=any(each.scripted for each in busy),
    )
    return with_insights(whole)


def _context(lead: Report, reports: Sequence[Report]) -> tuple[Change, ...]:
    """Only a shard that ran an agent knows what that agent's MCP servers said."""
    served = {
        (row.agent, row.name, row.path): row
        for each in reversed(reports)
        for row in each.context
        if row.kind == "mcp_server" and any(task.agent == row.agent for task in each.tasks)
    }
    return tuple(
        served.get((row.agent, row.name, row.path), row) if row.kind == "mcp_server" else row
        for row in lead.context
    )


def _findings(reports: Sequence[Report], tasks: Sequence[TaskResult]) -> tuple[Finding, ...]:
    """Layer 1's come from one shard, since a judging model words them differently each time."""
    order = {(task.id, task.agent): place for place, task in enumerate(tasks)}
    first = next((each for each in reports if each.shard and each.shard.plan), reports[0])
    others = (f for each in reports for f in each.findings if f.blocking or f.task)
    distinct = dict.fromkeys((*first.findings, *others))
    return tuple(
        sorted(distinct, key=lambda f: (not f.blocking, order.get((f.task or "", f.agent or ""), -1)))
    )


def _state(
    reports: Sequence[Report], tasks: Sequence[TaskResult], stop: StopReason | None
) -> tuple[RunsState, str | None]:
    if stop == "interrupted":
        return tally.state(tasks, INTERRUPTED, True)
    if stop is None and all(each.tasks for each in reports):
        # Nothing stopped early, so the reason only counts runs, and is counted again.
        return tally.state(tasks, None, False)
    states = {each.runs_state for each in reports}
    reasons = dict.fromkeys(each.reason for each in reports if each.reason)
    return states.pop() if len(states) == 1 else "partial", " ".join(reasons) or None


def _cost(reports: Sequence[Report]) -> float | None:
    known = [each.cost_usd for each in reports if each.cost_usd is not None]
    return round(sum(known), 6) if any(known) or len(known) == len(reports) else None


def _notes(reports: Sequence[Report], tasks: Sequence[TaskResult]) -> tuple[str, ...]:
    custom = {agent.name for each in reports for agent in each.agents if not agent.connection}
    of_one_shard = {note for each in reports for note in tally.cost_notes(each.tasks, custom)}
    notes = (note for each in reports for note in each.notes if note not in of_one_shard)
    return tuple(dict.fromkeys((*notes, *tally.cost_notes(tasks, custom))))
