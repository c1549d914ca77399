"""The triggers section: whether each skill fires when it should, and the prompts on which it does not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import comb, prod
from typing import NamedTuple

from rerunner.common.text import listed, plural
from rerunner.report.blocks import (
    COMMENT,
    PAGE,
    TERMINAL,
    Block,
    Cell,
    Column,
    Details,
    Heading,
    Paragraph,
    Repeated,
    Row,
    Section,
    Table,
)
from rerunner.report.grades import is_compared, trust
from rerunner.report.record import Report
from rerunner.report.sections.expectations import VERDICT_STYLES, tally
from rerunner.report.unsettled import fell_far
from rerunner.report.wording import as_name, first_clauses, score, shortened
from rerunner.runs.records import GradeCounts, GradeResult, PromptResult, TriggerResult
from rerunner.stats.verdict import ALPHA

_MOST_LISTS, _MOST_SKILLS, _MOST_PROMPTS, _LONGEST_PROMPT = 10, 5, 5, 120
_LIST_COLUMNS = (
    Column("skill", "name"),
    Column("prompts"),
    Column("base", "number", shown_in=~TERMINAL),
    Column("head", "number", shown_in=~TERMINAL),
    Column("base v head", shown_in=TERMINAL),
    Column("verdict"),
    Column("notes", "remark"),
)
_PROMPT_COLUMNS = (
    Column("should"),
    Column("fired on base", "number", shown_in=~TERMINAL),
    Column("fired on head", "number", shown_in=~TERMINAL),
    Column("base v head", shown_in=TERMINAL),
    Column("prompt"),
    Column("notes", "remark"),
)


class PromptList(NamedTuple):
    """A trigger's `should` or `should_not` list, and its result."""

    trigger: TriggerResult
    result: GradeResult
    should: bool

    @property
    def prompts(self) -> list[PromptResult]:
        return [prompt for prompt in self.trigger.prompts if prompt.should == self.should]

    @property
    def verdict(self) -> str:
        """The verdict, or a word for why there is none."""
        if self.trigger.base_lacks_skill and self.result.head.counted:
            return "new"
        return self.result.verdict if is_compared(self.result) else "unknown"

    @property
    def counts(self) -> str:
        """The runs in which the skill did the right thing."""
        head = score(self.result.head)
        return head if self.trigger.base_lacks_skill else f"{score(self.result.base)} v {head}"


def lists_of(triggers: Sequence[TriggerResult]) -> list[PromptList]:
    """Every list that has prompts, the gravest first."""
    found = (
        PromptList(trigger, result, should)
        for trigger in triggers
        for result, should in ((trigger.should, True), (trigger.should_not, False))
        if result
    )
    return sorted(found, key=lambda each: (each.verdict != "REGRESSED", not doubt(each)))


def skill_name(report: Report, trigger: TriggerResult) -> str:
    several_agents = len({other.agent for other in report.triggers}) > 1
    return f"{trigger.skill} ({trigger.agent})" if several_agents else trigger.skill


def sections(report: Report) -> Iterator[Section]:
    if report.triggers:
        yield Section("Triggers", _blocks(report), hint="runs that did the right thing, base v head")


def _blocks(report: Report) -> Iterator[Block]:
    lists = lists_of(report.triggers)
    yield Paragraph("The runs in which the skill did the right thing.", "quiet", shown_in=~TERMINAL)
    rows = [_list_row(report, each) for each in lists]
    verdicts = tally([each.verdict for each in lists])
    yield Table(_LIST_COLUMNS, rows[:_MOST_LISTS], essential=True, tally=verdicts, terminal_headings=False)
    rest = Table(_LIST_COLUMNS, rows[_MOST_LISTS:], terminal_headings=False)
    yield Details(f"{plural(len(rest.rows), 'more list')}. {verdicts}", [rest])
    ranked = {(each.trigger.skill, each.trigger.agent): each.trigger for each in lists}.values()
    groups = [list(_prompt_blocks(report, trigger)) for trigger in ranked if missed_prompts(trigger)]
    yield Repeated(groups[:_MOST_SKILLS])
    others = groups[_MOST_SKILLS:]
    yield Details(f"The prompts of {plural(len(others), 'more skill')}", [Repeated(others)])


def _list_row(report: Report, each: PromptList) -> Row:
    result, regressed = each.result, each.verdict == "REGRESSED"
    return Row(
        skill_name(report, each.trigger),
        f"{len(each.prompts):,} should {'fire' if each.should else 'not'}",
        score(result.base),
        score(result.head),
        Cell(f"{score(result.base)} v {score(result.head)}", "bold"),
        Cell(each.verdict, VERDICT_STYLES.get(each.verdict, "plain"), strong=regressed),
        Cell(trust(result), "quiet"),
        notes=notes(each),
        urgent=regressed,
    )


def notes(each: PromptList) -> list[str]:
    """What the counts alone do not tell."""
    sides = " or ".join(each.trigger.not_offered)
    errors = (run.error for prompt in each.prompts for run in prompt.runs if run.outcome == "errored")
    error = next(filter(None, errors), None)
    found = (
        each.trigger.not_run and f"Not run: {each.trigger.not_run}",
        sides and f"Not offered to the model on {sides}",
        _instead(each),
        each.result.why_unknown,
        error and f"A run errored: {shortened(error, _LONGEST_PROMPT)}",
    )
    return list(filter(None, found))


def _instead(each: PromptList) -> str:
    missed = (prompt for prompt in each.prompts if each.should and prompt.head.passed < prompt.head.counted)
    return _fired_instead([name for prompt in missed for name in prompt.fired_instead])


def _fired_instead(names: Sequence[str]) -> str:
    ranked = [name for name, _ in Counter(names).most_common()]
    return f"{listed(ranked, 2)} fired instead" if ranked else ""


def missed_prompts(trigger: TriggerResult) -> list[PromptResult]:
    """The prompts that moved or that head gets wrong, the largest fall first."""
    missed = (each for each in trigger.prompts if each.moved or each.head.passed < each.head.counted)
    return sorted(missed, key=lambda each: (_rate(each.head) - _rate(each.base), _rate(each.head)))


def _rate(counts: GradeCounts) -> Fraction:
    return Fraction(counts.passed, counts.counted) if counts.counted else Fraction(1)


def _prompt_blocks(report: Report, trigger: TriggerResult) -> Iterator[Block]:
    rows = list(map(_prompt_row, missed_prompts(trigger)))
    yield Heading(
        "Prompts that moved or miss for", skill_name(report, trigger), "runs that fired, base v head"
    )
    yield Table(_PROMPT_COLUMNS, rows, shown_in=PAGE)
    yield Table(_PROMPT_COLUMNS, rows[:_MOST_PROMPTS], terminal_headings=False, shown_in=~PAGE)
    if rest := rows[_MOST_PROMPTS:]:
        more = plural(len(rest), "more prompt")
        yield Details(more, [Table(_PROMPT_COLUMNS, rest)], shown_in=COMMENT)
        yield Paragraph(f"… and {more} on the page.", "quiet", shown_in=TERMINAL)


def _prompt_row(prompt: PromptResult) -> Row:
    base, head = (score(_fired(side, prompt.should)) for side in (prompt.base, prompt.head))
    return Row(
        "fire" if prompt.should else "not fire",
        base,
        head,
        Cell(f"{base} v {head}", "bold"),
        f"“{shortened(' '.join(prompt.prompt.split()), _LONGEST_PROMPT)}”",
        _fired_instead(prompt.fired_instead) if prompt.should else "",
    )


def _fired(right: GradeCounts, should: bool) -> GradeCounts:
    return right if should else GradeCounts(right.counted - right.passed, right.counted)


def drops(report: Report) -> list[str]:
    """Clauses for the headline on the lists that regressed."""
    return _moved(report, "REGRESSED")


def remarks(report: Report) -> list[str]:
    return first_clauses(_moved(report, "IMPROVED"), "improved")


def _moved(report: Report, verdict: str) -> list[str]:
    return [
        f"{as_name(skill_name(report, each.trigger))} {verdict.lower()} {_movement(each)}"
        + (f" ({instead})" if verdict == "REGRESSED" and (instead := _instead(each)) else "")
        for each in lists_of(report.triggers)
        if each.verdict == verdict
    ]


def _movement(each: PromptList) -> str:
    base, head = (score(_fired(side, each.should)) for side in (each.result.base, each.result.head))
    return f"from firing in {base} runs to {head} where it should{'' if each.should else ' not'}"


def doubts(report: Report) -> list[str]:
    # A stop is itself the reason why a list has too few runs, and so is a skill that was not offered.
    clauses = (
        f"{as_name(skill_name(report, each.trigger))} {why}"
        for each in lists_of(report.triggers)
        if not (report.stop_reason or each.trigger.not_offered) and (why := doubt(each))
    )
    return list(dict.fromkeys(clauses))


def doubt(each: PromptList) -> str | None:
    """Why the runs do not settle the list, as the rest of a clause that starts with the skill's name."""
    base, head = each.result.base, each.result.head
    where = f"where it should{'' if each.should else ' not'}"
    if each.verdict == "REGRESSED":
        return None
    if each.trigger.not_run:
        return f"had no trigger run ({each.trigger.not_run})"
    if each.verdict == "unknown":
        side = "base" if head.counted else "head" if base.counted else "either side"
        return f"has no counted run on {side} {where} fire"
    if 2 * head.passed < head.counted:
        fired = _fired(head, each.should).passed
        return (
            f"fired in {'only ' if each.should else ''}{fired} of {plural(head.counted, 'head run')} {where}"
        )
    if each.verdict == "new":
        return None
    if fell_far(base, head):
        return f"went {_movement(each)}, which chance could explain"
    # The least p that relabelling within each prompt can give.
    relabellings = prod(comb(p.base.counted + p.head.counted, p.head.counted) for p in each.prompts)
    if Fraction(1, relabellings) >= ALPHA:
        return f"had too few runs {where} fire to flag any drop (add prompts, or runs)"
    return None
