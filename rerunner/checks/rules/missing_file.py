"""`missing-file`: a file, folder or package script that the context names or runs, and that is gone."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from rerunner.checks.bundled_files import uncommitted_files
from rerunner.checks.hedges import is_a_place_to_put_things, is_hedged, is_only_a_sample
from rerunner.checks.interface import CheckInput, RawFinding, Repair
from rerunner.checks.path_index import SAMPLES, Move, PathIndex, respell
from rerunner.checks.published_references import is_bundled
from rerunner.checks.supplied_files import is_supplied
from rerunner.checks.texts import MAX_FAULTS_PER_FILE, text_of
from rerunner.common.records import record
from rerunner.common.text import listed
from rerunner.context.commands import occurrences, with_position
from rerunner.context.files import text_or_empty
from rerunner.context.mentions import (
    Mention,
    NameFilter,
    deleted_paths,
    mentions,
    paths_in_spans,
    possible_targets,
)
from rerunner.context.model import ContextItem, Reference
from rerunner.context.package_scripts import (
    MANIFEST,
    PackageJson,
    ScriptCall,
    lost_scripts,
    read_manifest,
    script_calls,
)
from rerunner.context.references import DOCUMENTS, is_placeholder, repo_path
from rerunner.context.skill_files import SKILL_FILE
from rerunner.repo.tree import Tree, is_within, join, parent, parents

CHECK = "missing-file"
# `.tool/config.yaml` is as often the file of that name in any project that uses the tool.
_TOOL_SETTINGS = re.compile(r"\.[\w-]+/[\w.-]+\.(?:json|jsonc|ya?ml|toml|ini)")
_HAS_EXTENSION = re.compile(r".*\w\.[A-Za-z]\w{0,5}")
_BRANCH = re.compile(r"(?:[├└]─+|[|`+]--) *$")
_MANY_NAMESAKES = 3
_IN_ANY_PROJECT = ("docs", "src", "lib", "test", "tests", ".github", ".github/workflows")
# A set-up script fills it in, as in `__HOME__/hooks/a.sh`.
_TO_FILL_IN = r"__[A-Z_]+__|(?:^|/)(?:[A-Z]+_)+(?:HOME|DIR|PATH|ROOT)/|(?:^|/)(?:YOUR_|path/to/)"
_BUILT = re.compile(r"(?:^|/)(?:dist|build|out|target|node_modules|vendor|\.?venv)/")


def find(side: CheckInput) -> Iterator[RawFinding]:
    path_index = PathIndex(side)
    yield from _lost_command_files(path_index)
    if side.before:
        yield from _uncommitted_bundled_files(path_index)
        yield from _lost_paths(path_index, side.before)
        # What is published calls the scripts of its user's project.
        if side.context.root is None:
            yield from _lost_package_scripts(path_index, side.before)
    else:
        yield from _absent_paths(path_index)


def _reference_to(target: str | None, mention: Mention, file: str) -> Reference:
    return Reference(
        kind="mention",
        path=file,
        line=mention.line,
        column=mention.column,
        end_column=mention.column + len(mention.written),
        written=mention.written,
        target=target,
    )


# Files that a command runs or uses.


def _lost_command_files(path_index: PathIndex) -> Iterator[RawFinding]:
    text = cache(lambda path: text_of(path_index.tree, path))
    for reference, target in islice(_missing_command_files(path_index), MAX_FAULTS_PER_FILE):
        yield _command_fault(
            path_index, with_position(reference, text(reference.path)), target, text(reference.path)
        )


def _missing_command_files(path_index: PathIndex) -> Iterator[tuple[Reference, str]]:
    before = path_index.side.before
    seen = set()
    commands = (reference for reference in path_index.side.context.references if reference.kind == "command")
    # Where several commands name one file, the one that needs it most speaks for all.
    for reference in sorted(commands, key=lambda command: (command.optional, command.incidental)):
        target = reference.target
        if not target or (reference.path, target) in seen or path_index.tree.resolve(target):
            continue
        existed = bool(before and before.tree.resolve(target))
        comes_later = _BUILT.search(target) or re.search(_TO_FILL_IN, target)
        is_expected = existed or not (reference.incidental or reference.optional or comes_later)
        if is_expected and not path_index.cannot_be_seen(target):
            seen.add((reference.path, target))
            yield reference, target


def _command_fault(path_index: PathIndex, reference: Reference, target: str, text: str) -> RawFinding:
    before, move = path_index.side.before, path_index.move(target)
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
    finding = path_index.finding(CHECK, reference, message, fix, blocking, move.to if move else None)
    repairs = (
        _everywhere(path_index, reference, text, respelled) if respelled and move and move.certain else ()
    )
    return RawFinding(finding, f"command {target}", repairs)


def _everywhere(path_index: PathIndex, reference: Reference, text: str, new: str) -> tuple[Repair, ...]:
    """Several hooks may run one script, and a permission may allow it."""
    places = (
        replace(reference, line=line, column=column, end_column=column + len(reference.written))
        for line, column in occurrences(text, reference.written)
    )
    return tuple(repair for place in places for repair in path_index.repairs(place, new))


# Paths that the text names.


@record
class _Loss:
    """One mention of a path that base has and head lacks."""

    reference: Reference
    move: Move | None
    # What to write in its place.
    respelled: str | None
    blocking: bool
    repairs: tuple[Repair, ...]


class _PathsByEnding:
    """A tree's files and folders, by any number of their last names."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def __call__(self, ending: str) -> list[str]:
        paths = self._by_name.get(posixpath.basename(ending), ())
        return [path for path in paths if f"/{path}".endswith(f"/{ending}")]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in (*self._tree.entries, *self._tree.directories):
            found[path.rpartition("/")[2]].append(path)
        return found


def _lost_paths(path_index: PathIndex, before: CheckInput) -> Iterator[RawFinding]:
    """One fault for each file and target, at the place that is most surely a pointer."""
    root = path_index.side.context.root
    deleted = [path for path in before.tree.not_in(path_index.tree) if is_within(path, root or "")]
    watch = NameFilter(place for path in deleted for place in deleted_paths(path_index.tree, path))
    finder = _LossFinder(path_index, before)
    for item in path_index.own_files():
        if not watch.may_be_in(item.text):
            continue
        losses = defaultdict(list)
        for mention in mentions(item.text, watch):
            if loss := finder.loss(item, mention):
                losses[loss.reference.target].append(loss)
        yield from (_path_fault(path_index, group) for group in losses.values())


def _absent_paths(path_index: PathIndex) -> Iterator[RawFinding]:
    """With no base to ask: backticked files that are missing from a folder that exists. Never certain."""
    ending_with = _PathsByEnding(path_index.tree)
    for item in path_index.own_files():
        seen = set()
        for mention in paths_in_spans(item.text):
            path, places = mention.path, possible_targets(mention, item.path)
            if not _HAS_EXTENSION.fullmatch(path):
                continue
            if path in seen or is_placeholder(path) or any(map(path_index.tree.resolve, places)):
                continue
            target = next((place for place in places if path_index.tree.is_dir(parent(place))), None)
            reference = _reference_to(target, mention, item.path)
            if not target or ending_with(path) or path_index.cannot_be_seen(target):
                continue
            if path_index.side.context.root is not None and not is_bundled(item, target):
                continue
            if not is_hedged(mention, path_index.line(reference)) and not is_supplied(item, target):
                seen.add(path)
                message = f"`{target}` is named here, but its folder has no such file."
                fix = "Correct the path, or remove the instruction."
                yield RawFinding(
                    path_index.finding(CHECK, reference, message, fix, False, None), f"absent {target}"
                )


def _uncommitted_bundled_files(path_index: PathIndex) -> Iterator[RawFinding]:
    """One fault for each skill. It warns, since the path may be one of the project that the skill runs in."""
    for item in path_index.own_files():
        if not (missing := uncommitted_files(path_index, item)):
            continue
        target, mention = next(iter(missing.items()))
        names = listed([each.path for each in missing.values()], 5)
        message = f"This skill names {names}, which its folder does not have, so the agent cannot use "
        message += "it." if len(missing) == 1 else "them."
        fix = f"Commit what is missing to `{parent(item.path) or '.'}/`, or correct the path."
        finding = path_index.finding(
            CHECK, _reference_to(target, mention, item.path), message, fix, False, None
        )
        yield RawFinding(finding, f"uncommitted {target}", topic="uncommitted")


class _LossFinder:
    """Decides whether a mention names a path that the change moved or deleted, and whether that blocks."""

    def __init__(self, path_index: PathIndex, before: CheckInput) -> None:
        self.path_index, self.base, self.head = path_index, before.tree, path_index.tree
        self.on_base, self.on_head = _PathsByEnding(self.base), _PathsByEnding(self.head)
        self.folders_on_base = before.context.folders
        self.texts_on_base = {item.path: item.text for item in before.context.items if item.is_file}

    def loss(self, item: ContextItem, mention: Mention) -> _Loss | None:
        path_index, old_file = self.path_index, self.path_index.old_name(item.path)
        if any(map(self.head.resolve, possible_targets(mention, item.path))):
            return None
        exact = next(filter(self.base.resolve, possible_targets(mention, old_file)), None)
        target = exact or self._only_match(mention)
        if not target or self.head.resolve(target) or path_index.cannot_be_seen(target):
            return None
        root = path_index.side.context.root
        if root is not None and not (exact and self._may_be_its_own(item, mention, target, root)):
            return None
        is_folder = self.base.resolve_file(target) is None
        if is_folder and ("/" not in mention.written or _may_be_any_projects(item, mention)):
            return None
        reference = _reference_to(target, mention, item.path)
        line, move = path_index.line(reference), path_index.move(target)
        # In a drawn tree, a name starts from the line above it.
        if _BRANCH.search(line[: mention.column - 1]) and self.on_head(mention.path):
            return None
        untouched, hedged = path_index.is_untouched(reference), is_hedged(mention, line)
        is_vague = hedged or (is_folder and mention.markup != "span")
        if not exact and (is_vague or self._is_anothers(target, old_file)):
            return None
        if self._has_namesakes(mention, move) or _still_names_it(item, mention, move):
            return None
        if not untouched and not self._was_overlooked(mention, old_file, line, move):
            return None
        if is_folder and not (move and move.certain) and self._is_holding_folder(target, mention, line):
            return None
        supplied = is_supplied(item, target)
        # After a move, the skill may put its file where nothing looks for it any more.
        if supplied and (move is None or is_within(move.to, parent(item.path))):
            return None
        is_pointer = bool(exact) and untouched and not hedged and not is_only_a_sample(reference, item.text)
        is_pointer = is_pointer and (root is None or is_bundled(item, target))
        respelled = self._respelled(mention, item.path, target, move.to) if move else None
        return _Loss(
            reference,
            move,
            respelled,
            blocking=is_pointer and self._meets_narrow_rule(item, mention, target, move) and not supplied,
            repairs=path_index.repairs(reference, respelled)
            if is_pointer and respelled and move and move.certain
            else (),
        )

    def _may_be_its_own(self, item: ContextItem, mention: Mention, target: str, root: str) -> bool:
        """For a published text: whether the path may be one of the product's, and not of its user's."""
        line = self.path_index.line(_reference_to(target, mention, item.path))
        # After a variable it is the user's, or else a reference that `broken-import` judges.
        if line[: mention.column - 1].endswith("/") or mention.written.startswith("/"):
            return False
        folders = (root,) if root else self.folders_on_base
        return any(is_within(target, folder) for folder in folders)

    def _only_match(self, mention: Mention) -> str | None:
        """Text often names a path from some folder down."""
        matches = self.on_base(mention.path)
        is_telling = "/" in mention.path or (mention.markup == "span" and "." in mention.path)
        return matches[0] if is_telling and len(matches) == 1 and not self.on_head(mention.path) else None

    def _has_namesakes(self, mention: Mention, move: Move | None) -> bool:
        """Whether a bare name such as `pyproject.toml` may as well mean other files that base had too."""
        has_kept_name = move and move.to.endswith(f"/{mention.path}") and mention.path != SKILL_FILE
        is_bare = "/" not in mention.written and not has_kept_name
        others = set(self.on_head(mention.path)).intersection(self.on_base(mention.path)) if is_bare else ()
        return len(others) >= (_MANY_NAMESAKES if mention.markup == "span" else 1)

    def _is_anothers(self, target: str, file: str) -> bool:
        """Whether a path is build output, or belongs to another skill than the one that `file` is."""
        owners = [
            folder for folder in parents(target) if folder and self.base.is_file(join(folder, SKILL_FILE))
        ]
        is_skill = posixpath.basename(file) == SKILL_FILE
        return bool(_BUILT.search(target) or (is_skill and owners and not is_within(file, owners[0])))

    def _was_overlooked(self, mention: Mention, old_file: str, line: str, move: Move | None) -> bool:
        """On a line that the change wrote: an old pointer that was overlooked, and no remark on the move."""
        is_remark = is_hedged(mention, line) or (move is not None and move.to in line)
        return not is_remark and mention.written in self.texts_on_base.get(old_file, "")

    def _is_holding_folder(self, target: str, mention: Mention, line: str) -> bool:
        holds_documents = all(path.endswith((*DOCUMENTS, "keep")) for path in self.base.under(target))
        return holds_documents and is_a_place_to_put_things(mention, line)

    def _meets_narrow_rule(self, item: ContextItem, mention: Mention, target: str, move: Move | None) -> bool:
        path = mention.path
        # A README speaks to the project's users, of their files.
        if mention.markup != "span" or posixpath.basename(item.path).upper().startswith("README"):
            return False
        if SAMPLES.search(target) or mention.written.startswith("/") or self.on_head(path):
            return False
        if self.base.resolve_file(target):
            has_folder = "/" in path or mention.written.startswith("./")
            return has_folder and not (_TOOL_SETTINGS.fullmatch(path) and not move)
        if "/" not in path:
            return item.kind in ("instructions", "import", "rule") and bool(move and move.certain)
        # Documents that joined others were filed away, and their folder will fill again.
        has_code = not all(file.endswith(DOCUMENTS) for file in self.base.under(target))
        return move is not None and (move.certain or has_code)

    def _respelled(self, mention: Mention, file: str, target: str, place: str) -> str:
        """From the folder that the old path started from, if the new one still lies under it."""
        written = mention.written
        start = next((folder for folder in parents(file) if repo_path(folder, written) == target), "")
        keeps_start = written.startswith("../") or place.startswith(f"{start}/")
        return respell(written, place, start if keeps_start else "")


def _may_be_any_projects(item: ContextItem, folder: Mention) -> bool:
    """Whether a folder's name is a page of a web site, or one that any project has, in a skill or in code."""
    is_loose = item.kind == "skill" or folder.markup == "fence" or folder.written.startswith("/")
    return bool(re.fullmatch(r"/[\w-]+", folder.written)) or (is_loose and folder.path in _IN_ANY_PROJECT)


def _still_names_it(item: ContextItem, mention: Mention, move: Move | None) -> bool:
    """Whether a skill's prose only gives the name of a file that went to another of its folders."""
    if item.kind != "skill" or mention.markup != "prose" or move is None:
        return False
    return posixpath.basename(move.to) == mention.written and is_within(move.to, parent(item.path))


def _path_fault(path_index: PathIndex, losses: list[_Loss]) -> RawFinding:
    first = max(losses, key=lambda loss: loss.blocking)
    target, move = first.reference.target, first.move
    message = f"`{target}` is named here, but {'it no longer exists' if move else 'this change deletes it'}."
    if others := sorted({loss.reference.line or 0 for loss in losses} - {first.reference.line}):
        more = "…" if len(others) > 5 else ""
        message += f" Also on line {', '.join(map(str, others[:5]))}{more}."
    fix = f"Change it to `{first.respelled}`." if move else "Update or remove the instruction, or restore it."
    finding = path_index.finding(
        CHECK, first.reference, message, fix, first.blocking, move.to if move else None
    )
    repairs = tuple(repair for loss in losses for repair in loss.repairs)
    cause = f"lost {path_index.why_missing(target or '', move)}"
    return RawFinding(finding, f"lost {target}", repairs, cause, topic=f"lost {target}")


# Scripts of a package.json.


def _lost_package_scripts(path_index: PathIndex, before: CheckInput) -> Iterator[RawFinding]:
    base, head = before.tree, path_index.tree
    changed = (path for path in base.named(MANIFEST) if head.entries.get(path) != base.entries.get(path))
    lost = {path: lost_scripts(base, head, path) for path in changed}
    if not any(lost.values()):
        return
    old, new = _manifests(base), _manifests(head)
    programs = {name for manifest in new.values() for name in manifest.dependencies}
    faults: dict[tuple[str, str], RawFinding] = {}
    for file, call, is_run in _calls(path_index):
        owner = _owner(old, path_index.old_name(file), call)
        if not owner or call.name not in lost.get(owner, ()) or _owner(new, file, call):
            continue
        if call.falls_back and call.name in programs:
            continue
        reference = _reference_to(None, call.mention, file)
        if not is_run and not path_index.is_untouched(reference):
            continue
        is_order = call.mention.markup != "prose" and not is_hedged(call.mention, path_index.line(reference))
        # It may be meant for another package that has it, or for no package of this repository.
        is_sure = owner in new and not any(call.name in manifest.scripts for manifest in new.values())
        successor = _successor(call.name, old[owner].scripts, new[owner].scripts) if owner in new else None
        fault = _script_fault(path_index, reference, owner, successor, is_sure and (is_run or is_order))
        known = faults.setdefault((file, call.name), fault)
        if known is not fault:
            finding = max(known.finding, fault.finding, key=lambda finding: finding.blocking)
            faults[file, call.name] = RawFinding(finding, fault.identity, known.repairs + fault.repairs)
    yield from faults.values()


def _manifests(tree: Tree) -> dict[str, PackageJson]:
    paths = (path for path in tree.named(MANIFEST) if not SAMPLES.search(path))
    return {path: manifest for path in paths if (manifest := read_manifest(tree, path))}


def _calls(path_index: PathIndex) -> Iterator[tuple[str, ScriptCall, bool]]:
    """Each with its file, and whether the agent runs it by itself."""
    for item in path_index.own_files():
        yield from ((item.path, call, False) for call in script_calls(item.text))
    hooks = [item for item in path_index.side.context.items if item.kind == "hook" and item.when != "never"]
    hooked = {(item.path, call.name) for item in hooks for call in script_calls(item.text)}
    for path in sorted({path for path, _ in hooked}):
        calls = script_calls(text_or_empty(path_index.tree, path))
        yield from ((path, call, True) for call in calls if (path, call.name) in hooked)


def _owner(manifests: Mapping[str, PackageJson], file: str, call: ScriptCall) -> str | None:
    """The nearest package.json above `file` that has the script; for a call aimed elsewhere, any."""
    above = [join(folder, MANIFEST) for folder in reversed(parents(file))]
    candidates = manifests if call.elsewhere else filter(manifests.__contains__, above)
    return next((path for path in candidates if call.name in manifests[path].scripts), None)


def _successor(name: str, old: Mapping[str, object], new: Mapping[str, object]) -> str | None:
    """The one new script with the same command."""
    same = [other for other, command in new.items() if other not in old and command == old[name]]
    return same[0] if len(same) == 1 else None


def _script_fault(
    path_index: PathIndex, reference: Reference, owner: str, successor: str | None, blocking: bool
) -> RawFinding:
    message = f"The script `{reference.written}` is called here, but `{owner}` no longer has it."
    fix = f"Call `{successor}` instead." if successor else "Restore the script, or update the instruction."
    finding = path_index.finding(CHECK, reference, message, fix, blocking, successor)
    # `npm test` cannot become `npm unit`.
    is_spelled_out = path_index.line(reference)[: (reference.column or 1) - 1].endswith(" run ")
    repairs = path_index.repairs(reference, successor) if successor and blocking and is_spelled_out else ()
    return RawFinding(finding, f"script {reference.written}", repairs)
