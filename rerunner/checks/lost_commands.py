"""The files that hooks and MCP servers run, or are given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from rerunner.checks.inspection import Fault, Repair
from rerunner.checks.survey import Survey
from rerunner.checks.texts import MAX_FAULTS_PER_FILE, text_of
from rerunner.context.commands import occurrences, placed
from rerunner.context.model import Reference

_BUILT = re.compile(r"(?:^|/)(?:dist|build|out|target|node_modules|vendor|\.?venv)/")


def lost_command_files(check: str, survey: Survey) -> Iterator[Fault]:
    text = cache(lambda path: text_of(survey.tree, path))
    for reference, target in islice(_missing(survey), MAX_FAULTS_PER_FILE):
        yield _fault(check, survey, placed(reference, text(reference.path)), target, text(reference.path))


def _missing(survey: Survey) -> Iterator[tuple[Reference, str]]:
    before = survey.side.before
    seen = set()
    commands = (reference for reference in survey.side.context.references if reference.kind == "command")
    # Where several commands name one file, the one that needs it most speaks for all.
    for reference in sorted(commands, key=lambda command: (command.optional, command.incidental)):
        target = reference.target
        if not target or (reference.path, target) in seen or survey.tree.resolve(target):
            continue
        existed = bool(before and before.tree.resolve(target))
        is_expected = existed or not (reference.incidental or reference.optional or _BUILT.search(target))
        if is_expected and not survey.cannot_be_seen(target):
            seen.add((reference.path, target))
            yield reference, target


def _fault(check: str, survey: Survey, reference: Reference, target: str, text: str) -> Fault:
    before, move = survey.side.before, survey.move(target)
    is_file = not before or not before.tree.is_dir(target)
    # A bare name among the arguments may be anything.
    is_needed = not reference.optional and (not reference.incidental or "/" in target)
    start = target.removesuffix(reference.written)
    respelled = move.to.removeprefix(start) if move and move.to.startswith(start) else None
    message = (
        f"A command here {'uses' if reference.incidental else 'runs'} `{target}`, but it does not exist."
    )
    fix = f"Change it to `{respelled}`." if respelled else "Commit the file, or change or remove the command."
    blocking = is_needed and (is_file or bool(move))
    finding = survey.finding(check, reference, message, fix, blocking, move.to if move else None)
    repairs = _everywhere(survey, reference, text, respelled) if respelled and move and move.certain else ()
    return Fault(finding, f"command {target}", repairs)


def _everywhere(survey: Survey, reference: Reference, text: str, new: str) -> tuple[Repair, ...]:
    """Several hooks may run one script, and a permission may allow it."""
    places = (
        replace(reference, line=line, column=column, end_column=column + len(reference.written))
        for line, column in occurrences(text, reference.written)
    )
    return tuple(repair for place in places for repair in survey.repairs(place, new))
