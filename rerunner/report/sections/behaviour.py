"""The behaviour section: what the agent did more or less often, in sentences, and its headline clauses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from rerunner.common.text import plural
from rerunner.grading.behaviour import ROOT_FOLDER, BehaviourKind
from rerunner.report.behaviour.diff import KINDS, Sample, could_show_anything, samples
from rerunner.report.blocks import Block, Bullets, Drawing, Paragraph, Section
from rerunner.report.record import Report
from rerunner.report.wording import as_name, task_name
from rerunner.runs.records import Behaviour, LineEdit, Stance

# For each kind: what it is called, and what is said of one name and of several.
_WORDS: dict[BehaviourKind, tuple[str, str, str]] = {
    "command": ("commands", "{} ran", "{} ran"),
    "denial": ("denials", "{} was denied", "{} were denied"),
    "skill": ("skills", "the {} skill was used", "the {} skills were used"),
    "edit": ("edits", "files in {} were edited", "files in {} were edited"),
    "read": ("opened files", "{} was opened", "{} were opened"),
    "tool": ("tools", "the {} tool was called", "the {} tools were called"),
}
# What the change did, of the habit `it`, at the place `at`.
_EDITS: dict[tuple[Stance, LineEdit], str] = {
    ("asks", "added"): "asks for {it} at {at}",
    ("asks", "removed"): "removed {it} from {at}",
    ("asks", "changed"): "reworded the line on {it} at {at}",
    ("forbids", "added"): "forbids {it} at {at}",
    ("forbids", "removed"): "removed the rule against {it} from {at}",
    ("forbids", "changed"): "reworded the rule against {it} at {at}",
    ("names", "added"): "added {it} at {at}",
    ("names", "removed"): "removed {it} from {at}",
    ("names", "changed"): "changed the line on {it} at {at}",
    ("defines", "added"): "added {at}",
    ("defines", "removed"): "removed {at}",
    ("defines", "changed"): "changed {at}",
}
_MOST_NAMES = 4


def sections(report: Report) -> Iterator[Section]:
    if (compared := samples(report.tasks)) or report.behaviour:
        yield Section("Behaviour", _blocks(report, compared))


def alerts(report: Report) -> Iterator[str]:
    """Clauses for what moved beyond chance, unless the change asked for it or a grade already tells of it."""
    grades = (*report.expectations, *(grade for task in report.tasks for grade in task.grades))
    told = {(each.agent, each.name.partition(": ")[2]) for each in grades if each.verdict == "REGRESSED"}
    moved = (row for row in report.behaviour if row.beyond_chance and not row.asked_for)
    groups = _groups([row for row in moved if row.kind == "denial" or (row.agent, row.name) not in told])
    yield from (_clause(report, group[:1]) for group in groups)


def remarks(report: Report) -> Iterator[str]:
    """A clause for the first behaviour that rose as the change asked, unless the headline has graver news."""
    if any(alerts(report)):
        return
    for group in _groups([row for row in report.behaviour if row.beyond_chance and row.asked_for])[:1]:
        yield f"as asked, {_clause(report, group[:1])}"


def _blocks(report: Report, compared: Sequence[Sample]) -> Iterator[Block]:
    moved = _groups([row for row in report.behaviour if row.beyond_chance])
    by_chance = _groups([row for row in report.behaviour if not row.beyond_chance])
    if moved:
        yield Paragraph("The agent behaves differently, by more than chance explains:")
        yield Bullets([_sentences(report, group) for group in moved])
    else:
        yield Paragraph(_nothing_moved(compared))
    if by_chance:
        yield Paragraph("Possibly chance, but the change names these:")
        yield Bullets([_sentences(report, group) for group in by_chance])
    yield Paragraph([*_not_shown(compared), *_age(compared)], "quiet")
    if report.behaviour:
        yield Drawing("page-behaviour.html.j2", lambda: _pair_variables(report, compared))


def _groups(rows: Sequence[Behaviour]) -> list[list[Behaviour]]:
    return [list(group) for _, group in groupby(rows, key=lambda row: row.group or row)]


def _sentences(report: Report, group: Sequence[Behaviour]) -> str:
    """The counts of rows that go together, and then what the change did to the lines that name them."""
    named = [row for row in group if row.named_at][:_MOST_NAMES]
    edits = [
        _EDITS[row.stance or "names", row.edit or "changed"].format(
            it=as_name(row.named_as) if row.named_as else "it" if len(group) == 1 else _name(row),
            at=as_name(row.named_at or ""),
        )
        for row in named
    ]
    clause = _clause(report, group)
    editor = "The second setup" if report.setups else "This pull request"
    edited = f" {editor} {_joined(list(dict.fromkeys(edits)))}." if edits else ""
    return f"{clause[0].upper()}{clause[1:]}.{edited}"


def _clause(report: Report, group: Sequence[Behaviour]) -> str:
    first = group[0]
    agent = f"with `{first.agent}`, " if len({task.agent for task in report.tasks}) > 1 else ""
    base, head = f"{first.base.seen} of {first.base.runs}", f"{first.head.seen} of {first.head.runs}"
    return f"{agent}{_doings(group)} in {base} base runs and {head} head runs"


def _doings(rows: Sequence[Behaviour]) -> str:
    """What the rows stand for: "`a` and `b` ran and `c` was opened"."""
    alike: dict[tuple[BehaviourKind, str], list[str]] = {}
    for row in rows:
        alike.setdefault((row.kind, _denier(row)), []).append(_name(row))
    phrases = []
    for (kind, denier), names in alike.items():
        more = [f"{len(names) - _MOST_NAMES:,} more"] if names[_MOST_NAMES:] else []
        _, one, several = _WORDS[kind]
        phrases.append((several if names[1:] else one).format(_joined(names[:_MOST_NAMES] + more)) + denier)
    return _joined(phrases)


def _name(row: Behaviour) -> str:
    if row.kind == "edit":
        return "the top folder" if row.name == ROOT_FOLDER else as_name(f"{row.name}/")
    return as_name(row.name)


def _denier(row: Behaviour) -> str:
    if row.denied_by == "approval":
        return " for want of approval"
    if row.denied_by and row.denied_source:
        return f" by the {row.denied_by} {as_name(row.denied_source)}"
    return f" by a {row.denied_by}" if row.denied_by else ""


def _nothing_moved(compared: Sequence[Sample]) -> str:
    base, head = sum(len(each.base) for each in compared), sum(len(each.head) for each in compared)
    runs = f"{base:,} base and {plural(head, 'head run')}"
    if could_show_anything(compared):
        return f"Nothing that the agent did changed by more than chance explains, in {runs}."
    return f"{runs} are too few for a change in behaviour to show. Add a task, or raise `runs`."


def _not_shown(compared: Sequence[Sample]) -> Iterator[str]:
    for agent in dict.fromkeys(each.task.agent for each in compared):
        known = set[str]()
        for each in (each for each in compared if each.task.agent == agent):
            base, head = ({kind for run in runs for kind in run.behaviour or ()} for runs in each[1:])
            known |= base & head
        if hidden := [_WORDS[kind][0] for kind in KINDS if kind not in known]:
            yield f"Not compared, because the runs of `{agent}` do not show them: {_joined(hidden)}."


def _age(compared: Sequence[Sample]) -> Iterator[str]:
    ages = [run.age_s for each in compared for run in each.base if run.cached and run.age_s is not None]
    if ages:
        units = ((86_400, "day"), (3600, "hour"), (60, "minute"))
        old = next((plural(round(max(ages) / s), unit) for s, unit in units if max(ages) >= s), "a minute")
        yield f"{plural(len(ages), 'base run')} came from an earlier review, up to {old} ago."


def _pair_variables(report: Report, compared: Sequence[Sample]) -> dict[str, object]:
    from rerunner.agents.calls import MOST_CALLS
    from rerunner.report.drawings import behaviour_pairs, side_by_side

    return {
        "report": report,
        "pairs": behaviour_pairs.pairs(report.behaviour, compared),
        "doing": lambda row: _doings([row]),
        "task_name": task_name,
        "side_by_side": side_by_side,
        "MOST_CALLS": MOST_CALLS,
    }


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
