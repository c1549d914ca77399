"""The headline that leads every report, and its icon. They claim only what the review saw."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from rerunner.checks.finding import Finding
from rerunner.common.text import as_clause, plural
from rerunner.report import grades, unsettled
from rerunner.report.insights import finished_runs, has_pass_rates, ran_on_both_sides
from rerunner.report.record import Report
from rerunner.report.sections import SECTIONS, ablation, plan, skills, triggers
from rerunner.report.sections.findings import place
from rerunner.report.setups import reworded
from rerunner.report.wording import as_name, first_clauses
from rerunner.runs.records import SIDES

Tone = Literal["bad", "warn", "unsettled", "good"]

ICONS: dict[Tone, str] = {"bad": "⛔", "warn": "⚠️", "unsettled": "❔", "good": "✅"}

# A headline that names more things than this is no longer read at a glance.
_MOST_NAMED = 2
# A full stop inside a name in backticks ends no sentence.
_SENTENCE_END = re.compile(r"\. (?=[A-Z][^`]*(?:`[^`]*`[^`]*)*$)")


def headline(report: Report) -> str:
    """Plain text, in which `backticks` mark names."""
    sentence = "; ".join(_clauses(report))
    if report.setups and report.outcome != "skipped":
        return (
            f"{as_name(report.base.ref)} → {as_name(report.head.ref)}: {reworded(sentence, report.setups)}."
        )
    return f"{sentence[0].upper()}{sentence[1:]}."


def open_questions(report: Report) -> list[str]:
    """The doubts that the headline only counts, as clauses."""
    return [] if report.outcome == "skipped" or report.ablation else _doubts(report)[_named(report)[1] :]


def tone(report: Report) -> Tone:
    if report.outcome == "blocked":
        return "bad"
    if _alerts(report):
        return "warn"
    if report.ablation and not ablation.is_settled(report):
        return "unsettled"
    return "unsettled" if _doubts(report) or skills.not_offered(report) else "good"


def title(report: Report, needs_a_look: bool) -> str:
    """A word or two for the top of the page."""
    if report.outcome != "passed":
        return report.outcome.capitalize()
    if report.untested:
        return "The agent was not tested"
    if report.ablation:
        return "Ablation" if tone(report) == "good" else "Ablation, not settled"
    if tone(report) == "warn" and not _alerts_of(report, verdicts=True):
        return "Behaviour changed"
    passed = "Passed, but needs a look" if needs_a_look else "Passed"
    return {"warn": "Regression found", "unsettled": "Not settled"}.get(tone(report), passed)


def _clauses(report: Report) -> Iterator[str]:
    if report.outcome == "skipped":
        yield unsettled.because("skipped", report.reason or "nothing relevant changed")
        return
    if report.ablation:
        yield from unsettled.reasons(report)
        yield plan.clause(report) if report.plan else ablation.summary(report)
        return
    blockers = _blockers(report)
    alerts, doubts = _alerts(report), _doubts(report)
    named_alerts, named_doubts = _named(report)
    not_offered = first_clauses(skills.not_offered(report), "not offered")
    count = bool(blockers) + bool(not_offered) + len(alerts) + len(doubts)
    # These two already say that nothing was run.
    says_so = report.plan or (report.untested and report.stop_reason != "interrupted")
    if doubts and not (blockers or not_offered or alerts or says_so):
        doubts[0] = f"not settled: {doubts[0]}"
    if blockers:
        yield _blocked(blockers, in_full=count == 1)
    yield from (*not_offered, *alerts[:named_alerts], *doubts[:named_doubts])
    yield from _rest(len(alerts) - named_alerts, len(doubts) - named_doubts)
    # It qualifies all that follows, so only what blocks, moved or is not settled comes before it.
    unknown = grades.unknown_clause(report)
    if unknown and count < _MOST_NAMED:
        yield unknown
    if report.plan:
        yield plan.clause(report)
    if report.untested and not doubts:
        yield unsettled.because("the agent was not tested", report.reason)
    if says_so and not blockers:
        # A comparison of setups is not about the context checks.
        yield from () if report.setups else [_all_clear(report)]
    elif not count and report.setups:
        yield f"{'otherwise ' if unknown else ''}{_all_clear(report)}"
    elif not count:
        yield f"{'otherwise ' if unknown else ''}passed: {_all_clear(report)}"
    # A green tick keeps every caveat. Beside graver news they are left to their sections.
    room = max(0, _MOST_NAMED - count - bool(unknown)) if count else None
    yield from islice(_remarks(report), room)
    if report.loosened:
        yield "the change loosens its own review"
    # A job may still fail for runs that are missing.
    if alerts and not (blockers or doubts or report.runs_required or report.setups):
        yield "nothing blocks the merge"


def _named(report: Report) -> tuple[int, int]:
    """How many of the alerts and of the doubts the headline spells out."""
    room = _MOST_NAMED - bool(_blockers(report)) - bool(skills.not_offered(report))
    alerts, doubts = min(room, len(_alerts(report))), len(_doubts(report))
    # Why runs are missing is the first doubt, and qualifies every count.
    lacks_runs = bool(report.plan or report.untested or report.stop_reason)
    return alerts, min(doubts, max(room - alerts, lacks_runs))


def _rest(alerts: int, doubts: int) -> Iterator[str]:
    counts = (
        (alerts, f"{plural(alerts, 'more change')} beyond chance"),
        (doubts, plural(doubts, "open question")),
    )
    if words := " and ".join(words for count, words in counts if count):
        yield f"the report has {words}"


def _blockers(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.blocking]


def _blocked(blockers: Sequence[Finding], in_full: bool) -> str:
    """Beside other news, only the first sentence of the finding is given, and no fix."""
    first = blockers[0]
    lead = "blocked" if len(blockers) == 1 else f"blocked by {len(blockers)} findings, first"
    message = first.message if in_full else _SENTENCE_END.split(first.message)[0]
    fix = f"; {as_clause(first.fix)}" if first.fix and in_full else ""
    return f"{lead} at `{place(first)}`: {as_clause(message)}{fix}"


def _all_clear(report: Report) -> str:
    ran = [task for task in report.tasks if has_pass_rates(task)]
    runs = sum(task.base.counted + task.head.counted for task in ran)
    found = "nothing was compared" if report.setups else "no context check blocks"
    lists = triggers.lists_of(report.triggers)
    runs += sum(each.result.base.counted + each.result.head.counted for each in lists)
    tested = ((len(ran), "task"), (sum(len(each.prompts) for each in lists), "trigger prompt"))
    if ran or lists:
        things = ", ".join(plural(count, noun) for count, noun in tested if count)
        found = f"no regression found in {things} and {plural(runs, 'run')}"
    else:
        found = _seen_by_watching(report) or found
    warnings = sum(finding.new and not finding.waived for finding in report.findings)
    return f"{found}, with {plural(warnings, 'warning')}" if warnings else found


def _seen_by_watching(report: Report) -> str | None:
    """What a review of only watched tasks may claim."""
    if not (watched := [task for task in report.tasks if task.watched and ran_on_both_sides(task)]):
        return None
    runs = sum(len(finished_runs(task, side)) for task in watched for side in SIDES)
    # One that rose because an added line asks for it is no warning.
    asked = any(row.beyond_chance and row.asked_for for row in report.behaviour)
    seen = f"no {'unasked ' if asked else ''}change in behaviour beyond chance"
    if compared := sum(map(grades.is_compared, report.expectations)):
        seen = f"no regression in {plural(compared, 'expectation')} and {seen}"
    return f"{seen} in {plural(len(watched), 'watched task')} and {plural(runs, 'run')}"


def _alerts(report: Report) -> list[str]:
    """Clauses that say what moved."""
    return [*_alerts_of(report, verdicts=True), *_alerts_of(report, verdicts=False)]


def _alerts_of(report: Report, verdicts: bool) -> list[str]:
    # The tasks stand below the expectations, but a task that fails weighs more.
    entries = [entry for entry in reversed(SECTIONS) if entry.has_verdicts == verdicts]
    # A skill that stopped firing explains the cases that fail with it.
    entries.sort(key=lambda entry: entry.alerts is not triggers.drops)
    return [clause for entry in entries if entry.alerts for clause in entry.alerts(report)]


def _doubts(report: Report) -> list[str]:
    """Clauses that cost the review its green tick."""
    added = (clause for entry in SECTIONS if entry.doubts for clause in entry.doubts(report))
    return [*unsettled.reasons(report), *added]


def _remarks(report: Report) -> Iterator[str]:
    """Clauses that change no icon."""
    yield from (clause for entry in SECTIONS if entry.remarks for clause in entry.remarks(report))
