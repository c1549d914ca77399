"""The skills section: the checks, triggers and cases of each skill that changed or ran, a row for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import field
from posixpath import dirname

from rerunner.checks.finding import Finding
from rerunner.common.records import record
from rerunner.common.text import listed, plural
from rerunner.context.change import Change
from rerunner.report.blocks import PAGE, Block, Cell, Column, Details, Paragraph, Row, Section, Style, Table
from rerunner.report.insights import has_pass_rates
from rerunner.report.record import Report
from rerunner.report.sections import triggers
from rerunner.report.sections.findings import severity
from rerunner.report.sections.tasks import has_regression
from rerunner.report.unsettled import task_doubt
from rerunner.report.wording import as_name, first_clauses, score
from rerunner.runs.records import SIDES, GradeCounts, TaskResult, TriggerResult

_MOST_ROWS, _MOST_FOLDED = 15, 50
_COLUMNS = (
    Column("skill", "name"),
    Column("change"),
    Column("checks"),
    Column("triggers"),
    Column("cases", "remark"),
)


@record
class Skill:
    """All that a report holds about one skill."""

    name: str
    # None when it is as on base.
    change: Change | None = None
    findings: list[Finding] = field(default_factory=list)
    triggers: list[TriggerResult] = field(default_factory=list)
    cases: list[TaskResult] = field(default_factory=list)

    @property
    def is_untested(self) -> bool:
        """Whether head has a changed skill that no case or trigger ran."""
        return bool(self.change and self.change.when_head and not (self.triggers or self.cases))


def skills_of(report: Report) -> list[Skill]:
    """The published skills that changed, and the skills that ran. The gravest come first."""
    # One of the repository's own skills gets a row only when it has a trigger.
    triggered = {trigger.path for trigger in report.triggers}
    changes = (
        c for c in report.context if c.kind == "skill" and (c.published is not None or c.path in triggered)
    )
    by_folder = {dirname(c.path): Skill(c.name, c) for c in changes if c.status != "unchanged"}
    skills = list(by_folder.values())
    by_name = {skill.name: skill for skill in reversed(skills)}

    def holder(path: str | None) -> Skill | None:
        """The changed skill in whose folder a file lies."""
        while path:
            if skill := by_folder.get(path := path.rpartition("/")[0]):
                return skill
        return None

    def named(name: str, path: str | None) -> Skill:
        """Two plugins may each have a skill of one name, so the one that holds `path` is meant."""
        if (skill := holder(path)) and skill.name == name:
            return skill
        if name not in by_name:
            skills.append(by_name.setdefault(name, Skill(name)))
        return by_name[name]

    for trigger in report.triggers:
        # A trigger may name its skill by its folder or with its plugin.
        own = by_folder.get(dirname(trigger.path)) if trigger.path else None
        (own or named(trigger.skill, None)).triggers.append(trigger)
    for task in report.tasks:
        for name in task.skills:
            named(name, task.source).cases.append(task)
    for finding in report.findings:
        if skill := holder(finding.path):
            skill.findings.append(finding)
    return sorted(skills, key=_gravity)


def _gravity(skill: Skill) -> tuple[bool, ...]:
    lists = triggers.lists_of(skill.triggers)
    reasons = (
        any(finding.blocking for finding in skill.findings),
        bool(_sides_not_offered(skill)),
        any(each.verdict == "REGRESSED" for each in lists) or any(map(has_regression, skill.cases)),
        any(map(triggers.doubt, lists)) or any(map(task_doubt, skill.cases)),
        any(severity(finding) == "warning" for finding in skill.findings),
        bool(skill.change),
        not skill.is_untested,
    )
    return tuple(not reason for reason in reasons)


def sections(report: Report) -> Iterator[Section]:
    if not report.plan and (skills := skills_of(report)):
        yield Section("Skills", _blocks(report, skills))


def _blocks(report: Report, skills: Sequence[Skill]) -> Iterator[Block]:
    names = Counter(skill.name for skill in skills)
    rows = [_row(skill, is_namesake=names[skill.name] > 1) for skill in skills]
    yield Table(_COLUMNS, rows[:_MOST_ROWS], essential=True)
    rest = rows[_MOST_ROWS:]
    more = plural(len(rest), "more skill")
    yield Details(more, [Table(_COLUMNS, rest)], shown_in=PAGE)
    cut = f"… and {len(rest) - _MOST_FOLDED:,} more on the page." if rest[_MOST_FOLDED:] else None
    yield Details(more, [Table(_COLUMNS, rest[:_MOST_FOLDED]), Paragraph(cut, "quiet")], shown_in=~PAGE)
    if report.triggers or report.tasks:
        yield Paragraph("Counts are the runs that did the right thing, base v head.", "quiet")


def _row(skill: Skill, is_namesake: bool) -> Row:
    change = skill.change
    if not (change or skill.cases) and all(each.not_run and not each.path for each in skill.triggers):
        return Row(skill.name, Cell("not found", "warn"), "-", _triggers(skill), "-")
    cells = (_checks(skill.findings), _triggers(skill), _cases(skill.cases))
    return Row(
        (dirname(change.path) or skill.name) if is_namesake and change else skill.name,
        change.status if change else Cell("unchanged", "quiet"),
        *cells,
        urgent=any(cell.strong for cell in cells),
    )


def _checks(findings: Sequence[Finding]) -> Cell:
    blocking = sum(finding.blocking for finding in findings)
    warnings = sum(severity(finding) == "warning" for finding in findings)
    if blocking:
        return Cell(f"{blocking:,} blocking", "very bad", strong=True)
    if warnings:
        return Cell(plural(warnings, "warning"), "warn")
    return Cell("nothing new", "quiet") if findings else Cell("pass", "good")


def _triggers(skill: Skill) -> Cell:
    if not (lists := triggers.lists_of([each for each in skill.triggers if not each.not_run])):
        return Cell("none ran", "warn" if skill.triggers else "quiet")
    if any(trigger.not_offered for trigger in skill.triggers):
        return Cell("not offered", "warn", strong=True)
    base, head = (_sum([getattr(each.result, side) for each in lists]) for side in SIDES)
    counts = f"{score(base)} v {score(head)}" if base.counted else score(head)
    verdicts = [each.verdict for each in lists]
    unsettled = sum(bool(triggers.doubt(each)) for each in lists)
    return _result(counts, verdicts.count("REGRESSED"), unsettled, verdicts.count("IMPROVED"), "list")


def _cases(cases: Sequence[TaskResult]) -> Cell:
    if not any(case.runs for case in cases):
        return Cell(f"{len(cases):,} not run", "warn") if cases else Cell("none ran", "quiet")
    base, head = _passes(cases)
    counts = f"{score(base)} v {score(head)}"
    if gain := _gain(cases):
        counts = f"{score(head)}, against {score(base)} with no skill ({gain})"
    elif not (base.counted or head.counted):
        counts = "no pass rate"
    return _result(
        counts,
        sum(map(has_regression, cases)),
        sum(bool(task_doubt(case)) for case in cases),
        0 if gain else sum(case.verdict == "IMPROVED" for case in cases),
        "case",
    )


def _result(counts: str, regressed: int, unsettled: int, improved: int, noun: str) -> Cell:
    """A sum has no verdict of its own, so the cell counts the lists or cases that have the gravest."""
    marks: tuple[tuple[int, str, Style], ...] = (
        (regressed, "REGRESSED", "very bad"),
        (unsettled, "not settled", "warn"),
        (improved, "IMPROVED", "very good"),
    )
    for count, word, style in marks:
        if count:
            return Cell(f"{counts}, {plural(count, noun)} {word}", style, strong=bool(regressed))
    return Cell(counts)


def _sum(counts: Sequence[GradeCounts]) -> GradeCounts:
    return GradeCounts(sum(each.passed for each in counts), sum(each.counted for each in counts))


def _passes(cases: Sequence[TaskResult]) -> tuple[GradeCounts, GradeCounts]:
    """Base's and head's passes, over the cases that have both."""
    both = list(filter(has_pass_rates, cases))
    return (
        _sum([GradeCounts(case.base.passed, case.base.counted) for case in both]),
        _sum([GradeCounts(case.head.passed, case.head.counted) for case in both]),
    )


def _gain(cases: Sequence[TaskResult]) -> str | None:
    """What a new skill adds to the pass rate. Each case weighs the same, however many runs it had."""
    both = list(filter(has_pass_rates, cases))
    if not both or not all(case.base_lacks_skill for case in both):
        return None
    gaps = [case.head.passed / case.head.counted - case.base.passed / case.base.counted for case in both]
    points = round(100 * sum(gaps) / len(gaps))
    return f"{points:+} points".replace("-", "\N{MINUS SIGN}") if points else "no gain"


def _sides_not_offered(skill: Skill) -> list[str]:
    sides = {side for trigger in skill.triggers for side in trigger.not_offered}
    sides.update(r.side for case in skill.cases for r in case.runs if skill.name in (r.not_offered or ()))
    return [side for side in SIDES if side in sides]


def not_offered(report: Report) -> list[str]:
    """Clauses on the skills that the agent kept from the model. No count means much beside them."""
    return [
        f"{as_name(skill.name)} was not offered to the model on {'either side' if sides[1:] else sides[0]}"
        for skill in skills_of(report)
        if (sides := _sides_not_offered(skill))
    ]


def doubts(report: Report) -> Iterator[str]:
    """Beside other runs, a green tick would seem to cover a skill that none of them tested."""
    if report.tasks or report.triggers:
        told = {
            *((report.insights and report.insights.not_loaded) or ()),
            *(e.path for e in report.not_tested),
        }
        untested = (s for s in skills_of(report) if s.is_untested and s.change and s.change.path not in told)
        if names := [skill.name for skill in untested]:
            yield f"{listed(names, 2)} changed, and no case or trigger tested {'them' if names[1:] else 'it'}"


def remarks(report: Report) -> Iterator[str]:
    skills = skills_of(report)
    gains = [
        f"the new {as_name(skill.name)} passes {score(head)} runs, against {score(base)} with no skill"
        for skill in skills
        if _gain(skill.cases)
        for base, head in [_passes(skill.cases)]
    ]
    yield from first_clauses(gains, "compared with no skill")
    names = [skill.name for skill in skills if skill.is_untested]
    if names and not (report.tasks or report.triggers or report.plan or report.untested or report.audit):
        yield f"{listed(names, 2)} {'were' if names[1:] else 'was'} checked, but not run"
