"""What the context runs: the scripts of hooks and MCP servers, and package scripts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rerunner.checks.hedges import is_hedged
from rerunner.checks.inspection import Fault, Inspection, Repair
from rerunner.checks.lost_paths import reference_to
from rerunner.checks.survey import SAMPLES, Survey
from rerunner.context.commands import occurrences
from rerunner.context.files import text_or_empty
from rerunner.context.model import Reference
from rerunner.context.package_scripts import MANIFEST, ScriptCall, dependencies_in, script_calls, scripts_in
from rerunner.repo.tree import Tree, join, parents

_BUILT = re.compile(r"(?:^|/)(?:dist|build|out|target|node_modules|vendor|\.?venv)/")


def lost_command_files(check: str, survey: Survey) -> Iterator[Fault]:
    before = survey.side.before
    seen = set()
    commands = (reference for reference in survey.side.context.references if reference.kind == "command")
    # Where several commands name one file, the one that needs it most speaks for all.
    for reference in sorted(commands, key=lambda command: (command.optional, command.incidental)):
        target = reference.target
        if not target or (reference.path, target) in seen or survey.tree.resolve(target):
            continue
        existed = bool(before and before.tree.resolve(target))
        if not existed and (reference.incidental or reference.optional or _BUILT.search(target)):
            continue
        if survey.cannot_be_seen(target):
            continue
        seen.add((reference.path, target))
        move = survey.move(target)
        is_file = not before or not before.tree.is_dir(target)
        # A bare name among the arguments may be anything.
        is_needed = not reference.optional and (not reference.incidental or "/" in target)
        start = target.removesuffix(reference.written)
        respelled = move.to.removeprefix(start) if move and move.to.startswith(start) else None
        finding = survey.finding(
            check,
            reference,
            f"A command here {'uses' if reference.incidental else 'runs'} `{target}`, but it does not exist.",
            f"Change it to `{respelled}`."
            if respelled
            else "Commit the file, or change or remove the command.",
            is_needed and (is_file or bool(move)),
            move.to if move else None,
        )
        repairs = _everywhere(survey, reference, respelled) if respelled and move and move.certain else ()
        yield Fault(finding, f"command {target}", repairs)


def _everywhere(survey: Survey, reference: Reference, new: str) -> tuple[Repair, ...]:
    """Several hooks may run one script, and a permission may allow it."""
    written, text = reference.written, text_or_empty(survey.tree, reference.path)
    places = (
        replace(reference, line=line, column=column, end_column=column + len(written))
        for line, column in occurrences(text, written)
    )
    return tuple(repair for place in places for repair in survey.repairs(place, new))


def lost_package_scripts(check: str, survey: Survey, before: Inspection) -> Iterator[Fault]:
    base, head = before.tree, survey.tree
    if all(head.entries.get(path) == base.entries.get(path) for path in base.named(MANIFEST)):
        return
    old, new = _manifests(base), _manifests(head)
    programs = {name for path in new for name in dependencies_in(head, path)}
    faults: dict[tuple[str, str], Fault] = {}
    for file, call, is_run in _calls(survey):
        owner = _owner(old, survey.old_name(file), call)
        if not owner or call.name in new.get(owner, ()) or _owner(new, file, call):
            continue
        if call.falls_back and call.name in programs:
            continue
        reference = reference_to(None, call.mention, file)
        if not is_run and not survey.is_untouched(reference):
            continue
        is_order = call.mention.setting != "prose" and not is_hedged(call.mention, survey.line(reference))
        # It may be meant for another package that has it, or for no package of this repository.
        is_sure = owner in new and not any(call.name in scripts for scripts in new.values())
        successor = _successor(call.name, old[owner], new.get(owner, {}))
        fault = _script_fault(check, survey, reference, owner, successor, is_sure and (is_run or is_order))
        known = faults.setdefault((file, call.name), fault)
        if known is not fault:
            finding = max(known.finding, fault.finding, key=lambda finding: finding.blocking)
            faults[file, call.name] = Fault(finding, fault.identity, known.repairs + fault.repairs)
    yield from faults.values()


def _manifests(tree: Tree) -> dict[str, dict[str, Any]]:
    return {path: scripts_in(tree, path) for path in tree.named(MANIFEST) if not SAMPLES.search(path)}


def _calls(survey: Survey) -> Iterator[tuple[str, ScriptCall, bool]]:
    """Each with its file, and whether the agent runs it by itself."""
    for item in survey.own_files():
        yield from ((item.path, call, False) for call in script_calls(item.text))
    for item in survey.side.context.items:
        if item.kind == "hook" and item.when != "never":
            names = {call.name for call in script_calls(item.text)}
            calls = script_calls(text_or_empty(survey.tree, item.path)) if names else ()
            yield from ((item.path, call, True) for call in calls if call.name in names)


def _owner(manifests: Mapping[str, Mapping[str, Any]], file: str, call: ScriptCall) -> str | None:
    """The nearest package.json above `file` that has the script; for a call aimed elsewhere, any."""
    above = [join(folder, MANIFEST) for folder in reversed(parents(file))]
    candidates = manifests if call.elsewhere else above
    return next((path for path in candidates if call.name in manifests.get(path, ())), None)


def _successor(name: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """The one new script with the same command."""
    same = [other for other, command in new.items() if other not in old and command == old[name]]
    return same[0] if len(same) == 1 else None


def _script_fault(
    check: str, survey: Survey, reference: Reference, owner: str, successor: str | None, blocking: bool
) -> Fault:
    message = f"The script `{reference.written}` is called here, but `{owner}` no longer has it."
    fix = f"Call `{successor}` instead." if successor else "Restore the script, or update the instruction."
    finding = survey.finding(check, reference, message, fix, blocking, successor)
    # `npm test` cannot become `npm unit`.
    is_spelled_out = survey.line(reference)[: (reference.column or 1) - 1].endswith(" run ")
    repairs = survey.repairs(reference, successor) if successor and blocking and is_spelled_out else ()
    return Fault(finding, f"script {reference.written}", repairs)
