"""The words that several parts of a report share: sides, money, task names and scores."""

from __future__ import annotations

from collections.abc import Sequence

from rerunner.common.text import without_colour
from rerunner.report.record import Report, Revision
from rerunner.runs.records import Counts, GradeCounts, GradeResult, TaskResult

LIMIT_NAMES = {"turns": "turn limit", "budget": "budget", "timeout": "time limit"}


def sides(report: Report) -> str:
    if report.ablation:
        return f"ablation of {_revision(report.head)}"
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


def task_name(report: Report, task: TaskResult) -> str:
    several_agents = len({other.agent for other in report.tasks}) > 1
    return f"{task.id} ({task.agent})" if several_agents else task.id


def task_clauses(report: Report, phrases: Sequence[tuple[TaskResult, str]]) -> list[str]:
    """A clause for each task: its name, then its phrase."""
    return [f"`{task_name(report, task)}` {phrase}" for task, phrase in phrases]


def first_clauses(clauses: list[str], rest: str, most: int = 1) -> list[str]:
    """The first `most` clauses, and one that counts the others as `rest`."""
    more = len(clauses) - most
    return [*clauses[:most], f"{more} more {rest}"] if more > 0 else clauses


def as_name(text: str) -> str:
    """Marks text as a name, on one line. A backtick in it would end the name early."""
    return "`{}`".format(" ".join(without_colour(text).replace("`", "'").split()))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def score(counts: Counts | GradeCounts) -> str:
    return f"{counts.passed}/{counts.counted}" if counts.counted else "-"


def p_value(result: TaskResult | GradeResult) -> str:
    if result.p_value is None or result.verdict == "PASS":
        return ""
    return p_text(result.p_value)


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
