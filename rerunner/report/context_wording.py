"""The words for the context diff. `Backticks` mark names."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from rerunner.common.text import plural
from rerunner.context.change import Change
from rerunner.report.record import Report

_WHEN = {"start": "at start", "touch": "on touch", "use": "on use", "never": "never"}
_STATUS_ORDER = ("missing", "removed", "changed", "renamed", "added", "unchanged")
# Past this many, unchanged rows are counted instead of listed.
MOST_UNCHANGED = 6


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
