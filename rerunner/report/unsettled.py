"""Finds why a review's runs leave open whether the change is harmless. Any reason removes the green tick."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from math import comb, prod

from rerunner.common.text import as_clause, listed, plural
from rerunner.report.behaviour.diff import could_show_anything, samples
from rerunner.report.grades import is_compared, own_grades
from rerunner.report.insights import finished_runs, has_pass_rates, ran_on_both_sides
from rerunner.report.record import Report
from rerunner.report.wording import LIMIT_NAMES, score, task_clauses
from rerunner.runs.records import SIDES, Counts, GradeCounts, TaskResult
from rerunner.stats.verdict import ALPHA, p_lower

# One failure in three runs is common in a harmless change, so only a larger drop is worth a doubt.
_LARGEST_QUIET_DROP = Fraction(1, 3)


def reasons(report: Report) -> list[str]:
    """Clauses for the headline, the gravest first."""
    if report.plan:
        return ["dry run: nothing was run"]
    if report.untested and report.stop_reason != "interrupted":
        return [because("the agent was not tested", report.reason)] if report.runs_due else []
    stop = [_stop(report)] if report.stop_reason else []
    doubts = [(task, doubt) for task in report.tasks if (doubt := task_doubt(task))]
    # A stop is itself the reason why tasks have too few runs.
    tasks = [] if stop else task_clauses(report, doubts)
    watching = [] if stop else _watching(report)
    return [*stop, *tasks, *watching, *_files(report)]


def task_doubt(task: TaskResult) -> str | None:
    """Why the task's runs do not settle it, as the rest of a clause that starts with its name."""
    if task.not_run:
        return f"was not run ({task.not_run})"
    if task.watched:
        return _unfinished(task) or _cut_off(task)
    if any(run.outcome == "ungraded" for run in task.runs if run.counted):
        return "could not be graded"
    if not (task.base.counted and task.head.counted):
        side = "head" if task.base.counted else "base" if task.head.counted else "either side"
        return f"has no counted run on {side}"
    if all(run.outcome == "errored" for run in task.runs):
        return "tested nothing (every run errored)"
    cut_off = _cut_off(task)
    # A grade that regressed was tested, and accounts for any fall.
    if any(grade.verdict == "REGRESSED" for grade in own_grades(task)):
        return cut_off
    if task.tested_nothing:
        return f"tested nothing ({task.tested_nothing}){f' and {cut_off}' if cut_off else ''}"
    if task.verdict == "REGRESSED":
        return cut_off
    if task.verdict == "INCONCLUSIVE" and fell_far(task.base, task.head):
        fall = f"fell from {score(task.base)} to {score(task.head)}, which chance could explain"
        return f"{fall}, and {cut_off}" if cut_off else fall
    return cut_off or _too_few(task)


def _unfinished(task: TaskResult) -> str | None:
    empty = [side for side in SIDES if not finished_runs(task, side)]
    return f"finished no run on {'either side' if empty[1:] else empty[0]}" if empty else None


def _watching(report: Report) -> Iterator[str]:
    """With only watched tasks, a green tick rests on the expectations and the behaviour diff alone."""
    watched = [task for task in report.tasks if task.watched and ran_on_both_sides(task)]
    if not watched or any(map(has_pass_rates, report.tasks)):
        return
    compared = samples(watched)
    if any(map(is_compared, report.expectations)):
        # The least p that a one-sided test of these runs can give.
        sizes = [[len(task.first_runs(side)) for side in SIDES] for task in watched]
        could_flag = Fraction(1, prod(comb(base + head, head) for base, head in sizes)) < ALPHA
    elif report.expectations or not compared:
        lack = (
            "no expectation could be graded" if report.expectations else "the agent showed nothing to compare"
        )
        yield f"every task is only watched, and {lack}"
        return
    else:
        could_flag = could_show_anything(compared)
    if not could_flag:
        runs = sum(len(finished_runs(task, side)) for task in watched for side in SIDES)
        yield f"{plural(runs, 'run')} of watched tasks are too few to flag any change (add a task, or runs)"


def because(fact: str, reason: str | None) -> str:
    return f"{fact}: {as_clause(reason)}" if reason else fact


def _stop(report: Report) -> str:
    if report.stop_reason == "interrupted" and report.reason:
        return as_clause(report.reason)
    return because("the runs stopped early", report.reason)


def fell_far(before: Counts | GradeCounts, after: Counts | GradeCounts) -> bool:
    base, head = (Fraction(side.passed, side.counted) for side in (before, after))
    return base - head > _LARGEST_QUIET_DROP or base > head == 0


def _cut_off(task: TaskResult) -> str | None:
    """Set when a limit ended most of the task's runs, or all of one side's."""
    runs = [run for run in task.runs if run.counted]
    cut = [run for run in runs if run.stopped_by]
    whole_side = any(all(run.stopped_by for run in runs if run.side == side) for side in SIDES)
    if not cut or not (2 * len(cut) > len(runs) or whole_side):
        return None
    limits = dict.fromkeys(LIMIT_NAMES.get(run.stopped_by or "", "limit") for run in cut)
    return f"was cut off by the {' or the '.join(limits)} in {len(cut)} of {plural(len(runs), 'run')}"


def _too_few(task: TaskResult) -> str | None:
    """Set when not even a fall from all passes to none would have been flagged."""
    base, head = task.base.counted, task.head.counted
    if task.adaptive and all(run.counted for run in task.runs):
        # More runs would have followed had head fallen behind, so the maximum counts.
        base = head = task.adaptive[1]
    if p_lower(0, head, base, base) < ALPHA:
        return None
    runs = f"{plural(base, 'run')} a side" if base == head else f"{base} base and {head} head runs"
    return f"had {runs}, too few to flag any drop (that takes 3 a side)"


def _files(report: Report) -> Iterator[str]:
    if unloaded := report.insights.not_loaded if report.insights else None:
        yield f"{listed(unloaded, 3)} changed, but reached the model in no run"
    unseen = dict.fromkeys(each.path for each in report.not_tested if each.path not in (unloaded or ()))
    if unseen:
        yield f"the change to {listed(list(unseen), 3)} was not tested"
