"""A report's grades as its sections and headline need them: whose each is, and what there is to say of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rerunner.common.masking import mask
from rerunner.common.text import as_clause, plural, without_colour
from rerunner.grading.rubric import is_opinion
from rerunner.report.record import Report
from rerunner.report.wording import as_name, p_value, shortened, task_name
from rerunner.runs.records import GradeResult, Run, TaskResult

OPINION = "a model's opinion"

_LONGEST_NAME, _LONGEST_DETAIL = 100, 300


class Graded(NamedTuple):
    """A grade's result, and the task that owns it. A suite-wide entry has no task."""

    grade: GradeResult
    task: TaskResult | None = None


def own_grades(task: TaskResult) -> tuple[GradeResult, ...]:
    """Empty for a task with only a check, whose one grade says no more than the task's own counts."""
    return () if all(grade.name == "check" for grade in task.grades) else task.grades


def every_grade(report: Report) -> list[Graded]:
    """The suite-wide entries, and then each task's own grades."""
    own = (Graded(grade, task) for task in report.tasks for grade in own_grades(task))
    return [*map(Graded, report.expectations), *own]


def is_compared(grade: GradeResult) -> bool:
    return bool(grade.base.counted and grade.head.counted)


def seldom_holds(grade: GradeResult) -> bool:
    """Whether it is an expectation that holds in under half of head's runs."""
    return grade.name.startswith(("expect.", "avoid.")) and 2 * grade.head.passed < grade.head.counted


def verdict_word(grade: GradeResult) -> str:
    return "unknown" if grade.unknown and not is_compared(grade) else grade.verdict


def row_name(report: Report, each: Graded) -> str:
    """The grade's whole name, for a table. A task's own stands under its task."""
    name = " ".join(each.grade.name.split()) if is_opinion(each.grade.name) else each.grade.name
    return name + ("" if each.task else _agent(report, each.grade))


def name_in_prose(grade: GradeResult) -> str:
    return as_name(shortened(grade.name, _LONGEST_NAME)) + (f" ({OPINION})" if is_opinion(grade.name) else "")


def subject(report: Report, each: Graded) -> str:
    """Names the grade in a sentence, with its task or agent."""
    owner = f" in `{task_name(report, each.task)}`" if each.task else _agent(report, each.grade)
    return name_in_prose(each.grade) + owner


def _agent(report: Report, grade: GradeResult) -> str:
    return f" ({grade.agent})" if len({task.agent for task in report.tasks}) > 1 else ""


def trust(grade: GradeResult) -> str:
    """What the verdict rests on."""
    unknown = f"unknown in {plural(grade.unknown, 'run')}" if grade.unknown else ""
    return "; ".join(filter(None, (OPINION if is_opinion(grade.name) else "", p_value(grade), unknown)))


def failure(report: Report, each: Graded) -> str | None:
    """What the grade found in one run that failed it: one of head's, if there is one."""
    found = min(_failures(report, each), key=lambda hit: (hit[1].side != "head", hit[1].number), default=None)
    if not found:
        return None
    task, run, detail = found
    where = f"{run.side} run {run.number}" + ("" if each.task else f" of `{task.id}`")
    return f"Failed in {where}: {_brief(detail)}"


def _failures(report: Report, each: Graded) -> Iterator[tuple[TaskResult, Run, str]]:
    tasks = [each.task] if each.task else [task for task in report.tasks if task.agent == each.grade.agent]
    for task in tasks:
        for run in task.runs:
            for grade in run.grades if each.task else run.suite_grades:
                if run.counted and grade.name == each.grade.name and grade.passed is False and grade.detail:
                    yield task, run, grade.detail


def _brief(text: str) -> str:
    return shortened(mask(without_colour(text)), _LONGEST_DETAIL)


def unknown_sentences(report: Report) -> list[str]:
    """A sentence for each grade that some run could not be given."""
    return [_unknown_sentence(report, each) for each in every_grade(report) if each.grade.unknown]


def _unknown_sentence(report: Report, each: Graded) -> str:
    grade = each.grade
    why = f": {as_clause(_brief(grade.why_unknown))}" if grade.why_unknown else ""
    left_out = " The task's pass rate leaves it out." if each.task else ""
    return f"{subject(report, each)} is unknown in {plural(grade.unknown, 'run')}{why}.{left_out}"


def unknown_clause(report: Report) -> str | None:
    """The same for the headline, in one clause."""
    unknown = [each for each in every_grade(report) if each.grade.unknown]
    if len(unknown) != 1:
        return f"{len(unknown):,} grades could not be known in some or all runs" if unknown else None
    return f"{subject(report, unknown[0])} could not be known in {plural(unknown[0].grade.unknown, 'run')}"
