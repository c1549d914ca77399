"""The tables of grades: the suite-wide expectations, and each task's own grades."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rerunner.common.text import plural
from rerunner.report import grades
from rerunner.report.blocks import (
    COMMENT,
    TERMINAL,
    Block,
    Cell,
    Column,
    Details,
    Drawing,
    Heading,
    Paragraph,
    Repeated,
    Row,
    Section,
    Style,
    Table,
)
from rerunner.report.grades import Graded
from rerunner.report.record import Report
from rerunner.report.sections import root_cause
from rerunner.report.wording import first_clauses, score, task_name
from rerunner.runs.records import GradeResult, TaskResult

# The gravest first.
VERDICT_STYLES: dict[str, Style] = {
    "REGRESSED": "very bad",
    "unknown": "warn",
    "INCONCLUSIVE": "warn",
    "IMPROVED": "very good",
    "PASS": "good",
    "watched": "quiet",
}
_MOST_CASES = 3
_HINT = "runs in which it held, base v head"


class GradeLine(NamedTuple):
    """One grade in words, for a table's row."""

    name: str
    base: str
    head: str
    verdict: str
    trust: str
    notes: list[str]


def grade_lines(report: Report, task: TaskResult | None) -> list[GradeLine]:
    """A task's own grades, or without a task the suite-wide entries. The gravest come first."""
    results = grades.own_grades(task) if task else report.expectations
    lines = (_line(report, Graded(grade, task)) for grade in results)
    return sorted(lines, key=lambda line: list(VERDICT_STYLES).index(line.verdict))


def _line(report: Report, each: Graded) -> GradeLine:
    grade, failure = each.grade, grades.failure(report, each)
    return GradeLine(
        grades.row_name(report, each),
        score(grade.base),
        score(grade.head),
        grades.verdict_word(grade),
        grades.trust(grade),
        [failure] if failure else [],
    )


def sections(report: Report) -> Iterator[Section]:
    if report.expectations:
        yield Section("Expectations", _suite_blocks(report), hint=_HINT)


def _suite_blocks(report: Report) -> Iterator[Block]:
    lines = grade_lines(report, None)
    explained = [
        (grades.row_name(report, Graded(grade)), grade)
        for grade in report.expectations
        if root_cause.was_searched(grade)
    ]
    yield Paragraph(
        "What the suite asks of every task, and the runs in which it held.", "quiet", shown_in=~TERMINAL
    )
    yield _table("expectation", lines, essential=True)
    yield Repeated((root_cause.blocks(*each) for each in explained), shown_in=TERMINAL | COMMENT)
    yield Drawing(
        "page-expectations.html.j2", lambda: {"lines": lines, "explained": explained, "pieces": root_cause}
    )


def task_sections(report: Report) -> Iterator[Section]:
    """The page has a task's grades in its card instead."""
    graded = sorted((task for task in report.tasks if grades.own_grades(task)), key=_gravity)
    clean = [task for task in graded if all(map(_always_held, task.grades))]
    others = [task for task in graded if not all(map(_always_held, task.grades))]

    def tables(tasks: Sequence[TaskResult]) -> Repeated:
        return Repeated(_task_blocks(report, task) for task in tasks)

    folded = Details(f"The grades of {plural(len(clean), 'task')}, which held in every run", [tables(clean)])
    cases = [task for task in others if task.source][_MOST_CASES:]
    more = Details(f"The grades of {plural(len(cases), 'more case')}", [tables(cases)])
    yield Section(
        "", [tables([task for task in others if task not in cases]), more, folded], shown_in=COMMENT
    )
    yield Section("", [tables(graded)], shown_in=TERMINAL)


def _gravity(task: TaskResult) -> int:
    return min(list(VERDICT_STYLES).index(grades.verdict_word(grade)) for grade in task.grades)


def _always_held(grade: GradeResult) -> bool:
    return not grade.unknown and all(0 < side.passed == side.counted for side in (grade.base, grade.head))


def _task_blocks(report: Report, task: TaskResult) -> Iterator[Block]:
    yield Heading("Grades of", task_name(report, task), _HINT)
    yield _table("grade", grade_lines(report, task))
    for grade in filter(root_cause.was_searched, task.grades):
        yield from root_cause.blocks(grade.name, grade)


def _table(heading: str, lines: Sequence[GradeLine], essential: bool = False) -> Table:
    # A terminal has the counts first: a long name would push them out of line.
    columns = (
        Column("base v head", shown_in=TERMINAL),
        Column("verdict", shown_in=TERMINAL),
        Column(heading, "name"),
        Column("base", "number", shown_in=COMMENT),
        Column("head", "number", shown_in=COMMENT),
        Column("verdict", shown_in=COMMENT),
        Column("notes", "remark"),
    )
    return Table(
        columns,
        list(map(_row, lines)),
        essential=essential,
        tally=tally([line.verdict for line in lines]),
        terminal_headings=False,
        shown_in=TERMINAL | COMMENT,
    )


def tally(verdicts: Sequence[str]) -> str:
    return f"In all: {', '.join(f'{count} {verdict}' for verdict, count in Counter(verdicts).items())}."


def _row(line: GradeLine) -> Row:
    regressed = line.verdict == "REGRESSED"
    verdict = Cell(line.verdict, VERDICT_STYLES[line.verdict], strong=regressed)
    return Row(
        Cell(f"{line.base} v {line.head}", "bold"),
        verdict,
        line.name,
        line.base,
        line.head,
        verdict,
        Cell(line.trust, "quiet", short="; ".join(filter(None, (line.trust, "…"))) if line.notes else None),
        notes=line.notes,
        urgent=regressed,
    )


def drops(report: Report) -> list[str]:
    """Clauses for the headline on the grades that regressed."""
    return _moved(report, "REGRESSED")


def remarks(report: Report) -> list[str]:
    return first_clauses(_moved(report, "IMPROVED"), "improved")


def _moved(report: Report, verdict: str) -> list[str]:
    """Leaves out a grade whose task has the same verdict: the task's clause names it."""
    return [
        f"{grades.subject(report, each)} {verdict.lower()} "
        f"from {score(each.grade.base)} to {score(each.grade.head)}{root_cause.likely_cause(each.grade)}"
        for each in grades.every_grade(report)
        if each.grade.verdict == verdict and not (each.task and each.task.verdict == verdict)
    ]


def doubts(report: Report) -> list[str]:
    """Clauses on the expectations that head mostly breaks, bar those that a regression already tells of."""
    return [
        f"{grades.subject(report, each)} held in only "
        f"{each.grade.head.passed} of {plural(each.grade.head.counted, 'head run')}"
        for each in grades.every_grade(report)
        if grades.seldom_holds(each.grade)
        and each.grade.verdict != "REGRESSED"
        and not (each.task and each.task.verdict == "REGRESSED")
    ]
