"""Compares what the two sides' runs did. It reads only the report, so merged shards give the same rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import comb, prod
from typing import NamedTuple

from rerunner.grading.behaviour import BehaviourKind
from rerunner.report.record import Report
from rerunner.runs.records import SIDES, Behaviour, BehaviourMention, Run, Seen, TaskResult
from rerunner.stats.max_t import adjusted_p_values

# For the whole review, over all of its agents.
ALPHA = 0.05
MOST_CHANCE_ROWS = 5
# A row that may be chance is not worth reading if its rates are closer than this.
_LEAST_CHANCE_GAP = 0.2
# The most telling first.
KINDS: tuple[BehaviourKind, ...] = ("command", "denial", "skill", "edit", "read", "tool")


class Habit(NamedTuple):
    """Something that an agent did in at least one run."""

    agent: str
    kind: BehaviourKind
    name: str


class Sample(NamedTuple):
    """The runs of one task that the diff compares."""

    task: TaskResult
    base: list[Run]
    head: list[Run]


# By a sample's place: whether each of its runs showed a habit, base's first. None is unknown.
_Showings = dict[int, tuple[bool | None, ...]]


def samples(tasks: Sequence[TaskResult]) -> list[Sample]:
    """Each task's first `runs` runs a side. Later ones were made only because of how these ended."""
    found = []
    for task in tasks:
        base, head = ([run for run in task.first_runs(side) if run.behaviour] for side in SIDES)
        if base and head:
            found.append(Sample(task, base, head))
    return found


def shows(run: Run, kind: BehaviourKind, name: str) -> bool | None:
    """Whether a run did it. None if it cannot show that kind, or had no need to open a file that loaded."""
    names = (run.behaviour or {}).get(kind)
    if names is None or (kind == "read" and any(file.path == name for file in run.loaded or ())):
        return None
    return name in names


def could_show_anything(compared: Sequence[Sample]) -> bool:
    """Whether a habit of every base run and no head run would be beyond chance."""
    for agent in {each.task.agent for each in compared}:
        sizes = [(len(each.base), len(each.head)) for each in compared if each.task.agent == agent]
        # With equal sides, the opposite deal has as large a gap.
        ties = 2 if all(base == head for base, head in sizes) else 1
        if ties / prod(comb(base + head, head) for base, head in sizes) <= ALPHA:
            return True
    return False


def gap(row: Behaviour) -> float:
    """Head's rate less base's."""
    return row.head.seen / max(row.head.runs, 1) - row.base.seen / max(row.base.runs, 1)


def with_behaviour(report: Report, named: Sequence[BehaviourMention]) -> Report:
    """The report with its `behaviour` worked out afresh. A shard keeps the mentions for the merge."""
    compared = samples(report.tasks)
    habits = _habits(compared)
    sizes = [(len(each.base), len(each.head)) for each in compared]
    p_values = adjusted_p_values(sizes, list(habits.values()), "either")
    mentions: dict[Habit, list[BehaviourMention]] = {}
    for each in named:
        mentions.setdefault(Habit(each.agent, each.kind, each.name), []).append(each)
    rows = [
        _row(habit, showings, compared, p, mentions.get(habit, ()))
        for (habit, showings), p in zip(habits.items(), p_values, strict=True)
        if p <= ALPHA or habit in mentions
    ]
    rows.sort(key=lambda row: (row.p_value, -abs(gap(row)), not row.named_at, KINDS.index(row.kind)))
    by_chance = [
        row for row in rows if not row.beyond_chance and round(abs(gap(row)), 9) >= _LEAST_CHANCE_GAP
    ]
    kept = [*(row for row in rows if row.beyond_chance), *by_chance[:MOST_CHANCE_ROWS]]
    for_merge = tuple(named) if report.shard else ()
    return replace(report, behaviour=_grouped(kept, habits), behaviour_mentions=for_merge)


def _habits(compared: Sequence[Sample]) -> dict[Habit, _Showings]:
    """Each habit, over the tasks in which some run showed it and both sides could have."""
    habits: dict[Habit, _Showings] = {}
    for place, sample in enumerate(compared):
        for kind in KINDS:
            for name, values in _showings([*sample.base, *sample.head], kind):
                base, head = values[: len(sample.base)], values[len(sample.base) :]
                if None not in values or {None} not in (set(base), set(head)):
                    habits.setdefault(Habit(sample.task.agent, kind, name), {})[place] = values
    return dict(sorted(habits.items()))


def _showings(runs: Sequence[Run], kind: BehaviourKind) -> Iterator[tuple[str, tuple[bool | None, ...]]]:
    """`shows`, for all the names of one kind at once."""
    kinds = [run.behaviour or {} for run in runs]
    blank: list[bool | None] = [False if kind in each else None for each in kinds]
    table = {name: blank.copy() for name in set[str]().union(*(each.get(kind, ()) for each in kinds))}
    for at, run in enumerate(runs):
        for name in kinds[at].get(kind, ()):
            table[name][at] = True
        for file in run.loaded or () if kind == "read" else ():
            if file.path in table:
                table[file.path][at] = None
    return ((name, tuple(values)) for name, values in table.items())


def _row(
    habit: Habit,
    showings: _Showings,
    compared: Sequence[Sample],
    p: float,
    mentions: Sequence[BehaviourMention],
) -> Behaviour:
    base: Counter[bool | None] = Counter()
    head: Counter[bool | None] = Counter()
    for place, values in showings.items():
        base.update(values[: len(compared[place].base)])
        head.update(values[len(compared[place].base) :])
    counts = [Seen(side[True], side[True] + side[False]) for side in (base, head)]
    row = Behaviour(habit.agent, habit.kind, habit.name, p <= ALPHA, p, counts[0], counts[1])
    if habit.kind == "denial":
        row = _with_denier(row, [compared[place] for place in showings])
    if not mentions:
        return row
    rose = gap(row) > 0
    # Best is an edit that would move it the way that it went, and then one that speaks of it by name.
    mention = min(
        mentions,
        key=lambda m: (_would_raise(m) != rose, bool(m.named_as), m.stance not in ("asks", "forbids")),
    )
    # To add a skill or a server is to ask for its use.
    is_offered = (mention.stance, mention.edit) == ("defines", "added") and habit.kind != "read"
    is_asked = mention.stance == "asks" and mention.edit != "removed" and habit.kind != "denial"
    asked_for = rose and (is_asked or is_offered)
    return replace(
        row,
        named_at=mention.at,
        named_as=mention.named_as,
        edit=mention.edit,
        stance=mention.stance,
        asked_for=asked_for,
    )


def _would_raise(mention: BehaviourMention) -> bool:
    """Whether the edit asks for the habit or lifts a ban on it."""
    return (mention.edit == "removed") == (mention.stance == "forbids")


def _with_denier(row: Behaviour, compared: Sequence[Sample]) -> Behaviour:
    """Adds the rule or hook that denied it most often."""
    words = row.name.removeprefix("./").split()
    causes = Counter(
        (denial.by, denial.source)
        for sample in compared
        for run in (*sample.base, *sample.head)
        for denial in run.denials or ()
        if denial.by and (denial.tool == row.name or all(word in denial.argument for word in words))
    )
    by, source = causes.most_common(1)[0][0] if causes else (None, None)
    return replace(row, denied_by=by, denied_source=source)


def _grouped(rows: Sequence[Behaviour], habits: Mapping[Habit, _Showings]) -> tuple[Behaviour, ...]:
    """Numbers the rows, alike for those that the very same runs showed, and puts those next to each other."""
    groups: dict[object, list[Behaviour]] = {}
    for row in rows:
        groups.setdefault(tuple(habits[Habit(row.agent, row.kind, row.name)].items()), []).append(row)
    return tuple(
        # A command or a skill that was asked for takes a tool to carry it out.
        replace(row, group=number, asked_for=row.asked_for or (_is_bare_tool(row) and _any_asked_for(group)))
        for number, group in enumerate(groups.values(), 1)
        for row in group
    )


def _is_bare_tool(row: Behaviour) -> bool:
    return row.kind == "tool" and not row.named_at


def _any_asked_for(rows: Sequence[Behaviour]) -> bool:
    return any(row.asked_for for row in rows)
