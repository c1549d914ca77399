"""Paths named in text. Most never name a file here, so only one that did on base is evidence."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rerunner.checks.hedges import is_a_place_to_put_things, is_hedged
from rerunner.checks.inspection import Fault, Inspection, Repair
from rerunner.checks.survey import SAMPLES, Move, Survey, respell
from rerunner.context.mentions import Mention, Watch, mentions, readings, vanished
from rerunner.context.model import Item, Reference
from rerunner.context.references import DOCUMENTS, inside, is_placeholder
from rerunner.repo.tree import Tree, parent, parents

# `.tool/config.yaml` is as often the file of that name in any project that uses the tool.
_TOOL_SETTINGS = re.compile(r"\.[\w-]+/[\w.-]+\.(?:json|jsonc|ya?ml|toml|ini)")
_HAS_EXTENSION = re.compile(r".*\w\.[A-Za-z]\w{0,5}")


@dataclass(frozen=True)
class _Loss:
    reference: Reference
    move: Move | None
    # What to write in its place.
    respelled: str | None
    blocking: bool
    repairs: tuple[Repair, ...]


class _Endings:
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


def lost_paths(check: str, survey: Survey, before: Inspection) -> Iterator[Fault]:
    """One fault for each file and target, at the place that is most surely a pointer."""
    deleted = before.tree.entries.keys() - survey.tree.entries.keys()
    watch = Watch(place for path in deleted for place in vanished(survey.tree, path))
    judge = _Judge(survey, before)
    for item in survey.own_files():
        if not watch.may_be_in(item.text):
            continue
        losses = defaultdict(list)
        for mention in mentions(item.text, watch):
            if loss := judge.loss(item, mention):
                losses[loss.reference.target].append(loss)
        yield from (_fault(check, survey, group) for group in losses.values())


def absent_paths(check: str, survey: Survey) -> Iterator[Fault]:
    """With no base to ask: backticked files that are missing from a folder that exists. Never certain."""
    ending_with = _Endings(survey.tree)
    for item in survey.own_files():
        seen = set()
        for mention in mentions(item.text) if "/" in item.text else ():
            path, places = mention.path, readings(mention, item.path)
            if mention.setting != "span" or "/" not in path or not _HAS_EXTENSION.fullmatch(path):
                continue
            if path in seen or is_placeholder(path) or any(map(survey.tree.resolve, places)):
                continue
            target = next((place for place in places if survey.tree.is_dir(parent(place))), None)
            reference = reference_to(target, mention, item.path)
            if not target or ending_with(path) or survey.cannot_be_seen(target):
                continue
            if not is_hedged(mention, survey.line(reference)):
                seen.add(path)
                message = f"`{target}` is named here, but its folder has no such file."
                fix = "Correct the path, or remove the instruction."
                yield Fault(survey.finding(check, reference, message, fix, False, None), f"absent {target}")


def reference_to(target: str | None, mention: Mention, file: str) -> Reference:
    return Reference(
        kind="mention",
        path=file,
        line=mention.line,
        column=mention.column,
        end_column=mention.column + len(mention.written),
        written=mention.written,
        target=target,
    )


class _Judge:
    def __init__(self, survey: Survey, before: Inspection) -> None:
        self.survey, self.base, self.head = survey, before.tree, survey.tree
        self.on_base, self.on_head = _Endings(self.base), _Endings(self.head)
        self.texts_on_base = {item.path: item.text for item in before.context.items if item.is_file}

    def loss(self, item: Item, mention: Mention) -> _Loss | None:
        survey, old_file = self.survey, self.survey.old_name(item.path)
        if any(map(self.head.resolve, readings(mention, item.path))):
            return None
        exact = next(filter(self.base.resolve, readings(mention, old_file)), None)
        target = exact or self._only_match(mention)
        if not target or self.head.resolve(target) or survey.cannot_be_seen(target):
            return None
        is_folder = self.base.resolve_file(target) is None
        if is_folder and "/" not in mention.written:
            return None
        reference = reference_to(target, mention, item.path)
        line, move = survey.line(reference), survey.move(target)
        untouched, hedged = survey.is_untouched(reference), is_hedged(mention, line)
        if not untouched and not self._was_overlooked(mention, old_file, line, move):
            return None
        if is_folder and not (move and move.certain) and self._is_holding_folder(target, mention, line):
            return None
        is_pointer = bool(exact) and untouched and not hedged
        respelled = self._respelled(mention, item.path, target, move.to) if move else None
        return _Loss(
            reference,
            move,
            respelled,
            blocking=is_pointer and self._meets_narrow_rule(item, mention, target, move),
            repairs=survey.repairs(reference, respelled)
            if is_pointer and respelled and move and move.certain
            else (),
        )

    def _only_match(self, mention: Mention) -> str | None:
        """Text often names a path from some folder down."""
        matches = self.on_base(mention.path)
        is_telling = "/" in mention.path or (mention.setting == "span" and "." in mention.path)
        return matches[0] if is_telling and len(matches) == 1 and not self.on_head(mention.path) else None

    def _was_overlooked(self, mention: Mention, old_file: str, line: str, move: Move | None) -> bool:
        """On a line that the change wrote: an old pointer that was overlooked, and no remark on the move."""
        is_remark = is_hedged(mention, line) or (move is not None and move.to in line)
        return not is_remark and mention.written in self.texts_on_base.get(old_file, "")

    def _is_holding_folder(self, target: str, mention: Mention, line: str) -> bool:
        holds_documents = all(path.endswith((*DOCUMENTS, "keep")) for path in self.base.under(target))
        return holds_documents and is_a_place_to_put_things(mention, line)

    def _meets_narrow_rule(self, item: Item, mention: Mention, target: str, move: Move | None) -> bool:
        path = mention.path
        # A README speaks to the project's users, of their files.
        if mention.setting != "span" or posixpath.basename(item.path).upper().startswith("README"):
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
        start = next((folder for folder in parents(file) if inside(folder, written) == target), "")
        keeps_start = written.startswith("../") or place.startswith(f"{start}/")
        return respell(written, place, start if keeps_start else "")


def _fault(check: str, survey: Survey, losses: list[_Loss]) -> Fault:
    first = max(losses, key=lambda loss: loss.blocking)
    target, move = first.reference.target, first.move
    message = f"`{target}` is named here, but {'it no longer exists' if move else 'this change deletes it'}."
    if others := sorted({loss.reference.line or 0 for loss in losses} - {first.reference.line}):
        more = "…" if len(others) > 5 else ""
        message += f" Also on line {', '.join(map(str, others[:5]))}{more}."
    fix = f"Change it to `{first.respelled}`." if move else "Update or remove the instruction, or restore it."
    finding = survey.finding(check, first.reference, message, fix, first.blocking, move.to if move else None)
    return Fault(finding, f"lost {target}", tuple(repair for loss in losses for repair in loss.repairs))
