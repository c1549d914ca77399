"""Chooses which regressions get a search: a task's, a single grade's or a suite-wide entry's."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

from rerunner.grading.rubric import is_opinion
from rerunner.runs import ports
from rerunner.runs.cache_keys import digest
from rerunner.runs.engine import RunEngine
from rerunner.runs.grading import unknown_grades
from rerunner.runs.options import RunOptions
from rerunner.runs.records import SIDES, GradeResult, PieceResult, TaskResult
from rerunner.runs.root_cause.explain import Explanation, Target, Trials, explain
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.runs.scheduling.sequential import SequentialTest

_Result = TypeVar("_Result", TaskResult, GradeResult)
Results = Mapping[SequentialTest, TaskResult]


class RootCauses:
    """Explains a review's regressions, from the cache or by a search. A task's searches share their runs."""

    def __init__(
        self,
        engine: RunEngine,
        scheduler: Scheduler,
        options: RunOptions,
        may_cache: Callable[[SequentialTest], bool],
    ) -> None:
        self._engine, self._scheduler, self._options, self._may_cache = engine, scheduler, options, may_cache
        self._trials: dict[SequentialTest, Trials] = {}

    def add_to(
        self, results: Results, expectations: Sequence[GradeResult]
    ) -> tuple[dict[SequentialTest, TaskResult], tuple[GradeResult, ...]]:
        """Returns the tasks' results and the suite-wide entries', each regression with its root cause."""
        tasks = {test: self._of_task(test, result) for test, result in results.items()}
        return tasks, tuple(self._of_entry(entry, results) for entry in expectations)

    def _of_task(self, test: SequentialTest, result: TaskResult) -> TaskResult:
        if result.verdict == "REGRESSED":
            return _with(result, self._explain(test, result, _outcome_target(result)))
        has_only_a_check = [grade.name for grade in result.grades] == ["check"]
        # A grade that fails on both sides keeps the task level, and hides another's drop.
        grades = (
            _with(grade, self._explain(test, result, Target((grade.name,), "grade")))
            if grade.verdict == "REGRESSED" and not has_only_a_check
            else grade
            for grade in result.grades
        )
        return replace(result, grades=tuple(grades))

    def _of_entry(self, entry: GradeResult, results: Results) -> GradeResult:
        """Searches with one task only, the one in which the entry dropped most."""
        if entry.verdict != "REGRESSED":
            return entry
        target = Target((entry.name,), "entry")
        drops = {test: _drop(target, task) for test, task in results.items() if task.agent == entry.agent}
        test = max(drops, key=drops.__getitem__)
        if drops[test] <= 0:
            return entry
        rows, summary = self._explain(test, results[test], target)
        where = f"The search ran `{results[test].id}`, the task where this dropped most."
        return _with(entry, Explanation(rows, f"{summary} {where}"))

    def _explain(self, test: SequentialTest, result: TaskResult, target: Target) -> Explanation:
        name = self._note_name(test, target)
        if known := test.cache.note(name, tuple[tuple[PieceResult, ...], str], rests_on_failures=True):
            return Explanation(*known)
        if test not in self._trials:
            self._trials[test] = Trials(self._engine, self._scheduler, test.comparison, result.runs)
        found, is_complete = explain(self._trials[test], target, result)
        logged = self._scheduler.log.runs.items()
        tried = (run for arm, runs in logged if arm.task.id == result.id for run in runs)
        met_a_taken_port = any(ports.taken_for(run, self._options.out) for run in tried)
        if is_complete and not met_a_taken_port and self._may_cache(test):
            test.cache.keep_note(name, tuple(found))
        return found

    def _note_name(self, test: SequentialTest, target: Target) -> str:
        """Names the cached conclusion after the grades that it rests on, which no run's key holds."""
        name = f"root-cause-{test.cache.base_key}"
        if target == Target(("check",), "task"):
            return name
        is_judged = any(map(is_opinion, target.grades))
        judge = self._engine.inputs.suite.judge_model if is_judged else None
        return f"{name}-{digest(target.kind, target.grades, judge)}"


def _outcome_target(result: TaskResult) -> Target:
    """A task's check, and the grades that failed it. One that always held has no part in the drop."""
    grades = (grade for run in result.runs if run.counted for grade in run.grades)
    names = {grade.name for grade in grades if grade.passed is False or grade.name == "check"}
    return Target(tuple(sorted(names - unknown_grades(result.runs))), "task")


def _drop(target: Target, result: TaskResult) -> Fraction:
    base, head = (target.score(result.first_runs(side)) for side in SIDES)
    return Fraction(*base) - Fraction(*head) if base.runs and head.runs else Fraction(0)


def _with(result: _Result, explanation: Explanation) -> _Result:
    return replace(result, root_cause=explanation.rows, root_cause_summary=explanation.summary)
