"""Puts grades on a `Run`, fresh or cached, and leaves a grade that is ever unknown out of every outcome."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from rerunner.grading.behaviour import behaviour_of
from rerunner.grading.evidence import GRADED_ENDINGS, RunEvidence
from rerunner.grading.expectations import suite_grades
from rerunner.grading.graders import grade_run, outcome_of
from rerunner.grading.interface import Grade
from rerunner.runs.records import Run
from rerunner.suite.expectations import Entry
from rerunner.suite.records import Task


def graded(run: Run, evidence: RunEvidence, task: Task, suite_entries: Sequence[Entry]) -> Run:
    """The run with all that follows from its evidence: its grades, its outcome and its behaviour."""
    own, shared = grade_run(task, evidence), suite_grades(suite_entries, task, evidence)
    run = replace(run, skills_used=evidence.skills) if task.trigger else run
    if evidence.ending not in GRADED_ENDINGS:
        # An agent that crashed at once has avoided everything, and deserves no credit for it.
        own, shared = (
            tuple(Grade(grade.name, None, "the run errored") for grade in grades) for grades in (own, shared)
        )
        return replace(run, outcome="errored", grades=own, suite_grades=shared, behaviour=None)
    return replace(
        run, outcome=outcome_of(own), grades=own, suite_grades=shared, behaviour=behaviour_of(evidence)
    )


def unknown_grades(runs: Iterable[Run]) -> frozenset[str]:
    """Names the task's own grades that are unknown in any of the runs, errored ones aside."""
    ended = (run for run in runs if run.outcome != "errored")
    return frozenset(grade.name for run in ended for grade in run.grades if grade.passed is None)


def without_grades(run: Run, left_out: Collection[str]) -> Run:
    """The run with the outcome that its other grades give. It still lists every grade."""
    if not left_out or run.outcome == "errored":
        return run
    return replace(run, outcome=outcome_of(grade for grade in run.grades if grade.name not in left_out))
