"""The ablation section: each piece of the handbook, its tokens, and what its removal did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

from rerunner.common.text import as_clause, listed, plural
from rerunner.report.blocks import Cell, Column, Drawing, Paragraph, Row, Section, Style, Table
from rerunner.report.record import Report
from rerunner.report.wording import as_name
from rerunner.runs.records import Ablated
from rerunner.stats.ablation import Contrast, Status, WhyNotReached

_MOST_NAMED, _MOST_BARS = 3, 40
_COLUMNS = (Column("piece", "name"), Column("tokens", "number"), Column("status"), Column("notes", "remark"))
_STYLES: dict[Status, Style] = {
    "needed": "good",
    "needed-together": "good",
    "no-effect-seen": "plain",
    "not-reached": "quiet",
}
_WHY_NOT_REACHED: dict[WhyNotReached | None, str] = {
    "never-loaded": "it loaded in no run",
    "never-passed": "nothing passed even with the whole handbook",
    "budget": "the runs ended before it was settled",
    "unsettled": "the runs neither confirmed an effect nor ruled one out",
}
_MEANINGS: dict[Status, str] = {
    "needed": "Needed: a pass rate fell without it, and fell again on fresh runs.",
    "needed-together": (
        "Needed together: these stand in for each other, as when a rule is said twice. "
        "A pass rate fell with all of them gone, and fresh runs confirmed it."
    ),
    "no-effect-seen": (
        "No effect seen: these were removed together, and no pass rate fell beyond chance. "
        "That speaks only for these tasks and expectations, and a piece may matter to work that they "
        "do not test. `rerunner draft --all` proposes more tests."
    ),
}


class _Share(NamedTuple):
    """The pieces of one status. `start` and `width` are percentages of all tokens."""

    status: Status
    pieces: int
    tokens: int
    start: float
    width: float


def sections(report: Report) -> Iterator[Section]:
    if not (pieces := report.ablation):
        return
    seen = {piece.status for piece in pieces}
    rows = [_row(piece) for status in _STYLES for piece in pieces if piece.status == status]
    total = Row("in all", f"{sum(piece.tokens for piece in pieces):,}", "", "")
    tally = ", ".join(f"{share.pieces:,} {_words(share.status)}" for share in _shares(pieces))
    meanings = [meaning for status, meaning in _MEANINGS.items() if status in seen]
    yield Section(
        "What each piece earns",
        [
            Drawing("page-ablation.html.j2", partial(_picture, pieces)),
            Table(_COLUMNS, rows, total=total, essential=True, tally=tally),
            Paragraph([*meanings, "Token counts are estimates."], "quiet"),
        ],
    )


def summary(report: Report) -> str:
    """The headline's clause: how many pieces ended in each status."""
    pieces = report.ablation
    parts = (
        f"{share.pieces:,} {_words(share.status)} ({plural(share.tokens, 'token')})"
        for share in _shares(pieces)
    )
    runs = plural(report.ablation_runs, "run")
    return f"{plural(len(pieces), 'piece')} of the handbook, after {runs}: {', '.join(parts)}"


def is_settled(report: Report) -> bool:
    """Whether every piece that could be tried has an answer, and there is at least one."""
    untried = [piece for piece in report.ablation if piece.status == "not-reached"]
    left_open = any(piece.why_not_reached not in (None, "never-loaded") for piece in untried)
    return len(untried) < len(report.ablation) and not left_open


def _words(status: Status) -> str:
    return "with no effect seen" if status == "no-effect-seen" else status.replace("-", " ")


def _label(piece: Ablated) -> str:
    return "to be tried" if piece.why_not_reached == "dry-run" else piece.status.replace("-", " ")


def _row(piece: Ablated) -> Row:
    is_needed = bool(piece.needed_by)
    status = Cell(_label(piece), _STYLES[piece.status], strong=is_needed)
    return Row(piece.piece, f"{piece.tokens:,}", status, _note(piece), urgent=is_needed)


def _note(piece: Ablated) -> str:
    if piece.status == "not-reached":
        return as_clause(piece.reason) if piece.reason else _WHY_NOT_REACHED.get(piece.why_not_reached, "")
    if piece.status == "no-effect-seen":
        if piece.missed_drop is None:
            return ""
        points = plural(ceil(round(piece.missed_drop * 100, 6)), "point")
        counts = "".join(f" ({_counts(each)})" for each in piece.evidence[:1])
        return f"could have missed a drop of {points}{counts}"
    counts_of = {each.measure: f" ({_counts(each)})" for each in reversed(piece.evidence)}
    named = [f"{as_name(name)}{counts_of.get(name, '')}" for name in piece.needed_by[:_MOST_NAMED]]
    if more := len(piece.needed_by) - len(named):
        named.append(f"{more:,} more")
    others = f"; together with {listed(piece.together_with, _MOST_NAMED)}" if piece.together_with else ""
    return f"by {', '.join(named)}{others}"


def _counts(contrast: Contrast) -> str:
    kept, removed = (
        f"{contrast.with_passed}/{contrast.with_runs}",
        f"{contrast.without_passed}/{contrast.without_runs}",
    )
    return f"{kept} with, {removed} without"


def _shares(pieces: Sequence[Ablated]) -> Iterator[_Share]:
    total, start = sum(piece.tokens for piece in pieces) or 1, 0.0
    for status in _STYLES:
        if sizes := [piece.tokens for piece in pieces if piece.status == status]:
            width = sum(sizes) / total * 100
            yield _Share(status, len(sizes), sum(sizes), round(start, 2), round(width, 2))
            start += width


def _picture(pieces: Sequence[Ablated]) -> dict[str, object]:
    """A bar for each piece, the largest first. A long handbook keeps its needed pieces and its largest."""
    kept = sorted(pieces, key=lambda piece: (not piece.needed_by, -piece.tokens))[:_MOST_BARS]
    most = max(piece.tokens for piece in kept) or 1
    ranked = sorted(kept, key=lambda piece: -piece.tokens)
    return {
        "shares": list(_shares(pieces)),
        "bars": [(piece, _label(piece), round(piece.tokens / most * 100, 1)) for piece in ranked],
        "left_out": len(pieces) - len(kept),
    }
