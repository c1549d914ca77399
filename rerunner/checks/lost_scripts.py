"""Package scripts that the context calls, and that the change took out of their package.json."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from rerunner.checks.hedges import is_hedged
from rerunner.checks.inspection import Fault, Inspection
from rerunner.checks.lost_paths import reference_to
from rerunner.checks.survey import SAMPLES, Survey
from rerunner.context.files import text_or_empty
from rerunner.context.model import Reference
from rerunner.context.package_scripts import (
    MANIFEST,
    Manifest,
    ScriptCall,
    lost_scripts,
    read_manifest,
    script_calls,
)
from rerunner.repo.tree import Tree, join, parents


def lost_package_scripts(check: str, survey: Survey, before: Inspection) -> Iterator[Fault]:
    base, head = before.tree, survey.tree
    changed = (path for path in base.named(MANIFEST) if head.entries.get(path) != base.entries.get(path))
    lost = {path: lost_scripts(base, head, path) for path in changed}
    if not any(lost.values()):
        return
    old, new = _manifests(base), _manifests(head)
    programs = {name for manifest in new.values() for name in manifest.dependencies}
    faults: dict[tuple[str, str], Fault] = {}
    for file, call, is_run in _calls(survey):
        owner = _owner(old, survey.old_name(file), call)
        if not owner or call.name not in lost.get(owner, ()) or _owner(new, file, call):
            continue
        if call.falls_back and call.name in programs:
            continue
        reference = reference_to(None, call.mention, file)
        if not is_run and not survey.is_untouched(reference):
            continue
        is_order = call.mention.setting != "prose" and not is_hedged(call.mention, survey.line(reference))
        # It may be meant for another package that has it, or for no package of this repository.
        is_sure = owner in new and not any(call.name in manifest.scripts for manifest in new.values())
        successor = _successor(call.name, old[owner].scripts, new[owner].scripts) if owner in new else None
        fault = _script_fault(check, survey, reference, owner, successor, is_sure and (is_run or is_order))
        known = faults.setdefault((file, call.name), fault)
        if known is not fault:
            finding = max(known.finding, fault.finding, key=lambda finding: finding.blocking)
            faults[file, call.name] = Fault(finding, fault.identity, known.repairs + fault.repairs)
    yield from faults.values()


def _manifests(tree: Tree) -> dict[str, Manifest]:
    paths = (path for path in tree.named(MANIFEST) if not SAMPLES.search(path))
    return {path: manifest for path in paths if (manifest := read_manifest(tree, path))}


def _calls(survey: Survey) -> Iterator[tuple[str, ScriptCall, bool]]:
    """Each with its file, and whether the agent runs it by itself."""
    for item in survey.own_files():
        yield from ((item.path, call, False) for call in script_calls(item.text))
    hooks = [item for item in survey.side.context.items if item.kind == "hook" and item.when != "never"]
    hooked = {(item.path, call.name) for item in hooks for call in script_calls(item.text)}
    for path in sorted({path for path, _ in hooked}):
        calls = script_calls(text_or_empty(survey.tree, path))
        yield from ((path, call, True) for call in calls if (path, call.name) in hooked)


def _owner(manifests: Mapping[str, Manifest], file: str, call: ScriptCall) -> str | None:
    """The nearest package.json above `file` that has the script; for a call aimed elsewhere, any."""
    above = [join(folder, MANIFEST) for folder in reversed(parents(file))]
    candidates = manifests if call.elsewhere else filter(manifests.__contains__, above)
    return next((path for path in candidates if call.name in manifests[path].scripts), None)


def _successor(name: str, old: Mapping[str, object], new: Mapping[str, object]) -> str | None:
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
