"""The words for a task's runs, verdict and root cause. `Backticks` mark names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rerunner.agents.observation import Denial
from rerunner.common.masking import mask
from rerunner.common.text import plural, without_colour
from rerunner.report.contrast import observation
from rerunner.report.record import Report
from rerunner.runs.records import SIDES, Counts, PieceResult, Run, TaskResult

LIMIT_NAMES = {"turns": "turn limit", "budget": "budget", "timeout": "time limit"}
# A headline that lists more tasks than this is no longer read.
_MOST_NAMED = 3

_MOST_DENIALS = 3


def task_name(report: Report, task: TaskResult) -> str:
    several_agents = len({other.agent for other in report.tasks}) > 1
    return f"{task.id} ({task.agent})" if several_agents else task.id


def task_clauses(report: Report, phrases: Sequence[tuple[TaskResult, str]], rest: str) -> list[str]:
    """A clause for each of the first tasks, and one that counts the others as `rest`."""
    clauses = [f"`{task_name(report, task)}` {phrase}" for task, phrase in phrases[:_MOST_NAMED]]
    return [*clauses, f"{len(phrases) - _MOST_NAMED} more {rest}"] if phrases[_MOST_NAMED:] else clauses


def score(counts: Counts) -> str:
    return f"{counts.passed}/{counts.counted}" if counts.counted else "-"


def p_value(task: TaskResult) -> str:
    if task.p_value is None or task.verdict == "PASS":
        return ""
    return p_text(task.p_value)


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def run_origins(task: TaskResult) -> Iterator[str]:
    """Where an adaptive task stopped, and which runs an earlier review made."""
    if task.adaptive and task.runs:
        made = max(Counter(run.side for run in task.runs).values())
        yield f"stopped after {made} of at most {task.adaptive[1]} runs a side"
    for side in SIDES:
        if cached := sum(run.cached for run in task.runs if run.side == side):
            yield f"{plural(cached, f'{side} run')} cached"


def piece_score(piece: PieceResult) -> str:
    return f"{piece.passed}/{piece.runs}" if piece.runs else "-"


def piece_note(piece: PieceResult) -> str:
    if piece.skipped:
        return f"not tried: {piece.skipped}"
    return "likely cause" if piece.likely_cause else ""


def searched(report: Report) -> list[TaskResult]:
    """The tasks whose root cause was looked for."""
    return [task for task in report.tasks if task.root_cause or task.root_cause_summary]


def ranked_pieces(task: TaskResult) -> list[PieceResult]:
    return sorted(task.root_cause, key=lambda piece: (not piece.likely_cause, bool(piece.skipped)))


def task_notes(task: TaskResult) -> list[str]:
    """What the counts alone do not tell."""
    notes = [f"Not run: {task.not_run}"] if task.not_run else []
    if task.tested_nothing:
        notes.append(f"Tested nothing: {task.tested_nothing}")
    if seen := observation(task):
        notes.append(seen)
    if task.triage:
        notes.append(f"{task.triage.recommendation.capitalize()} it. {task.triage.evidence[-1]}")
    for side in SIDES:
        events = Counter(event for run in task.runs if run.side == side for event in mishaps(run))
        notes += [f"{plural(count, f'{side} run')} {event}" for event, count in events.items()]
    return notes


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
        yield f"got no answer from the hook {_code(failed.hook)}: {_code(failed.error)}"


def _denied(denial: Denial) -> str:
    call = _code(f"{denial.tool}({denial.argument})" if denial.argument else denial.tool)
    if denial.by == "approval":
        rule = f" of the rule {_code(denial.source)}" if denial.source else ""
        return f"had {call} denied: nobody answered the prompt{rule}"
    if denial.by and denial.source:
        cause = f"by the {denial.by} {_code(denial.source)}"
    else:
        cause = f"by a {denial.by} (which one is not shown)" if denial.by else "(the cause is not shown)"
    has_news = denial.message and denial.by in ("hook", "sandbox", None)
    return f"had {call} denied {cause}" + (f": {_code(denial.message or '')}" if has_news else "")


def _code(text: str) -> str:
    """A backtick in the agent's text would end the name early."""
    return "`{}`".format(" ".join(without_colour(text).replace("`", "'").split()))
