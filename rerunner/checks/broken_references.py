"""Finds what is wrong with one import, entry, link or symlink, and whether that is certain."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from rerunner.checks.hedges import is_example, is_only_a_sample
from rerunner.checks.path_index import PathIndex
from rerunner.checks.supplied_files import is_supplied
from rerunner.common.records import record
from rerunner.context.globs import glob_matches, is_glob
from rerunner.context.model import Reference
from rerunner.context.references import is_file_shaped, is_placeholder, relative, repo_path
from rerunner.repo.tree import MAX_SYMLINK_HOPS, parent, parents

_HOME = re.compile(r"~|/(?:home|Users|root)/|[A-Za-z]:[\\/]Users")
_CODE_FILE = re.compile(r".*\.(?:json|ya?ml|toml|sql|sh|py|[jt]sx?|go|rs|rb)")
_MANY_IMPORTS = 3


@record
class BrokenReference:
    # Follows "`docs/a.md` is imported, but".
    clause: str
    blocking: bool
    fix: str | None = None
    is_missing: bool = False


def _missing(blocking: bool, fix: str | None = None) -> BrokenReference:
    return BrokenReference("it does not exist", blocking, fix, is_missing=True)


def _untracked(reference: Reference) -> BrokenReference:
    fix = f"Commit the file, or remove the {reference.kind}."
    return BrokenReference("git no longer tracks it, so a fresh clone lacks it", False, fix)


class ReferenceChecker:
    def __init__(self, path_index: PathIndex) -> None:
        self.path_index, self.side, self.tree, self.files = (
            path_index,
            path_index.side,
            path_index.tree,
            path_index.files,
        )

    def dead_end(self, reference: Reference) -> BrokenReference | None:
        found = self._dead_end(reference)
        item, target = self.files.get(reference.path), reference.target
        if not (found and found.is_missing and item and target) or reference.kind in ("symlink", "entry"):
            return found
        if is_supplied(item, target):
            before = self.side.before
            return replace(found, blocking=False) if before and before.tree.resolve(target) else None
        is_sample = reference.kind != "import" and is_only_a_sample(reference, item.text)
        return replace(found, blocking=False) if is_sample else found

    def _dead_end(self, reference: Reference) -> BrokenReference | None:
        by_kind = {"import": self._import, "entry": self._entry, "link": self._link, "symlink": self._symlink}
        inspect = by_kind.get(reference.kind)
        return inspect(reference) if inspect and not self.path_index.is_sample(reference.path) else None

    def _import(self, reference: Reference) -> BrokenReference | None:
        target = reference.target
        worked = self._worked_on_base(reference)
        if target is None:
            fix = "Point it at a file inside."
            return BrokenReference("it lies outside the repository", True, fix) if worked else None
        if path := self.tree.resolve_file(target):
            loads = path in self.files and self.files[path].when != "never"
            if loads or not reference.skipped or (reference.incidental and not worked):
                return None
            fix = "Remove that cause, or remove the import if the file is not meant to load."
            return BrokenReference(f"it does not load: {reference.skipped}", worked, fix)
        if self.path_index.cannot_be_seen(target):
            return _untracked(reference) if worked else None
        if worked:
            return _missing(True)
        return None if reference.incidental else self._import_that_never_worked(reference, target)

    def _import_that_never_worked(self, reference: Reference, target: str) -> BrokenReference | None:
        written = reference.written
        alone = self.path_index.line(reference).strip() == f"@{written}" and not is_placeholder(written)
        # In a skill or a command, a path is as often an example, or is meant for the user's own project.
        certain = self.files[reference.path].kind not in ("skill", "command")
        certain = certain and (alone or not is_example(reference, self.path_index.line(reference)))
        if self.tree.resolve(target) is not None:
            meant = certain and (alone or written.endswith("/"))
            return (
                BrokenReference("a directory cannot be imported", False, "Import each file.")
                if meant
                else None
            )
        shaped = is_file_shaped(written) or (alone and bool(_CODE_FILE.fullmatch(written)))
        from_root = repo_path("", written)
        if from_root and self.tree.resolve_file(from_root) and (shaped or alone):
            path = relative(from_root, parent(reference.path))
            fix = f"Write `@{path}`: an import starts from its own file's folder."
            loads_anyway = from_root in self.files and self.files[from_root].when == "start"
            return _missing(certain and (alone or not loads_anyway), fix)
        if shaped and self._may_be_gathered_later(reference):
            fix = "Give the path to it, unless an installer puts these files together."
            return BrokenReference("a file of that name lies only in another folder", False, fix)
        return _missing(certain) if shaped else None

    def _may_be_gathered_later(self, reference: Reference) -> bool:
        """Whether it is one of a list of bare names whose files lie elsewhere, in a handbook that ships."""
        return self.files[reference.path].when != "start" and (
            reference.written in (names := self._imports_of_namesakes[reference.path])
            and len(names) >= _MANY_IMPORTS
        )

    @cached_property
    def _imports_of_namesakes(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for each in self.side.context.references:
            is_dead = each.kind == "import" and not self.tree.resolve(each.target or "")
            if is_dead and "/" not in each.written and self.tree.named(each.written):
                found[each.path].add(each.written)
        return found

    def _entry(self, reference: Reference) -> BrokenReference | None:
        target, written = reference.target, reference.written
        if target is None or self.tree.resolve_file(target):
            return None
        matched = self.path_index.matched_on_base(reference)
        if self.path_index.cannot_be_seen(target):
            return _untracked(reference) if matched else None
        if self.tree.resolve(target) is not None:
            return BrokenReference(
                "a directory loads nothing", matched, f"Write `{written.rstrip('/')}/*.md`."
            )
        # An entry is also tried from the starting directory, so it may be meant for a start further down.
        if not matched and any(
            glob_matches(f"**/{written}", path) for path in self.tree.named(posixpath.basename(written))
        ):
            return None
        if is_glob(written):
            return BrokenReference(
                "it matches no file", matched, "Correct the pattern, or remove the entry.", is_missing=True
            )
        return _missing(True)

    def _link(self, reference: Reference) -> BrokenReference | None:
        target, written = reference.target, reference.written
        if target is None or self.tree.resolve(target) is not None or self.path_index.cannot_be_seen(target):
            return None
        before = self.side.before
        as_on_base = self.path_index.old_target(reference)
        if before and any(place and before.tree.resolve(place) for place in (target, as_on_base)):
            return _missing(True)
        extension = posixpath.splitext(target)[1]
        if is_placeholder(written) or not (extension or "/" in written):
            return None
        if (from_root := repo_path("", written)) and self.tree.resolve(from_root):
            # Only an agent reads its own folder's files, and it looks from the root.
            if reference.path.startswith("."):
                return None
            path = relative(from_root, parent(reference.path))
            fix = f"Write `{path}`: a link starts from its own file's folder."
            return BrokenReference("it exists only from the repository's root", False, fix)
        # With a leading slash or no extension, it may be a page of a web site.
        is_file = not written.startswith("/") and (bool(extension) or written.endswith("/"))
        # `handlers[name](event.type)` has the form of a link too.
        is_file = is_file and ("/" in written or self.path_index.has_extension(extension))
        is_meant = not is_example(reference, self.path_index.line(reference))
        return _missing(is_file and is_meant)

    def _symlink(self, reference: Reference) -> BrokenReference | None:
        target = reference.target
        if target is None:
            fix = "Commit the file itself, or link to one in the repository."
            if _HOME.match(reference.written):
                return BrokenReference("it lies in one person's home directory", True, fix)
            if len(self.tree.follow(reference.path)[1]) > MAX_SYMLINK_HOPS:
                return BrokenReference("the link leads back to itself", True, fix)
            # Otherwise it may be meant for a checkout next to this one.
            is_miscounted = self.tree.resolve(re.sub(r"^(?:\.\./)+", "", reference.written)) is not None
            fix = "Count its `../` steps from the link's own folder." if is_miscounted else fix
            return BrokenReference("it lies outside the repository", is_miscounted, fix)
        if self.tree.resolve(target) is not None or self.path_index.cannot_be_seen(target):
            return None
        return _missing(not (self._was_left_behind(target) or self._is_only_bundled(reference)))

    def _is_only_bundled(self, link: Reference) -> bool:
        """Whether a symlink that never worked only lies in a skill's folder, as one to its output may."""
        before = self.side.before
        worked = before is not None and before.tree.resolve(link.target or "") is not None
        return not worked and not set(self.side.context.folders).isdisjoint(parents(link.path))

    def _was_left_behind(self, target: str) -> bool:
        """A skill was removed, or loads under a new name, and its link was forgotten: nothing is lost."""
        before, move = self.side.before, self.path_index.move(target)
        was_skill = before is not None and target in before.context.folders
        return was_skill and (move is None or move.to in self.side.context.folders)

    def _worked_on_base(self, reference: Reference) -> bool:
        """Whether this import, or another of its target, loaded. Not if base passed over this one too."""
        outcomes, targets = self._imports_on_base
        place = (self.path_index.old_name(reference.path), reference.written)
        if reference.skipped and (*place, reference.skipped) in outcomes:
            return False
        return (*place, None) in outcomes or reference.target in targets

    @cached_property
    def _imports_on_base(self) -> tuple[set[tuple[str, str, str | None]], set[str | None]]:
        """Of those whose file existed: each one's place and reason to be skipped, and what loaded."""
        found = self.path_index.references_that_led_to_a_file("import")
        loaded = {old.target for old in found if not old.skipped}
        return {(old.path, old.written, old.skipped) for old in found}, loaded
