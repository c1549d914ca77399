"""The words for each part of a report, shared by the renderers. `Backticks` mark names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.context.change import Change
from rerunner.report.contrast import observation
from rerunner.report.record import Report, Revision
from rerunner.runs.records import SIDES, AgentUsed, Counts, PieceResult, Run, TaskResult
from rerunner.text import plural, printable

_WHEN = {"start": "at start", "touch": "on touch", "use": "on use", "never": "never"}
_STATUS_ORDER = ("missing", "removed", "changed", "renamed", "added", "unchanged")
_STOPPED = {"turns": "turn limit", "budget": "budget", "timeout": "time limit"}
# Past this many, unchanged rows are counted instead of listed.
MOST_UNCHANGED = 6


def sides(report: Report) -> str:
    if report.audit:
        return f"audit of {_revision(report.head)}"
    return f"{_revision(report.base)} → {_revision(report.head)}"


def _revision(revision: Revision) -> str:
    sha = revision.sha
    if sha is None or sha.startswith(revision.ref):
        return f"`{revision.ref[:7] if sha else revision.ref}`"
    return f"`{revision.ref}` ({sha[:7]})"


def context_rows(report: Report) -> tuple[list[Change], list[Change]]:
    """The rows to list, gravest first, and the unchanged rows that are too many to list."""
    rows = sorted(_once_for_all(report), key=lambda change: _STATUS_ORDER.index(change.status))
    unchanged = [change for change in rows if change.status == "unchanged"]
    if len(unchanged) <= MOST_UNCHANGED:
        return rows, []
    return rows[: -len(unchanged)], unchanged


def _once_for_all(report: Report) -> list[Change]:
    """Rows that differ only in their agent become one, whose `agent` lists them, or is empty for all."""
    if len(everyone := agents(report)) < 2:
        return [replace(change, agent="") for change in report.context]
    rows: dict[object, list[Change]] = {}
    for c in report.context:
        rows.setdefault((c.kind, c.name, c.path, c.status, c.when_base, c.when_head, c.patch), []).append(c)
    return [
        replace(
            same[0], agent="" if len(same) == len(everyone) else ", ".join(change.agent for change in same)
        )
        for same in rows.values()
    ]


def agents(report: Report) -> list[str]:
    return list(dict.fromkeys([*report.covered_agents, *(change.agent for change in report.context)]))


def reach(report: Report) -> str | None:
    """With several agents: which of them the change reaches."""
    if len(everyone := agents(report)) < 2 or report.audit:
        return None
    live = (
        c for c in report.context if c.status != "unchanged" and {c.when_base, c.when_head} - {None, "never"}
    )
    counts = Counter(change.agent for change in live)
    reached = ", ".join(f"`{name}` ({plural(counts[name], 'change')})" for name in everyone if counts[name])
    spared = ", ".join(f"`{name}`" for name in everyone if not counts[name])
    return " ".join(filter(None, (reached and f"Reaches {reached}.", spared and f"Does not reach {spared}.")))


def kind_name(change: Change) -> str:
    return "MCP server" if change.kind == "mcp_server" else change.kind


def kind(change: Change) -> str:
    """For a row of `context_rows`."""
    return f"{kind_name(change)} ({change.agent})" if change.agent else kind_name(change)


def check(report: Report, finding: Finding) -> str:
    return (
        f"{finding.check} ({finding.agent})"
        if finding.agent and len(report.covered_agents) > 1
        else finding.check
    )


def loads(change: Change) -> str:
    before, after = change.when_base, change.when_head
    if before and after and before != after:
        return f"{_WHEN[before]} → {_WHEN[after]}"
    if after:
        return _WHEN[after]
    return f"was {_WHEN[before]}" if before else ""


def change_detail(change: Change) -> str:
    edited = change.lines_added or change.lines_removed
    parts = (
        edited and f"+{change.lines_added} \N{MINUS SIGN}{change.lines_removed}",
        change.renamed_from not in (None, change.path) and f"from `{change.renamed_from}`",
        change.renamed_to not in (None, change.path) and f"moved to `{change.renamed_to}`",
        change.detail,
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def start_tokens(report: Report) -> list[str]:
    """A sentence for each agent whose start costs more or less than on base."""
    sentences = []
    for agent in agents(report):
        rows = [change for change in report.context if change.agent == agent]
        if delta := sum(change.start_tokens_delta for change in rows):
            known = [change.start_tokens for change in rows if change.start_tokens is not None]
            totals = f" ({sum(known) - delta:,} → {sum(known):,})" if known else ""
            change = f"{abs(delta):,} {'more' if delta > 0 else 'fewer'} tokens"
            sentences.append(f"An estimated {change} at every start of {agent}{totals}.")
    return sentences


def token_cost(change: Change) -> str:
    """An item's size on each side, and what a start pays for it where that is another figure."""
    before, after = change.tokens_base, change.tokens_head
    parts = []
    if before is not None or after is not None:
        sizes = [after] if change.status == "added" or before == after else [before, after]
        parts.append(" → ".join(f"{size or 0:,}" for size in sizes) + " tokens")
    if change.start_tokens_delta:
        parts.append(f"{change.start_tokens_delta:+,} at start".replace("-", "\N{MINUS SIGN}"))
    elif change.start_tokens and change.start_tokens != after:
        parts.append(f"{change.start_tokens:,} at start")
    return ", ".join(parts)


def finding_groups(report: Report) -> tuple[list[Finding], list[Finding]]:
    """Those to act on, blocking ones first; and those that are only listed, because base has them too."""
    ranked = sorted(report.findings, key=lambda finding: not finding.blocking)
    return [f for f in ranked if f.new or f.blocking], [f for f in ranked if not (f.new or f.blocking)]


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


def task_name(report: Report, task: TaskResult) -> str:
    several_agents = len({other.agent for other in report.tasks}) > 1
    return f"{task.id} ({task.agent})" if several_agents else task.id


def score(counts: Counts) -> str:
    return f"{counts.passed}/{counts.counted}" if counts.counted else "-"


def p_value(task: TaskResult) -> str:
    if task.p_value is None or task.verdict == "PASS":
        return ""
    return p_text(task.p_value)


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def run_origins(task: TaskResult) -> Iterator[str]:
    """Where an adaptive task stopped, and which runs an earlier review made."""
    if task.adaptive and task.runs:
        made = max(Counter(run.side for run in task.runs).values())
        yield f"stopped after {made} of at most {task.adaptive[1]} runs a side"
    for side in SIDES:
        if cached := sum(run.cached for run in task.runs if run.side == side):
            yield f"{plural(cached, f'{side} run')} cached"


def piece_score(piece: PieceResult) -> str:
    return f"{piece.passed}/{piece.runs}" if piece.runs else "-"


def piece_note(piece: PieceResult) -> str:
    if piece.skipped:
        return f"not tried: {piece.skipped}"
    return "likely cause" if piece.likely_cause else ""


def searched(report: Report) -> list[TaskResult]:
    """The tasks whose root cause was looked for."""
    return [task for task in report.tasks if task.root_cause or task.root_cause_summary]


def ranked_pieces(task: TaskResult) -> list[PieceResult]:
    return sorted(task.root_cause, key=lambda piece: (not piece.likely_cause, bool(piece.skipped)))


def task_notes(task: TaskResult) -> list[str]:
    """What the counts alone do not tell."""
    notes = [f"Not run: {task.not_run}"] if task.not_run else []
    if task.tested_nothing:
        notes.append(f"Tested nothing: {task.tested_nothing}")
    if seen := observation(task):
        notes.append(seen)
    if task.triage:
        notes.append(f"{task.triage.recommendation.capitalize()} it. {task.triage.evidence[-1]}")
    for side in SIDES:
        events = Counter(event for run in task.runs if run.side == side for event in mishaps(run))
        notes += [f"{plural(count, f'{side} run')} {event}" for event, count in events.items()]
    return notes


def mishaps(run: Run) -> Iterator[str]:
    if run.outcome == "errored":
        weight = "counted as not passed" if run.counted else "not counted"
        yield f"errored ({weight}): {run.error or 'cause unknown'}"
    if run.stopped_by:
        yield f"hit the {_STOPPED.get(run.stopped_by, run.stopped_by)}"
    if run.denied_tools:
        yield f"had tools denied: {', '.join(sorted(set(run.denied_tools)))}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def notes(report: Report) -> list[str]:
    """The report's notes, led by why nothing ran where the headline does not say it."""
    in_headline = (
        report.untested or report.outcome == "skipped" or report.runs_state == "partial" or bool(report.plan)
    )
    return [report.reason, *report.notes] if report.reason and not in_headline else list(report.notes)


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
    return ", ".join(parts)
