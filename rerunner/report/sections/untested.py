"""The section that lists the changed sections of instruction files that nothing covers."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.report.blocks import Bullets, Paragraph, Section
from rerunner.report.record import Report
from rerunner.report.wording import as_name, shortened

_MOST_NAMED, _LONGEST_NAME = 2, 100
_ADVICE = (
    "Loading a file does not test its sections. List one in the `covers` of a task that tests it, "
    "or add an expectation for a command, path or skill that it names. "
    "Run `rerunner draft` to have tests proposed for these sections."
)


def sections(report: Report) -> Iterator[Section]:
    if names := _shown(report):
        yield Section(
            "Changed sections that nothing tested",
            [Bullets(list(map(as_name, names))), Paragraph(_ADVICE, "quiet")],
        )


def remarks(report: Report) -> Iterator[str]:
    # The headline already names a file that reached the model in no run.
    unloaded = (report.insights.not_loaded if report.insights else None) or ()
    names = [name for name in _shown(report) if name.partition(" §")[0] not in unloaded]
    if len(names) > _MOST_NAMED:
        yield f"{len(names):,} changed sections were tested by nothing"
    elif names:
        named = " and ".join(as_name(shortened(name, _LONGEST_NAME)) for name in names)
        yield f"the change to {named} was tested by nothing"


def _shown(report: Report) -> list[str]:
    """A section that a search found behind a regression was tested, whether or not the suite says so."""
    grades = (*report.expectations, *(grade for task in report.tasks for grade in task.grades))
    pieces = (piece for each in (report.tasks, grades) for result in each for piece in result.root_cause)
    causes = {piece.piece for piece in pieces if piece.likely_cause}
    return [name for name in report.untested_sections if name not in causes]
