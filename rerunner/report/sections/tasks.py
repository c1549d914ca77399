"""The tasks section: each task's verdict and how far to trust it. A table, or on the page a card for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil

from rerunner.common.text import listed, plural
from rerunner.report.blocks import (
    COMMENT,
    PAGE,
    TERMINAL,
    Block,
    Cell,
    Column,
    Details,
    Drawing,
    Paragraph,
    Row,
    Section,
    Table,
)
from rerunner.report.contrast import best_correlate
from rerunner.report.grades import name_in_prose, own_grades
from rerunner.report.insights import finished_runs, has_pass_rates
from rerunner.report.record import Pooled, Report
from rerunner.report.sections import root_cause
from rerunner.report.sections.expectations import VERDICT_STYLES, grade_lines, tally
from rerunner.report.sections.runs import cause, mishaps, outcome_word
from rerunner.report.sections.usage import insight_of, rise, usage_notes
from rerunner.report.unsettled import task_doubt
from rerunner.report.wording import (
    dollars,
    first_clauses,
    p_text,
    p_value,
    score,
    task_clauses,
    task_name,
)
from rerunner.runs.records import SIDES, GradeResult, TaskResult
from rerunner.stats.sensitivity import MOST_MORE_RUNS

# Stricter than a task's verdict: this is one more chance for a false alarm in every review.
_POOLED_ALPHA = 0.05
_MOST_CASES = 10

_COLUMNS = (
    Column("task", "name"),
    Column("base", "number", shown_in=COMMENT),
    Column("head", "number", shown_in=COMMENT),
    Column("base v head", shown_in=TERMINAL),
    Column("verdict"),
    Column("notes", "remark"),
)


def sections(report: Report) -> Iterator[Section]:
    if report.tasks:
        yield Section(
            "Tasks", _table_blocks(report), hint="runs passed, base v head", shown_in=TERMINAL | COMMENT
        )
        yield Section("Tasks", _card_blocks(report), shown_in=PAGE)


def _table_blocks(report: Report) -> Iterator[Block]:
    # An eval file can hold a hundred cases, in no order that helps a reviewer.
    cases = sorted(
        (task for task in report.tasks if task.source), key=lambda t: (_gravity(t), not task_doubt(t))
    )
    shown, folded = (
        [*(task for task in report.tasks if not task.source), *cases[:_MOST_CASES]],
        cases[_MOST_CASES:],
    )
    yield Table(
        _COLUMNS,
        [_row(report, task) for task in shown],
        essential=True,
        tally=tally(list(map(verdict_word, report.tasks))),
        terminal_headings=False,
    )
    yield Details(
        f"{plural(len(folded), 'more case')}. {tally(list(map(verdict_word, report.tasks)))}",
        [Table(_COLUMNS, [_row(report, task) for task in folded], terminal_headings=False)],
    )
    yield Paragraph(list(_suite_notes(report)), "quiet")
    yield Paragraph(_not_loaded(report), "warn")


def verdict_word(task: TaskResult) -> str:
    return "watched" if task.watched else task.verdict


def _row(report: Report, task: TaskResult) -> Row:
    base, head = ("-", "-") if task.watched else (score(task.base), score(task.head))
    verdict, regressed = verdict_word(task), task.verdict == "REGRESSED"
    trust, notes, p = certainty(report, task), [*task_notes(task), *usage_notes(report, task)], p_value(task)
    short = "; ".join(filter(None, (p, "…"))) if notes or trust != p else None
    return Row(
        task_name(report, task),
        base,
        head,
        Cell("" if task.watched else f"{base} v {head}", "bold"),
        Cell(verdict, VERDICT_STYLES[verdict], strong=regressed),
        Cell(trust, "quiet", short=short),
        notes=notes,
        urgent=has_regression(task),
    )


def has_regression(task: TaskResult) -> bool:
    return "REGRESSED" in (task.verdict, *(grade.verdict for grade in own_grades(task)))


def _card_blocks(report: Report) -> Iterator[Block]:
    yield Drawing("page-task.html.j2", partial(_card_variables, report))
    yield Paragraph(list(_suite_notes(report)))
    yield Paragraph(_not_loaded(report))


def _card_variables(report: Report) -> dict[str, object]:
    from rerunner.agents.calls import MOST_CALLS
    from rerunner.report.drawings import plots, side_by_side
    from rerunner.runs.pairing import pair

    helpers = (
        pair,
        task_name,
        score,
        dollars,
        certainty,
        task_notes,
        usage_notes,
        cause,
        verdict_word,
        outcome_word,
        has_regression,
        grade_lines,
        finished_runs,
    )
    return {
        "report": report,
        "tasks": sorted(report.tasks, key=_gravity),
        "plots": plots,
        "side_by_side": side_by_side,
        "pieces": root_cause,
        "MOST_CALLS": MOST_CALLS,
        **{helper.__name__: helper for helper in helpers},
    }


def _gravity(task: TaskResult) -> int:
    return list(VERDICT_STYLES).index("REGRESSED" if has_regression(task) else verdict_word(task))


def certainty(report: Report, task: TaskResult) -> str:
    """How far the verdict can be trusted, and on what runs it rests."""
    if task.watched:
        base, head = (len(finished_runs(task, side)) for side in SIDES)
        runs = f"{plural(base, 'run')} a side" if base == head else f"{base} base and {head} head runs"
        return "; ".join((f"{runs}, no pass rate", *_run_origins(task)))
    insight = insight_of(report, task)
    parts = [p_value(task)]
    if insight.missed_drop is not None:
        parts.append(f"could miss a {ceil(round(insight.missed_drop * 100, 2))}-point drop")
    if insight.runs_to_settle:
        parts.append(f"about {plural(insight.runs_to_settle, 'more run')} a side would settle it")
    elif report.insights and task.verdict == "INCONCLUSIVE" and _rates_differ(task):
        parts.append(f"over {MOST_MORE_RUNS} more runs a side would be needed to settle it")
    return "; ".join(filter(None, (*parts, *_run_origins(task))))


def _rates_differ(task: TaskResult) -> bool:
    return task.base.passed * task.head.counted != task.head.passed * task.base.counted


def _run_origins(task: TaskResult) -> Iterator[str]:
    """Where an adaptive task stopped, and which runs an earlier review made."""
    if task.adaptive and task.runs:
        made = max(Counter(run.side for run in task.runs).values())
        yield f"stopped after {made} of at most {task.adaptive[1]} runs a side"
    for side in SIDES:
        if cached := sum(run.cached for run in task.runs if run.side == side):
            yield f"{plural(cached, f'{side} run')} cached"


def task_notes(task: TaskResult) -> list[str]:
    """What the counts alone do not tell."""
    notes = [f"Not run: {task.not_run}"] if task.not_run else []
    if missing := sorted({name for run in task.runs for name in run.not_offered or ()}):
        notes.append(f"Not offered to the model: {listed(missing, 3)}")
    if task.base_lacks_skill:
        notes.append("Base ran with no skill")
    fallen = _flagged(task, "REGRESSED")
    if task.tested_nothing and not fallen:
        notes.append(f"Tested nothing: {task.tested_nothing}")
    if task.verdict != "REGRESSED" and fallen:
        notes.append(f"Regressed on {_grade_names(fallen)}")
    if not task.watched and (seen := best_correlate(task)):
        notes.append(seen)
    if task.triage:
        notes.append(f"{task.triage.recommendation.capitalize()} it. {task.triage.evidence[-1]}")
    for side in SIDES:
        events = Counter(event for run in task.runs if run.side == side for event in mishaps(run))
        notes += [f"{plural(count, f'{side} run')} {event}" for event, count in events.items()]
    return notes


def _suite_notes(report: Report) -> Iterator[str]:
    if not (insights := report.insights):
        return
    if pooled := insights.pooled:
        first = ", first runs only" if any(task.adaptive for task in report.tasks) else ""
        reading = "head is lower" if pooled.p_value < _POOLED_ALPHA else "no clear drop"
        yield f"{pooled.tasks:,} tasks together{first}: {_pooled_counts(pooled)}, {reading}."
    # With too few runs for any flag, there is none to explain.
    if insights.chance_flags:
        tasks = plural(sum(map(has_pass_rates, report.tasks)), "task")
        yield f"By chance alone, expect at most {max(insights.chance_flags, 0.01):,.2f} REGRESSED in {tasks}."


def _not_loaded(report: Report) -> str | None:
    # Where no task could help, a note gives the remedy.
    explained = {each.path for each in report.not_tested}
    unloaded = report.insights.not_loaded if report.insights else None
    if not (paths := [path for path in unloaded or () if path not in explained]):
        return None
    return f"Changed, but loaded in no run, so not tested: {listed(paths)}. Add a task that needs it."


def _pooled_drop(report: Report) -> str | None:
    """A clause for the headline, when the tasks together show a drop that none shows alone."""
    pooled = report.insights.pooled if report.insights else None
    if not pooled or pooled.p_value >= _POOLED_ALPHA or any(map(has_regression, report.tasks)):
        return None
    return f"taken together the tasks pass less often, {_pooled_counts(pooled)}"


def _pooled_counts(pooled: Pooled) -> str:
    counts = f"{pooled.base_passed}/{pooled.base_runs} v {pooled.head_passed}/{pooled.head_runs}"
    return f"{counts} ({p_text(pooled.p_value)})"


def drops(report: Report) -> Iterator[str]:
    """Clauses for the headline on what got worse beyond chance."""
    yield from _moved(report, "REGRESSED")
    if drop := _pooled_drop(report):
        yield drop


def remarks(report: Report) -> Iterator[str]:
    """Clauses for the headline that change no icon."""
    if report.runs_state == "partial" and not (report.stop_reason or report.untested):
        lost = sum(not run.counted and run.outcome == "errored" for t in report.tasks for run in t.runs)
        if lost:
            yield f"{plural(lost, 'run')} lost to infrastructure"
    yield from first_clauses(_moved(report, "IMPROVED"), "improved")
    rises = [
        (task, words) for task in report.tasks if not task.base_lacks_skill and (words := rise(report, task))
    ]
    yield from first_clauses(task_clauses(report, rises), "with higher usage")
    if report.outcome == "passed":
        open_tasks = (task for task in report.tasks if verdict_word(task) == "INCONCLUSIVE")
        near = sum(not task_doubt(task) and not has_regression(task) for task in open_tasks)
        if near:
            yield f"{plural(near, 'task')} inconclusive"
        if watched := sum(task.watched for task in report.tasks if task.runs):
            if any(not task.watched for task in report.tasks):
                yield f"{plural(watched, 'task')} only watched"
            else:
                yield "no task has a grader of its own"
        counted = [run for task in report.tasks for run in task.runs if run.counted]
        if counted and all(run.loaded is None for run in counted):
            yield "the agent does not show what it loaded"


def _moved(report: Report, verdict: str) -> list[str]:
    verb = verdict.lower()

    def phrase(task: TaskResult) -> str:
        counts = f"from {score(task.base)} to {score(task.head)}"
        return f"{verb} {counts}{_grades_behind(task)}{root_cause.likely_cause(task)}"

    # A gain over no skill is told once, for the skill.
    moved = (
        t for t in report.tasks if t.verdict == verdict and not (t.base_lacks_skill and verdict == "IMPROVED")
    )
    return task_clauses(report, [(task, phrase(task)) for task in moved])


def _flagged(task: TaskResult, verdict: str) -> list[GradeResult]:
    return [grade for grade in own_grades(task) if grade.verdict == verdict]


def _grades_behind(task: TaskResult) -> str:
    """Names the grades that moved with a flagged task: those flagged too, or else all that went its way."""
    sign = 1 if task.verdict == "IMPROVED" else -1
    moved = _flagged(task, task.verdict) or [
        grade
        for grade in own_grades(task)
        if sign * (grade.head.passed * grade.base.counted - grade.base.passed * grade.head.counted) > 0
    ]
    return f" on {_grade_names(moved)}" if moved else ""


def _grade_names(grades: Sequence[GradeResult]) -> str:
    if len(grades) > 2:
        return f"{name_in_prose(grades[0])} and {len(grades) - 1:,} more grades"
    return " and ".join(map(name_in_prose, grades))
