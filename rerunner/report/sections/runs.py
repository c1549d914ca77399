"""The section that lists every run, and the words for what went wrong in one."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.agents.observation import Denial
from rerunner.common.masking import mask
from rerunner.common.text import without_colour
from rerunner.report.blocks import (
    COMMENT,
    Cell,
    Column,
    Details,
    Repeated,
    Row,
    Section,
    Table,
)
from rerunner.report.record import Report
from rerunner.report.wording import (
    LIMIT_NAMES,
    as_name,
    dollars,
    task_name,
)
from rerunner.runs.records import Run, TaskResult

_MOST_DENIALS = 3


_COLUMNS = (Column("outcome"), Column("turns", "number"), Column("cost", "number"), Column("loaded"))


def sections(report: Report) -> Iterator[Section]:
    """The page lists the runs in their task's card instead."""
    tables = Repeated([_table(report, task)] for task in report.tasks if task.runs)
    yield Section("", [Details("Every run, and what it loaded", [tables])], shown_in=COMMENT)


def _table(report: Report, task: TaskResult) -> Table:
    runs = sorted(task.runs, key=lambda run: (run.side, run.number))
    return Table(
        [Column(task_name(report, task), heading_is_name=True), *_COLUMNS], [_row(task, run) for run in runs]
    )


def _row(task: TaskResult, run: Run) -> Row:
    return Row(
        f"{run.side} {run.number}{' (cached)' if run.cached else ''}",
        outcome_word(task, run),
        "unknown" if run.turns is None else str(run.turns),
        dollars(run.cost_usd) + (" saved" if run.cached and run.cost_usd else ""),
        "not observed" if run.loaded is None else Cell(names=[file.path for file in run.loaded]),
    )


def outcome_word(task: TaskResult, run: Run) -> str:
    """A watched task's run neither passes nor fails."""
    return "finished" if task.watched and run.outcome != "errored" else run.outcome


def cause(run: Run) -> str:
    return mask(without_colour(run.error or "cause unknown"))


def mishaps(run: Run) -> Iterator[str]:
    if run.outcome == "errored":
        weight = "counted as not passed" if run.counted else "not counted"
        yield f"errored ({weight}): {cause(run)}"
    if run.stopped_by:
        yield f"hit the {LIMIT_NAMES.get(run.stopped_by, run.stopped_by)}"
    if denials := list(dict.fromkeys(map(_denied, run.denials or ()))):
        yield from denials[:_MOST_DENIALS]
        if len(denials) > _MOST_DENIALS:
            yield "had more calls denied, which `report.json` lists"
    elif run.denied_tools:
        # An earlier release kept only the names.
        yield f"had tools denied: {', '.join(sorted(set(run.denied_tools)))}"
    for failed in (run.failed_hooks or ())[:_MOST_DENIALS]:
        yield f"got no answer from the hook {as_name(failed.hook)}: {as_name(failed.error)}"


def _denied(denial: Denial) -> str:
    call = as_name(f"{denial.tool}({denial.argument})" if denial.argument else denial.tool)
    if denial.by == "approval":
        rule = f" of the rule {as_name(denial.source)}" if denial.source else ""
        return f"had {call} denied: nobody answered the prompt{rule}"
    if denial.by and denial.source:
        cause = f"by the {denial.by} {as_name(denial.source)}"
    else:
        cause = f"by a {denial.by} (which one is not shown)" if denial.by else "(the cause is not shown)"
    has_news = denial.message and denial.by in ("hook", "sandbox", None)
    return f"had {call} denied {cause}" + (f": {as_name(denial.message or '')}" if has_news else "")
