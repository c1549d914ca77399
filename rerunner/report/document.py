"""Turns a `Report` into the `Document` that the terminal, the comment and the page render."""

from __future__ import annotations

from dataclasses import replace

from rerunner.common.records import record
from rerunner.common.text import plural
from rerunner.report.blocks import (
    Medium,
    Section,
    visible,
)
from rerunner.report.grades import every_grade, unknown_sentences
from rerunner.report.headline import Tone, headline, open_questions, title, tone
from rerunner.report.record import Report
from rerunner.report.sections import SECTIONS, skills
from rerunner.report.setups import reworded, reworded_section
from rerunner.report.wording import (
    dollars,
    first_clauses,
    sides,
)
from rerunner.runs.records import AgentUsed, Run, TaskResult, TriggerResult

SCRIPTED = "The model is scripted: the agent, its tools and the checks are real, and nothing was spent."


@record
class Document:
    """A report in words, for one medium: an opening, the sections, and closing facts."""

    # The page's name in a browser, and a word or two for its top.
    name: str
    title: str
    headline: str
    tone: Tone
    # A caveat on the whole report.
    banner: str | None
    notes: list[str]
    # Headings and their sentences.
    alerts: list[tuple[str, list[str]]]
    # The review was skipped, so a terminal stops after the notes.
    brief: bool
    sections: list[Section]
    # What was compared.
    sides: str
    # Labels and their values.
    facts: list[tuple[str, str]]
    version: str


def document(report: Report, medium: Medium) -> Document:
    alerts = _alerts(report)
    return Document(
        name=f"{report.outcome}, {report.head.ref}",
        title=title(report, needs_a_look=bool(alerts)),
        headline=headline(report),
        tone=tone(report),
        banner=SCRIPTED if report.scripted else None,
        notes=[reworded(note, report.setups) for note in _notes(report)],
        alerts=alerts,
        brief=report.outcome == "skipped",
        sections=[reworded_section(each, report.setups) for each in _sections(report, medium)],
        sides=sides(report),
        facts=_facts(report),
        version=report.rerunner_version,
    )


def _sections(report: Report, medium: Medium) -> list[Section]:
    """Those that `medium` shows, with each untitled one joined to the one before it."""
    shown: list[Section] = []
    for section in (each for entry in SECTIONS for each in entry.build(report) if medium in each.shown_in):
        if not (blocks := list(visible(section.blocks, medium))):
            continue
        if section.title or not shown:
            shown.append(replace(section, blocks=blocks))
        else:
            shown[-1] = replace(shown[-1], blocks=[*shown[-1].blocks, *blocks])
    return shown


def _notes(report: Report) -> list[str]:
    """The report's notes, led by why nothing ran where the headline does not say it."""
    in_headline = report.untested or report.outcome == "skipped" or report.stop_reason or report.plan
    reason = [report.reason] if report.reason and not in_headline else []
    clauses = first_clauses(open_questions(report), "in the sections below", most=3)
    questions = (
        [f"Open {'questions' if clauses[1:] else 'question'}: {'; '.join(clauses)}."] if clauses else []
    )
    return [*reason, *(() if report.outcome == "skipped" else _not_tested(report)), *questions, *report.notes]


def _not_tested(report: Report) -> list[str]:
    sentences = (f"Not tested: `{each.path}`: {each.why}. {each.fix or ''}" for each in report.not_tested)
    return list(dict.fromkeys(sentence.strip() for sentence in sentences))


def _alerts(report: Report) -> list[tuple[str, list[str]]]:
    """What a reviewer must see before anything else, as headings and their sentences."""
    callouts = dict.fromkeys(change.callout for change in report.context if change.callout)
    groups = (
        ("Installed, but not offered to the model", _not_offered(report)),
        ("Some grades could not be known", unknown_sentences(report)),
        ("This change loosens its own review", list(report.loosened)),
        (f"{'The second setup' if report.setups else 'This change'} lets the agent do more", list(callouts)),
    )
    return [(heading, sentences) for heading, sentences in groups if sentences]


def _not_offered(report: Report) -> list[str]:
    clauses = first_clauses(skills.not_offered(report), "skills were not offered", most=10)
    advice = "Those runs say nothing of the skill. Check its frontmatter, and the folder that is installed."
    return [*(f"{clause}." for clause in clauses), advice] if clauses else []


def _runs(report: Report, agent: str | None = None) -> list[Run]:
    """The runs of the tasks and of the triggers, with one agent or with all."""
    results: list[TaskResult | TriggerResult] = [*report.tasks, *report.triggers]
    return [run for result in results if agent in (None, result.agent) for run in result.runs]


def _facts(report: Report) -> list[tuple[str, str]]:
    """How the runs were made, as labels and values."""
    runs = _runs(report)
    if not (runs or report.ablation_runs):
        return []
    rows = [("Agent", _agent(report, agent)) for agent in report.agents]
    if report.isolation:
        rows.append(("Isolation", report.isolation))
    cached = [run for run in runs if run.cached]
    cost = f"{dollars(report.cost_usd)} for {plural(report.ablation_runs or len(runs) - len(cached), 'run')}"
    searches = [*(task.root_cause for task in report.tasks), *(g.root_cause for g, _ in every_grade(report))]
    if report.cost_usd and any(piece.runs for pieces in searches for piece in pieces):
        cost += " and the root-cause search"
    if report.scripted:
        cost += ", had a real model answered"
    rows.append(("Cost", cost))
    return [*rows, ("Cache", _saving(cached))] if cached else rows


def _saving(cached: list[Run]) -> str:
    reused = f"{plural(len(cached), 'run')} from the cache"
    known = [run.cost_usd for run in cached if run.cost_usd is not None]
    if not known:
        return reused
    return f"{reused} saved {'at least ' if len(known) < len(cached) else ''}{dollars(sum(known))}"


def _agent(report: Report, agent: AgentUsed) -> str:
    parts = [f"{agent.name} {agent.version}" if agent.version else agent.name]
    if agent.base_version not in (None, agent.version):
        parts = [f"{agent.name} {agent.base_version} and {agent.version}"]
    if agent.base_model != agent.head_model:
        before, after = agent.base_model or "default", agent.head_model or "default"
        on_base, on_head = ("", "") if report.setups else (" on base", " on head")
        parts.append(f"pinned to `{before}`{on_base} and `{after}`{on_head}")
    runs = _runs(report, agent.name)
    models = ", ".join(f"`{name}`" for name in sorted({name for run in runs for name in run.models or ()}))
    if models:
        parts.append(f"{'scripted as' if agent.connection == 'scripted' else 'answered by'} {models}")
    if agent.connection == "direct":
        parts.append("held the credentials and connected directly")
    if agent.permissions == "approve":
        parts.append("with every permission prompt approved")
    elif agent.permissions == "project":
        parts.append("with only the permissions that the repository gives")
    return ", ".join(parts)
