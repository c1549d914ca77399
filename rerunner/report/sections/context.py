"""The context section: what each agent loads and what changed. A table, or on the page a tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from rerunner.common.text import plural
from rerunner.context.change import PUBLISHED, Change
from rerunner.report.blocks import (
    COMMENT,
    PAGE,
    TERMINAL,
    Block,
    Cell,
    Column,
    Details,
    Diff,
    Drawing,
    Paragraph,
    Repeated,
    Row,
    Section,
    Style,
    Table,
)
from rerunner.report.record import Report
from rerunner.report.sections.findings import severity
from rerunner.report.wording import (
    sides,
)

_WHEN = {"start": "at start", "touch": "on touch", "use": "on use", "never": "never"}

# Past this many, unchanged rows are counted instead of listed.
MOST_UNCHANGED = 6


# The gravest first.
_STATUS_STYLES: dict[str, Style] = {
    "missing": "very bad",
    "removed": "bad",
    "changed": "warn",
    "renamed": "warn",
    "added": "good",
    "unchanged": "quiet",
}
_COLUMNS = (
    Column("status"),
    Column("item", "name"),
    Column("kind"),
    Column("loads"),
    Column("detail", "remark"),
)


def table_sections(report: Report) -> Iterator[Section]:
    # Setups with the same files have no context diff, nor has an ablation.
    if report.ablation or (report.setups and not report.context):
        return
    shown_in = TERMINAL | COMMENT if _has_context(report) or _published_checked(report) else TERMINAL
    yield Section("Context", _table_blocks(report), hint=sides(report).replace("`", ""), shown_in=shown_in)


def tree_sections(report: Report) -> Iterator[Section]:
    if _has_context(report):
        yield Section("Context", _tree_blocks(report), shown_in=PAGE)


def _has_context(report: Report) -> bool:
    return bool(report.context) and report.outcome != "skipped"


def _table_blocks(report: Report) -> Iterator[Block]:
    listed, folded = _listed_and_folded(report)
    unchanged = f"{plural(len(folded), 'item')} unchanged"
    yield Paragraph(_reach(report))
    yield _table(listed)
    if folded:
        yield Paragraph(unchanged, "quiet", shown_in=TERMINAL)
    if checked := _published_checked(report):
        yield Paragraph(checked, "quiet")
    elif not report.context:
        yield Paragraph("No agent loads anything here.", "quiet")
    yield from (Paragraph(sentence, "quiet") for sentence in _start_tokens(report))
    yield Details(unchanged, [_table(folded)], shown_in=COMMENT)
    diffs = Repeated([Diff(change.name, change.patch)] for change in listed if change.patch)
    yield Details("What changed in the text", [diffs], shown_in=COMMENT)


def _published_checked(report: Report) -> str | None:
    """Counts the published skills and plugins that were checked, where no row shows them."""
    counts = ((report.skills_checked, "published skill"), (report.plugins_checked, "published plugin"))
    things = " and ".join(plural(count, noun) for count, noun in counts if count)
    if not things or any(change.agent == PUBLISHED for change in report.context):
        return None
    return f"Checked {things}." + ("" if report.context else " An agent that starts here loads nothing.")


def _table(changes: Sequence[Change]) -> Table:
    return Table(_COLUMNS, list(map(_row, changes)), terminal_headings=False, remark_after=1)


def _row(change: Change) -> Row:
    changed = change.status != "unchanged"
    style: Style = "plain" if changed else "quiet"
    return Row(
        Cell(change.status, _STATUS_STYLES[change.status], strong=changed),
        Cell(change.name, style),
        Cell(f"{kind_name(change)} ({change.agent})" if change.agent else kind_name(change), "quiet"),
        Cell(loads(change), "quiet"),
        Cell(change_detail(change), style),
    )


def _tree_blocks(report: Report) -> Iterator[Block]:
    yield Paragraph(_reach(report))
    yield Paragraph(_start_tokens(report))
    yield Paragraph("Token counts are estimates.", "quiet")
    yield Drawing("page-context.html.j2", partial(_tree_variables, report))


def _tree_variables(report: Report) -> dict[str, object]:
    from rerunner.report.drawings import load_tree

    return {
        "report": report,
        "load_tree": load_tree,
        "MOST_UNCHANGED": MOST_UNCHANGED,
        **{helper.__name__: helper for helper in (kind_name, loads, change_detail, token_cost, severity)},
    }


def _listed_and_folded(report: Report) -> tuple[list[Change], list[Change]]:
    """The rows to list, gravest first, and the unchanged rows that are too many to list."""
    rows = sorted(_merged_across_agents(report), key=lambda change: list(_STATUS_STYLES).index(change.status))
    unchanged = [change for change in rows if change.status == "unchanged"]
    if len(unchanged) <= MOST_UNCHANGED:
        return rows, []
    return rows[: -len(unchanged)], unchanged


def _merged_across_agents(report: Report) -> list[Change]:
    """Rows that differ only in their agent become one, whose `agent` lists them, or is empty for all."""
    if len(everyone := _agents(report)) < 2:
        return [c if c.agent == PUBLISHED else replace(c, agent="") for c in report.context]
    rows: dict[object, list[Change]] = {}
    for c in report.context:
        rows.setdefault((c.kind, c.name, c.path, c.status, c.when_base, c.when_head, c.patch), []).append(c)
    owners = ([change.agent for change in same] for same in rows.values())
    return [
        replace(same[0], agent="" if set(names) == set(everyone) else ", ".join(names))
        for same, names in zip(rows.values(), owners, strict=True)
    ]


def _agents(report: Report) -> list[str]:
    changed = (change.agent for change in report.context if change.agent != PUBLISHED)
    return list(dict.fromkeys([*report.covered_agents, *changed]))


def _reach(report: Report) -> str | None:
    """With several agents: which of them the change reaches."""
    if len(everyone := _agents(report)) < 2 or report.audit:
        return None
    live = (
        c for c in report.context if c.status != "unchanged" and {c.when_base, c.when_head} - {None, "never"}
    )
    counts = Counter(change.agent for change in live)
    if set(counts) == {PUBLISHED}:
        return None
    reached = ", ".join(f"`{name}` ({plural(counts[name], 'change')})" for name in everyone if counts[name])
    spared = ", ".join(f"`{name}`" for name in everyone if not counts[name])
    return " ".join(filter(None, (reached and f"Reaches {reached}.", spared and f"Does not reach {spared}.")))


def kind_name(change: Change) -> str:
    return "MCP server" if change.kind == "mcp_server" else change.kind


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


def _start_tokens(report: Report) -> list[str]:
    """A sentence for each agent whose start costs more or less than on base."""
    sentences = []
    for agent in _agents(report):
        rows = [change for change in report.context if change.agent == agent]
        if delta := sum(change.start_tokens_delta for change in rows):
            known = [change.start_tokens for change in rows if change.start_tokens is not None]
            totals = f" ({sum(known) - delta:,} → {sum(known):,})" if known else ""
            change = f"{abs(delta):,} {'more' if delta > 0 else 'fewer'} tokens"
            sentences.append(f"An estimated {change} at every start of {agent}{totals}.")
    if delta := sum(change.start_tokens_delta for change in report.context if change.agent == PUBLISHED):
        change = f"{abs(delta):,} {'more' if delta > 0 else 'fewer'} tokens"
        sentences.append(f"An estimated {change} at every start, for a user who installs all of it.")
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
