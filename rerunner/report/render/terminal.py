"""The report for a terminal or a log. One layout serves both; only a terminal gets colour and wrapping."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rerunner.checks.finding import Finding
from rerunner.common.text import plural, printable
from rerunner.report import (
    context_wording,
    finding_wording,
    insight_wording,
    plan_wording,
    task_wording,
    wording,
)
from rerunner.report.excerpt import excerpt_lines
from rerunner.report.record import Report
from rerunner.report.summary import SCRIPTED, headline, tone

if TYPE_CHECKING:
    from rich.console import RenderableType

# Text and its style.
Cell = tuple[str, str]

_STYLES = {
    "missing": "bold red",
    "removed": "red",
    "changed": "yellow",
    "renamed": "yellow",
    "added": "green",
    "blocks": "bold red",
    "warning": "bold yellow",
    "PASS": "green",
    "IMPROVED": "bold green",
    "REGRESSED": "bold red",
    "INCONCLUSIVE": "yellow",
}
_HEADLINE_STYLES = {"bad": "bold red", "warn": "bold yellow", "unsettled": "bold cyan", "good": "bold green"}
# A longer cell pushes its own row out, and not the whole column.
_WIDEST_COLUMN = 32
_PAGE = 80


@dataclass(frozen=True)
class _Line:
    cells: Sequence[Cell] = ()
    indent: int = 0
    # Source is shown as it is: its backticks mark nothing, and wrapping would move the carets.
    verbatim: bool = False


def render(report: Report) -> str:
    """Plain text, in which nothing is wrapped or cut, so that a path can be searched for."""
    lines = (" " * line.indent + "  ".join(text for text, _ in line.cells) for line in _lines(report))
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def styled(report: Report) -> Iterator[RenderableType]:
    from rich.padding import Padding
    from rich.text import Text

    for line in _lines(report):
        text = Text("  ").join(Text(printable(words), style) for words, style in line.cells)
        text.rstrip()
        if line.verbatim:
            text.no_wrap, text.overflow = True, "ellipsis"
        else:
            text.highlight_regex("`[^`]+`", "cyan")
        yield Padding(text, (0, 0, 0, line.indent), expand=False) if line.indent else text


def _lines(report: Report) -> Iterator[_Line]:
    if report.scripted:
        yield _Line([(SCRIPTED, "magenta")])
        yield _Line()
    yield _Line([(headline(report), _HEADLINE_STYLES[tone(report)])])
    yield from (_Line([(note, "")]) for note in wording.notes(report))
    if report.outcome == "skipped":
        return
    for section in (_alerts, _context, _findings, _plan, _tasks, _root_causes, _usage, _facts):
        if lines := list(section(report)):
            yield _Line()
            yield from lines


def _alerts(report: Report) -> Iterator[_Line]:
    for heading, sentences in wording.alerts(report):
        yield _Line([(heading, "bold yellow")])
        yield from (_Line([(sentence, "")], 2) for sentence in sentences)


def _context(report: Report) -> Iterator[_Line]:
    yield _Line([("Context", "bold"), (wording.sides(report).replace("`", ""), "dim")])
    if reach := context_wording.reach(report):
        yield _Line([(reach, "")], 2)
    listed, folded = context_wording.context_rows(report)
    rows = [
        [
            (change.status, _STYLES.get(change.status, "dim")),
            (change.name, "dim" if change.status == "unchanged" else ""),
            (context_wording.kind(change), "dim"),
            (context_wording.loads(change), "dim"),
        ]
        for change in listed
    ]
    for change, cells in zip(listed, _aligned(rows), strict=True):
        detail = (context_wording.change_detail(change), "dim" if change.status == "unchanged" else "")
        yield from _row(cells, detail, 4 + len(cells[0][0]))
    if folded:
        yield _Line([(f"{plural(len(folded), 'item')} unchanged", "dim")], 2)
    if not report.context:
        yield _Line([("No agent loads anything here.", "dim")], 2)
    yield from (_Line([(sentence, "dim")], 2) for sentence in context_wording.start_tokens(report))


def _findings(report: Report) -> Iterator[_Line]:
    current, old = finding_wording.finding_groups(report)
    for index, finding in enumerate((*current, *old)):
        is_old = index >= len(current)
        # Old ones stand close and say less, so that they do not bury the change's own.
        if index <= len(current):
            yield _Line() if index else _Line([("Findings", "bold")])
        severity = finding_wording.severity(finding)
        style = _STYLES.get(severity, "dim")
        place, check = finding_wording.place(finding), finding_wording.check(report, finding)
        yield _Line([(severity, style), (place, "bold"), (check, "dim")], 2)
        if is_old and not finding.waived:
            yield _Line([(finding_wording.finding_line(finding), "")], 4)
        else:
            yield from _explained(finding, style)


def _explained(finding: Finding, style: str) -> Iterator[_Line]:
    yield _Line([(finding.message, "")], 4)
    for text, text_style in zip(excerpt_lines(finding), ("", style), strict=False):
        yield _Line([(text, text_style)], 4, verbatim=True)
    if finding.waived:
        yield _Line([(f"Waived: {finding.waived}", "yellow")], 4)
    elif finding.fix:
        yield _Line([(f"Fix: {finding.fix}", "green")], 4)


def _tasks(report: Report) -> Iterator[_Line]:
    if report.tasks:
        yield _Line([("Tasks", "bold"), ("runs passed, base v head", "dim")])
    rows = [
        [
            (task_wording.task_name(report, task), ""),
            (f"{task_wording.score(task.base)} v {task_wording.score(task.head)}", "bold"),
            (task.verdict, _STYLES[task.verdict]),
        ]
        for task in report.tasks
    ]
    for task, cells in zip(report.tasks, _aligned(rows), strict=True):
        yield from _row(cells, (insight_wording.certainty(report, task), "dim"), 4)
        notes = (*task_wording.task_notes(task), *insight_wording.usage_notes(report, task))
        yield from (_Line([(note, "yellow")], 4) for note in notes)
    yield from (_Line([(note, "dim")], 2) for note in insight_wording.suite_notes(report))
    if untested := insight_wording.not_loaded(report):
        yield _Line([(untested, "yellow")], 2)


def _root_causes(report: Report) -> Iterator[_Line]:
    for index, task in enumerate(task_wording.searched(report)):
        if index:
            yield _Line()
        title = f"Root cause of {task_wording.task_name(report, task)}"
        yield _Line([(title, "bold"), ("runs passed on head with each piece undone", "dim")])
        pieces = task_wording.ranked_pieces(task)
        rows = [[(task_wording.piece_score(piece), "bold"), (piece.piece, "")] for piece in pieces]
        for piece, cells in zip(pieces, _aligned(rows), strict=True):
            yield from _row(
                cells, (task_wording.piece_note(piece), "bold red" if piece.likely_cause else "dim"), 4
            )
        if task.root_cause_summary:
            yield _Line([(task.root_cause_summary, "")], 2)


def _usage(report: Report) -> Iterator[_Line]:
    if table := insight_wording.usage_table(report, means=False):
        yield _Line([("Change per run", "bold"), (insight_wording.USAGE_KEY, "dim")])
        yield from _table(table)


def _plan(report: Report) -> Iterator[_Line]:
    if report.plan:
        yield _Line([("Plan", "bold"), ("both sides together", "dim")])
        yield from _table(plan_wording.table(report.plan))


def _facts(report: Report) -> Iterator[_Line]:
    rows = [[(label, "dim"), (value.replace("`", ""), "")] for label, value in wording.facts(report)]
    return (_Line(cells) for cells in _aligned(rows))


def _row(cells: Sequence[Cell], detail: Cell, indent: int) -> Iterator[_Line]:
    """The detail follows the cells, or stands under them where the page is too narrow."""
    if not detail[0] or 2 + sum(len(text) + 2 for text, _ in cells) + len(detail[0]) <= _PAGE:
        yield _Line([*cells, detail], 2)
    else:
        yield _Line(cells, 2)
        yield _Line([detail], indent)


def _table(table: Sequence[Sequence[str]]) -> Iterator[_Line]:
    rows = [[(text, "" if index else "dim") for text in row] for index, row in enumerate(table)]
    return (_Line(cells, 2) for cells in _aligned(rows))


def _aligned(rows: Sequence[Sequence[Cell]]) -> list[list[Cell]]:
    columns = zip(*rows, strict=True)
    widths = [min(max(len(text) for text, _ in column), _WIDEST_COLUMN) for column in columns]
    return [
        [(text.ljust(width), style) for (text, style), width in zip(row, widths, strict=True)] for row in rows
    ]
