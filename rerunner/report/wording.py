"""The words for a review as a whole: its sides, notes, alerts and cost. `Backticks` mark names."""

from __future__ import annotations

from rerunner.common.text import plural
from rerunner.report.record import Report, Revision
from rerunner.runs.records import AgentUsed, Run


def sides(report: Report) -> str:
    if report.audit:
        return f"audit of {_revision(report.head)}"
    return f"{_revision(report.base)} → {_revision(report.head)}"


def _revision(revision: Revision) -> str:
    sha = revision.sha
    if sha is None or sha.startswith(revision.ref):
        return f"`{revision.ref[:7] if sha else revision.ref}`"
    return f"`{revision.ref}` ({sha[:7]})"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def notes(report: Report) -> list[str]:
    """The report's notes, led by why nothing ran where the headline does not say it."""
    in_headline = report.untested or report.outcome == "skipped" or report.stop_reason or report.plan
    reason = [report.reason] if report.reason and not in_headline else []
    return [*reason, *(() if report.outcome == "skipped" else _not_tested(report)), *report.notes]


def _not_tested(report: Report) -> list[str]:
    sentences = (f"Not tested: `{each.path}`: {each.why}. {each.fix or ''}" for each in report.not_tested)
    return list(dict.fromkeys(sentence.strip() for sentence in sentences))


def alerts(report: Report) -> list[tuple[str, list[str]]]:
    """What a reviewer must see before anything else, as headings and their sentences."""
    callouts = dict.fromkeys(change.callout for change in report.context if change.callout)
    groups = (
        ("This change loosens its own review", list(report.loosened)),
        ("This change lets the agent do more", list(callouts)),
    )
    return [(heading, sentences) for heading, sentences in groups if sentences]


def facts(report: Report) -> list[tuple[str, str]]:
    """How the runs were made, as labels and values."""
    runs = [run for task in report.tasks for run in task.runs]
    if not runs:
        return []
    rows = [("Agent", _agent(report, agent)) for agent in report.agents]
    if report.isolation:
        rows.append(("Isolation", report.isolation))
    cached = [run for run in runs if run.cached]
    cost = f"{dollars(report.cost_usd)} for {plural(len(runs) - len(cached), 'run')}"
    if report.cost_usd and any(piece.runs for task in report.tasks for piece in task.root_cause):
        cost += " and the root-cause search"
    if report.scripted:
        cost += ", had a real model answered"
    rows.append(("Cost", cost))
    return [*rows, ("Cache", _saving(cached))] if cached else rows


def _saving(cached: list[Run]) -> str:
    reused = f"{plural(len(cached), 'run')} from the cache"
    known = [run.cost_usd for run in cached if run.cost_usd is not None]
    if not known:
        return reused
    return f"{reused} saved {'at least ' if len(known) < len(cached) else ''}{dollars(sum(known))}"


def _agent(report: Report, agent: AgentUsed) -> str:
    parts = [f"{agent.name} {agent.version}" if agent.version else agent.name]
    if agent.base_model != agent.head_model:
        before, after = agent.base_model or "default", agent.head_model or "default"
        parts.append(f"pinned to `{before}` on base and `{after}` on head")
    runs = [run for task in report.tasks if task.agent == agent.name for run in task.runs]
    models = ", ".join(f"`{name}`" for name in sorted({name for run in runs for name in run.models or ()}))
    if models:
        parts.append(f"{'scripted as' if agent.connection == 'scripted' else 'answered by'} {models}")
    if agent.connection == "direct":
        parts.append("held the credentials and connected directly")
    if agent.permissions == "approve":
        parts.append("with every permission prompt approved")
    elif agent.permissions == "project":
        parts.append("with only the permissions that the repository gives")
    return ", ".join(parts)
