"""Judges the references of a published skill or plugin, which runs in someone else's project."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents import AGENTS
from rerunner.agents.files import file_item
from rerunner.checks.broken_references import BrokenReference, ReferenceChecker
from rerunner.checks.hedges import is_example, is_hedged, is_only_a_sample
from rerunner.checks.path_index import SAMPLES, PathIndex
from rerunner.context.mentions import Mention, NameFilter, deleted_paths, lines
from rerunner.context.model import ContextItem, Reference
from rerunner.context.references import DOCUMENTS, links
from rerunner.repo.tree import is_within, parent

_CUSTOMARY_FOLDERS = ("references/", "reference/", "scripts/", "assets/")
# A text on how to write a plugin or a skill is full of paths that are not its own.
TEACHES = re.compile(r"\b(?:plugin|hooks)\.json\b|\n(?:---|```\w*)\n(?:description|argument-hint|name): ")
_READ_OR_RUN = r".*\.(?:md|sh|bash|py|[cm]?[jt]s|rb|pl|ps1)"
_ORDER_TO_READ = r"(?i)\b(?:see|read|follow|load|consult|refer to)\b[^.]{0,80}$"
_HANDBOOKS = "|".join(agent.handbook.removesuffix(".md") for agent in AGENTS.values())
_ANY_PROJECTS = (
    r"(?i)(?:README|CONTRIBUTING|CHANGELOG|LICEN[CS]E|SECURITY|CODE_OF_CONDUCT|ARCHITECTURE|DESIGN|"
    rf"ROADMAP|TODO|PLAN|SPEC|CONTEXT|{_HANDBOOKS})\b"
)
_ABSENT = "it does not exist"


def is_bundled(item: ContextItem, target: str) -> bool:
    """Whether a path that a published text names can only be a file that comes with it."""
    folder = parent(item.path)
    if item.kind != "skill" or not is_within(target, folder):
        return False
    # A skill at the root shares its folder with files that any project has.
    return bool(folder) or target.startswith(_CUSTOMARY_FOLDERS)


class PublishedReferenceChecker(ReferenceChecker):
    def __init__(self, path_index: PathIndex) -> None:
        super().__init__(path_index)
        self.root = self.side.context.root or ""

    def _dead_end(self, reference: Reference) -> BrokenReference | None:
        target = reference.target
        if reference.kind == "symlink":
            found = self._symlink(reference)
            # Nobody may read a link that only lies in the folder, so it blocks once it has worked.
            return found and replace(found, blocking=found.blocking and self._was_there(reference.path))
        if not target or self.tree.resolve(target) is not None or self.path_index.cannot_be_seen(target):
            return None
        if reference.kind == "component":
            return self._component(reference, target)
        if not is_within(target, self.root) or reference.written.startswith("/"):
            return None
        if reference.kind == "bundled":
            return self._bundled(reference, target)
        return self._own_link(reference, target) if reference.kind == "link" else None

    def links_broken_in_bundled_files(self) -> Iterator[Reference]:
        """Links in a skill's other documents to what the change removes.

        Such documents are often copied from a web site, so a link that never worked says nothing.
        """
        before = self.side.before
        if before is None:
            return
        old = (path for folder in before.context.folders for path in before.tree.under(folder))
        gone = {path for path in old if path not in self.tree.entries}
        watch = NameFilter(place for path in gone for place in deleted_paths(self.tree, path))
        skills = [parent(item.path) for item in self.files.values() if item.kind == "skill"] if gone else []
        folders = [folder for folder in skills if folder] or (self.side.context.folders if skills else ())
        for path in dict.fromkeys(path for folder in folders for path in self.tree.under(folder)):
            if path in self.files or not path.endswith(DOCUMENTS) or not self.tree.is_file(path):
                continue
            item = file_item(self.tree, "import", path, "")
            if watch.may_be_in(item.text) and not SAMPLES.search(path[len(self.root) :]):
                yield from (link for link in links(item) if self._was_there(link.target))

    def _was_there(self, path: str | None) -> bool:
        before = self.side.before
        return before is not None and path is not None and before.tree.resolve(path) is not None

    def _component(self, reference: Reference, target: str) -> BrokenReference | None:
        # For other agents, the folders are often filled in when the plugin is built.
        if not reference.certain and not self._was_there(target):
            return None
        fix = "Correct the path, or take it out of the manifest."
        return BrokenReference(_ABSENT, not SAMPLES.search(reference.path), fix, is_missing=True)

    def _own_link(self, reference: Reference, target: str) -> BrokenReference | None:
        item = self.files.get(reference.path)
        if self._was_there(target) or self._was_there(self.path_index.old_target(reference)):
            # At the root it lies among the repository's other files, which a user may well have too.
            is_own = bool(self.root) or not parent(reference.path) or self._lay_in_its_folders(target)
            is_read = posixpath.basename(reference.path).upper() != "README.MD"
            return BrokenReference(_ABSENT, is_own and is_read, is_missing=True)
        found = self._link(reference)
        is_the_users = re.match(r"(?:\./)?\.\w", reference.written)
        if item is None or found is None or not found.is_missing or is_the_users:
            return None
        folder = parent(target)
        if item.kind == "skill" and is_within(target, parent(item.path)):
            return replace(found, blocking=found.blocking and self._is_meant_as_bundled(reference, target))
        if not (self.root and reference.written.startswith("../")):
            return None
        return replace(found, blocking=found.blocking and folder != self.root and self.tree.is_dir(folder))

    def _is_meant_as_bundled(self, link: Reference, target: str) -> bool:
        """A new link in a skill may also be part of what the skill writes, or name a file of the user's."""
        inside = target[len(parent(link.path)) :].lstrip("/")
        if "/" in inside:
            return inside.startswith(_CUSTOMARY_FOLDERS) or self.tree.is_dir(parent(target))
        line, column = self.path_index.line(link), link.column or 1
        is_order = re.search(_ORDER_TO_READ, line[: column - 1]) is not None
        is_doubted = is_hedged(Mention(link.written, link.line or 1, column, "prose", ""), line)
        return is_order and not is_doubted and inside.endswith(".md") and not re.match(_ANY_PROJECTS, inside)

    def _lay_in_its_folders(self, target: str) -> bool:
        before = self.side.before
        return before is not None and any(is_within(target, folder) for folder in before.context.folders)

    def _bundled(self, reference: Reference, target: str) -> BrokenReference | None:
        text = self.files[reference.path].text
        line = next(line for line in lines(text) if line.number == reference.line)
        column = reference.column or 1
        mention = Mention(reference.written, line.number, column, line.markup(column), line.section)
        hedged = is_hedged(mention, line.text)
        fix = "Add the file, correct the path, or remove the instruction."
        if self._was_there(target):
            is_pointer = not hedged or bool(re.fullmatch(_READ_OR_RUN, target))
            blocking = is_pointer and (not hedged or self.path_index.is_untouched(reference))
            return BrokenReference(_ABSENT, blocking, fix, is_missing=True)
        if (
            hedged
            or is_example(reference, line.text)
            or is_only_a_sample(reference, text)
            or TEACHES.search(text)
        ):
            return None
        # Any other file may be one that the skill writes for itself.
        if not re.fullmatch(_READ_OR_RUN, target):
            return None
        is_written = re.search(r"(?:>|-o|--out\w*|\btee|\btouch)[ =]*\S*$", line.text[: column - 1])
        return None if is_written else BrokenReference(_ABSENT, self.tree.is_dir(parent(target)), fix, True)
