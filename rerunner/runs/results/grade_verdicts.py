"""Gives suite-wide entries and tasks' own grades their verdicts, as one family for each agent.

It reads only the tasks' results, so merging shards works the verdicts out again. A checks-only job imports
it, and must need none of the packages that runs do.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from rerunner.grading.interface import Grade
from rerunner.runs.records import GradeCounts, GradeResult, TaskResult
from rerunner.stats.max_t import Measure, adjusted_p_values
from rerunner.stats.verdict import ALPHA, Verdict

_FLAGS = ("REGRESSED", "IMPROVED")


@dataclass
class _Member:
    """One grade of the family: a task's own, or a suite-wide entry over the tasks that it applies to."""

    name: str
    agent: str
    # The place of the task that it belongs to. None for a suite-wide entry.
    owner: int | None
    # By the task's place: the grade in each of its first runs, base's first.
    values: dict[int, list[bool | None]] = field(default_factory=dict)
    base: list[bool] = field(default_factory=list)
    head: list[bool] = field(default_factory=list)
    unknown: list[Grade] = field(default_factory=list)

    @property
    def gap(self) -> Fraction | None:
        """Head's pass rate less base's. None if the grade is known in no run of a side."""
        if not (self.base and self.head):
            return None
        return Fraction(sum(self.head), len(self.head)) - Fraction(sum(self.base), len(self.base))


def with_grade_verdicts(
    tasks: Sequence[TaskResult], explained: Sequence[GradeResult] = ()
) -> tuple[tuple[TaskResult, ...], tuple[GradeResult, ...]]:
    """Returns the tasks with their `grades` worked out afresh, and the suite-wide entries' results.

    A grade that is still REGRESSED keeps its root cause: its task's, or one of those in `explained`.
    """
    own: list[list[GradeResult]] = [[] for _ in tasks]
    shared: list[GradeResult] = []
    for members in _families(tasks):
        for member, (verdict, p) in zip(members, _fresh_verdicts(tasks, members), strict=True):
            result = _result(member, verdict, p)
            if member.owner is None:
                shared.append(_with_cause(result, explained))
            else:
                own[member.owner].append(_with_cause(result, tasks[member.owner].grades))
    return tuple(replace(t, grades=tuple(grades)) for t, grades in zip(tasks, own, strict=True)), tuple(
        shared
    )


def needing_fresh_base(tasks: Sequence[TaskResult], is_shard: bool = False) -> set[int]:
    """The places of the tasks whose base runs were made beside another head, and point to a flag.

    A shard cannot know what the others saw, so to it any gap in a suite-wide entry may become a flag.
    """
    places: set[int] = set()
    borrowing = _borrowing(tasks)
    for members in _families(tasks) if borrowing else ():
        verdicts = _verdicts(tasks, members, [member.values for member in members])
        for member, (verdict, _) in zip(members, verdicts, strict=True):
            if member.owner is None:
                is_suspect = verdict in _FLAGS or (is_shard and bool(member.gap))
            else:
                # A lone check is its task's outcome, for which the stopping rule has already asked.
                names = [each.name for each in members if each.owner == member.owner]
                is_suspect = verdict in _FLAGS and names != ["check"]
            places.update(borrowing & member.values.keys() if is_suspect else ())
    return places


def _borrowing(tasks: Sequence[TaskResult]) -> set[int]:
    return {at for at, task in enumerate(tasks) if any(run.other_head for run in task.first_runs("base"))}


def _families(tasks: Sequence[TaskResult]) -> Iterator[list[_Member]]:
    """Gathers the grades of each agent's runs."""
    for agent in dict.fromkeys(task.agent for task in tasks):
        members: dict[tuple[int | None, str], _Member] = {}
        for place, task in enumerate(tasks):
            if task.agent == agent:
                _gather(members, place, task)
        yield list(members.values())


def _gather(members: dict[tuple[int | None, str], _Member], place: int, task: TaskResult) -> None:
    """Adds one task's grades to the family. A later run only adds to a task's own unknown grades."""
    first = [*task.first_runs("base"), *task.first_runs("head")]
    rows = {id(run): row for row, run in enumerate(first)}
    for run in task.runs:
        row = rows.get(id(run))
        for owner, grades in ((place, run.grades), (None, () if row is None else run.suite_grades)):
            for grade in grades:
                if (member := members.get((owner, grade.name))) is None:
                    member = members[owner, grade.name] = _Member(grade.name, task.agent, owner)
                if grade.passed is None:
                    member.unknown += [grade] if run.outcome != "errored" else []
                elif row is not None:
                    if place not in member.values:
                        member.values[place] = [None] * len(first)
                    member.values[place][row] = grade.passed
                    (member.base if run.side == "base" else member.head).append(grade.passed)


def _fresh_verdicts(
    tasks: Sequence[TaskResult], members: Sequence[_Member]
) -> list[tuple[Verdict, float | None]]:
    """The verdicts, less any flag that would fall without the base runs from beside another head."""
    verdicts, borrowing = _verdicts(tasks, members, [each.values for each in members]), _borrowing(tasks)
    flagged = [verdict in _FLAGS for verdict, _ in verdicts]
    doubted = [
        flag and bool(borrowing & each.values.keys()) for each, flag in zip(members, flagged, strict=True)
    ]
    if not any(doubted):
        return verdicts
    fresh = [
        {place: row for place, row in member.values.items() if not (is_doubted and place in borrowing)}
        for member, is_doubted in zip(members, doubted, strict=True)
    ]
    again = _verdicts(tasks, members, fresh)
    return [
        ("INCONCLUSIVE" if is_doubted and second != verdict else verdict, p)
        for (verdict, p), (second, _), is_doubted in zip(verdicts, again, doubted, strict=True)
    ]


def _verdicts(
    tasks: Sequence[TaskResult], members: Sequence[_Member], measures: Sequence[Measure]
) -> list[tuple[Verdict, float | None]]:
    """Each member's verdict and adjusted p value, taken in the direction of its gap."""
    sizes = [(len(task.first_runs("base")), len(task.first_runs("head"))) for task in tasks]
    gaps = [member.gap for member in members]
    lower = adjusted_p_values(sizes, measures, "lower")
    higher = adjusted_p_values(sizes, measures, "higher") if any(gap and gap > 0 for gap in gaps) else lower
    return [_verdict(*each) for each in zip(gaps, lower, higher, strict=True)]


def _verdict(gap: Fraction | None, p_lower: float, p_higher: float) -> tuple[Verdict, float | None]:
    if gap is None:
        return "INCONCLUSIVE", None
    if gap == 0:
        return "PASS", p_lower
    if gap > 0:
        return ("IMPROVED" if p_higher < float(ALPHA) else "INCONCLUSIVE"), p_higher
    return ("REGRESSED" if p_lower < float(ALPHA) else "INCONCLUSIVE"), p_lower


def _result(member: _Member, verdict: Verdict, p: float | None) -> GradeResult:
    base, head = (GradeCounts(sum(side), len(side)) for side in (member.base, member.head))
    why = next((grade.detail for grade in member.unknown if grade.detail), None)
    return GradeResult(member.name, member.agent, verdict, p, base, head, len(member.unknown), why)


def _with_cause(result: GradeResult, earlier: Sequence[GradeResult]) -> GradeResult:
    """Carries a root cause over. Several shards may have searched, and one that found a cause wins."""
    same = [e for e in earlier if (e.name, e.agent) == (result.name, result.agent) and e.root_cause_summary]
    if result.verdict != "REGRESSED" or not same:
        return result
    best = max(same, key=lambda each: any(piece.likely_cause for piece in each.root_cause))
    return replace(result, root_cause=best.root_cause, root_cause_summary=best.root_cause_summary)
