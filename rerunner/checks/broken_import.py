"""`broken-import`: an import, link or symlink that leads nowhere, or an import that the agent passes over."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rerunner.checks.finding import Finding
from rerunner.checks.hedges import is_example
from rerunner.checks.inspection import Fault, Inspection, Repair
from rerunner.checks.survey import Move, Survey, respell
from rerunner.context.globs import glob_matches, is_glob
from rerunner.context.model import Item, Reference
from rerunner.context.references import inside, is_file_shaped, is_placeholder, links, relative
from rerunner.repo.tree import MAX_SYMLINK_HOPS, parent

CHECK = "broken-import"
_HOME = re.compile(r"~|/(?:home|Users|root)/|[A-Za-z]:[\\/]Users")
_CODE_FILE = re.compile(r".*\.(?:json|ya?ml|toml|sql|sh|py|[jt]sx?|go|rs|rb)")


@dataclass(frozen=True)
class _Problem:
    # Follows "`docs/a.md` is imported, but".
    clause: str
    blocking: bool
    fix: str | None = None
    is_missing: bool = False


def find(side: Inspection) -> Iterator[Fault]:
    return _Search(side).faults()


class _Search:
    def __init__(self, side: Inspection) -> None:
        self.side, self.tree = side, side.tree
        self.survey = Survey(side)
        self.files = self.survey.files

    def faults(self) -> Iterator[Fault]:
        judges = {"import": self._import, "entry": self._entry, "link": self._link, "symlink": self._symlink}
        files = self.survey.own_files()
        for reference in (*self.side.context.references, *(link for item in files for link in links(item))):
            judge = judges.get(reference.kind)
            if judge and not self.survey.is_sample(reference.path) and (problem := judge(reference)):
                yield self._fault(reference, problem)
        for item in files:
            if fault := self._flattened_symlink(item):
                yield fault

    def _import(self, reference: Reference) -> _Problem | None:
        target = reference.target
        worked = self._worked_on_base(reference)
        if target is None:
            return (
                _Problem("it lies outside the repository", True, "Point it at a file inside.")
                if worked
                else None
            )
        if path := self.tree.resolve_file(target):
            loads = path in self.files and self.files[path].when != "never"
            if loads or not reference.skipped or (reference.incidental and not worked):
                return None
            fix = "Remove that cause, or remove the import if the file is not meant to load."
            return _Problem(f"it does not load: {reference.skipped}", worked, fix)
        if self.survey.cannot_be_seen(target):
            fix = "Commit the file, or remove the import."
            return (
                _Problem("git no longer tracks it, so a fresh clone lacks it", False, fix) if worked else None
            )
        if worked:
            return _Problem("it does not exist", True, is_missing=True)
        return None if reference.incidental else self._import_that_never_worked(reference, target)

    def _import_that_never_worked(self, reference: Reference, target: str) -> _Problem | None:
        written = reference.written
        alone = self.survey.line(reference).strip() == f"@{written}" and not is_placeholder(written)
        # In a skill or a command, a path is as often an example, or is meant for the user's own project.
        certain = self.files[reference.path].kind not in ("skill", "command")
        certain = certain and (alone or not is_example(reference, self.survey.line(reference)))
        if self.tree.resolve(target) is not None:
            meant = certain and (alone or written.endswith("/"))
            return _Problem("a directory cannot be imported", False, "Import each file.") if meant else None
        shaped = is_file_shaped(written) or (alone and bool(_CODE_FILE.fullmatch(written)))
        from_root = inside("", written)
        if from_root and self.tree.resolve_file(from_root) and (shaped or alone):
            path = relative(from_root, parent(reference.path))
            fix = f"Write `@{path}`: an import starts from its own file's folder."
            loads_anyway = from_root in self.files and self.files[from_root].when == "start"
            return _Problem(
                "it does not exist", certain and (alone or not loads_anyway), fix, is_missing=True
            )
        return _Problem("it does not exist", certain, is_missing=True) if shaped else None

    def _entry(self, reference: Reference) -> _Problem | None:
        target, written = reference.target, reference.written
        if target is None or self.tree.resolve_file(target):
            return None
        matched = bool(self._matches_on_base(reference))
        if self.survey.cannot_be_seen(target):
            fix = "Commit the file, or remove the entry."
            return (
                _Problem("git no longer tracks it, so a fresh clone lacks it", False, fix)
                if matched
                else None
            )
        if self.tree.resolve(target) is not None:
            return _Problem("a directory loads nothing", matched, f"Write `{written.rstrip('/')}/*.md`.")
        # An entry is also tried from the starting directory, so it may be meant for a start further down.
        if not matched and any(
            glob_matches(f"**/{written}", path) for path in self.tree.named(posixpath.basename(written))
        ):
            return None
        if is_glob(written):
            return _Problem(
                "it matches no file", matched, "Correct the pattern, or remove the entry.", is_missing=True
            )
        return _Problem("it does not exist", True, is_missing=True)

    def _matches_on_base(self, reference: Reference) -> list[str]:
        before = self.side.before
        return [
            old.target
            for old in (before.context.references if before else ())
            if before
            and old.kind == "entry"
            and old.written == reference.written
            and old.target
            and before.tree.resolve_file(old.target)
        ]

    def _link(self, reference: Reference) -> _Problem | None:
        target, written = reference.target, reference.written
        if target is None or self.tree.resolve(target) is not None or self.survey.cannot_be_seen(target):
            return None
        before = self.side.before
        as_on_base = self._old_target(reference)
        if before and any(place and before.tree.resolve(place) for place in (target, as_on_base)):
            return _Problem("it does not exist", True, is_missing=True)
        has_extension = bool(posixpath.splitext(target)[1])
        if is_placeholder(written) or not (has_extension or "/" in written):
            return None
        if (from_root := inside("", written)) and self.tree.resolve(from_root):
            path = relative(from_root, parent(reference.path))
            fix = f"Write `{path}`: a link starts from its own file's folder."
            return _Problem("it exists only from the repository's root", False, fix)
        # With a leading slash or no extension, it may be a page of a web site.
        is_file = not written.startswith("/") and (has_extension or written.endswith("/"))
        is_meant = not is_example(reference, self.survey.line(reference))
        return _Problem("it does not exist", is_file and is_meant, is_missing=True)

    def _symlink(self, reference: Reference) -> _Problem | None:
        target = reference.target
        if target is None:
            fix = "Commit the file itself, or link to one in the repository."
            if _HOME.match(reference.written):
                return _Problem("it lies in one person's home directory", True, fix)
            if len(self.tree.follow(reference.path)[1]) > MAX_SYMLINK_HOPS:
                return _Problem("the link leads back to itself", True, fix)
            # Otherwise it may be meant for a checkout next to this one.
            is_miscounted = self.tree.resolve(re.sub(r"^(?:\.\./)+", "", reference.written)) is not None
            fix = "Count its `../` steps from the link's own folder." if is_miscounted else fix
            return _Problem("it lies outside the repository", is_miscounted, fix)
        if self.tree.resolve(target) is not None or self.survey.cannot_be_seen(target):
            return None
        return _Problem("it does not exist", not self._was_left_behind(target), is_missing=True)

    def _was_left_behind(self, target: str) -> bool:
        """A skill was removed, or loads under a new name, and its link was forgotten: nothing is lost."""
        before, move = self.side.before, self.survey.move(target)
        was_skill = before is not None and target in before.context.folders
        return was_skill and (move is None or move.to in self.side.context.folders)

    def _flattened_symlink(self, item: Item) -> Fault | None:
        """A checkout without symlinks writes the target's name as text, and that gets committed."""
        written = item.text.strip()
        if item.kind != "instructions" or not re.fullmatch(r"[\w./-]{1,255}\.md", written):
            return None
        target = inside(parent(item.path), written)
        if not target or not self.tree.resolve_file(target):
            return None
        message = (
            f"`{item.path}` is plain text that only names `{written}`, so that file does not load through it."
        )
        fix = f"Make it a symlink again: `ln -sf {written} {item.path}`."
        return Fault(
            Finding(CHECK, item.path, 1, message, True, target=target, fix=fix), f"flattened {written}"
        )

    def _fault(self, reference: Reference, problem: _Problem) -> Fault:
        target = reference.target or reference.written
        move = self._move(reference) if problem.is_missing else None
        verb = {"import": "is imported", "entry": "is listed to load", "link": "is linked"}.get(
            reference.kind, "is this symlink's target"
        )
        message = f"`{target}` {verb}, but {problem.clause}."
        fix = problem.fix or f"Add the file, correct the path, or remove the {reference.kind}."
        repairs: tuple[Repair, ...] = ()
        if move:
            sign = "@" if reference.kind == "import" else ""
            respelled = self._respelled(reference, move.to)
            fix = f"Change it to `{sign}{respelled}`."
            repairs = self.survey.repairs(reference, respelled) if move.certain else ()
        elif problem.is_missing and (twin := self.survey.in_other_case(target)):
            message += f" `{twin}` differs only in letter case, which matters on Linux."
            fix = f"Change it to `{self._respelled(reference, twin)}`."
        renamed_to = move.to if move and move.to != self._old_target(reference) else None
        blocking = problem.blocking and reference.certain
        finding = self.survey.finding(CHECK, reference, message, fix, blocking, renamed_to)
        identity = f"{reference.kind} {posixpath.normpath(reference.written)} {problem.is_missing}"
        return Fault(finding, identity, repairs)

    def _move(self, reference: Reference) -> Move | None:
        """Where the target is now, whether it moved or the file that points at it did."""
        before, old = self.side.before, self._old_target(reference)
        if move := self.survey.move(reference.target or ""):
            return move
        if reference.kind == "entry":
            return self._move_of_pattern(reference)
        if not before or not old or old == reference.target or before.tree.resolve(old) is None:
            return None
        return Move(old, certain=True) if self.tree.resolve(old) else self.survey.move(old)

    def _move_of_pattern(self, reference: Reference) -> Move | None:
        """The same pattern, in the place that its folder went to."""
        parts = (reference.target or "").split("/")
        fixed = next((depth for depth, part in enumerate(parts) if is_glob(part)), 0)
        move = self.survey.move("/".join(parts[:fixed])) if self._matches_on_base(reference) else None
        return move and Move("/".join([move.to, *parts[fixed:]]), move.certain)

    def _old_target(self, reference: Reference) -> str | None:
        return inside(parent(self.survey.old_name(reference.path)), reference.written)

    def _respelled(self, reference: Reference, place: str) -> str:
        """`place`, from the folder that the reference starts from."""
        if reference.kind == "link" and reference.written.startswith("/"):
            return f"/{place}"
        from_root = reference.target != inside(parent(reference.path), reference.written)
        start = "" if reference.kind in ("import", "entry") and from_root else parent(reference.path)
        return respell(reference.written, place, start)

    def _worked_on_base(self, reference: Reference) -> bool:
        """Whether this import, or another of its target, loaded. Not if base passed over this one too."""
        outcomes, targets = self._imports_on_base
        place = (self.survey.old_name(reference.path), reference.written)
        if reference.skipped and (*place, reference.skipped) in outcomes:
            return False
        return (*place, None) in outcomes or reference.target in targets

    @cached_property
    def _imports_on_base(self) -> tuple[set[tuple[str, str, str | None]], set[str | None]]:
        """Of those whose file existed: each one's place and reason to be skipped, and what loaded."""
        before = self.side.before
        found = [
            old
            for old in (before.context.references if before else ())
            if before and old.kind == "import" and old.target and before.tree.resolve_file(old.target)
        ]
        loaded = {old.target for old in found if not old.skipped}
        return {(old.path, old.written, old.skipped) for old in found}, loaded
