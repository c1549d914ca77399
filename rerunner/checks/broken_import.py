"""`broken-import`: an import, link or symlink that leads nowhere, or an import that the agent passes over."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rerunner.checks.finding import Finding
from rerunner.checks.inspection import Fault, Inspection, excerpt
from rerunner.context.model import Item, Reference
from rerunner.context.references import inside, is_file_shaped, is_placeholder, links
from rerunner.masking import mask
from rerunner.repo.patterns import is_ignored
from rerunner.repo.tree import parent

CHECK = "broken-import"
# Context files in such folders are written for some other repository.
_SAMPLES = re.compile(r"(?:^|/)_*(?:templates?|fixtures?|testdata|test[-_](?:data|fixtures))_*/")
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
        self.files = {item.path: item for item in reversed(side.context.items) if item.is_file}
        self.old_names = {new: old for old, new in side.renames.items()}
        self._lines: dict[str, list[str]] = {}

    def faults(self) -> Iterator[Fault]:
        judges = {"import": self._import, "link": self._link, "symlink": self._symlink}
        files = [item for item in reversed(self.files.values()) if not self._is_sample(item.path)]
        for reference in (*self.side.context.references, *(link for item in files for link in links(item))):
            judge = judges.get(reference.kind)
            if judge and not self._is_sample(reference.path) and (problem := judge(reference)):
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
        if self._cannot_be_seen(target):
            fix = "Commit the file, or remove the import."
            return (
                _Problem("git no longer tracks it, so a fresh clone lacks it", False, fix) if worked else None
            )
        if worked:
            return _Problem("it does not exist", True, is_missing=True)
        return None if reference.incidental else self._import_that_never_worked(reference, target)

    def _import_that_never_worked(self, reference: Reference, target: str) -> _Problem | None:
        written = reference.written
        alone = self._line(reference).strip() == f"@{written}" and not is_placeholder(written)
        # In a skill or a command, a path is as often an example, or is meant for the user's own project.
        certain = self.files[reference.path].kind not in ("skill", "command")
        if self.tree.resolve(target) is not None:
            meant = certain and (alone or written.endswith("/"))
            return _Problem("a directory cannot be imported", False, "Import each file.") if meant else None
        shaped = is_file_shaped(written) or (alone and bool(_CODE_FILE.fullmatch(written)))
        from_root = inside("", written)
        if from_root and self.tree.resolve_file(from_root) and (shaped or alone):
            fix = f"Write `@{_relative(from_root, reference)}`: an import starts from its own file's folder."
            return _Problem("it does not exist", certain, fix, is_missing=True)
        return _Problem("it does not exist", certain, is_missing=True) if shaped else None

    def _link(self, reference: Reference) -> _Problem | None:
        target, written = reference.target, reference.written
        if target is None or self.tree.resolve(target) is not None or self._cannot_be_seen(target):
            return None
        before = self.side.before
        as_on_base = inside(parent(self._old_name(reference)), written)
        if before and any(place and before.tree.resolve(place) for place in (target, as_on_base)):
            return _Problem("it does not exist", True, is_missing=True)
        has_extension = bool(posixpath.splitext(target)[1])
        if is_placeholder(written) or not (has_extension or "/" in written):
            return None
        if (from_root := inside("", written)) and self.tree.resolve(from_root):
            fix = f"Write `{_relative(from_root, reference)}`: a link starts from its own file's folder."
            return _Problem("it exists only from the repository's root", False, fix)
        # With a leading slash or no extension, it may be a page of a web site.
        is_file = not written.startswith("/") and (has_extension or written.endswith("/"))
        return _Problem("it does not exist", is_file, is_missing=True)

    def _symlink(self, reference: Reference) -> _Problem | None:
        target = reference.target
        if target is None:
            fix = "Commit the file itself, or link to one in the repository."
            if _HOME.match(reference.written):
                return _Problem("it lies in one person's home directory", True, fix)
            return _Problem("it loops or lies outside the repository", False, fix)
        if self.tree.resolve(target) is not None or self._cannot_be_seen(target):
            return None
        before = self.side.before
        # A skill was removed on purpose and its link forgotten: nothing that should load is lost.
        left_behind = before is not None and target in before.context.folders and not self._new_name(target)
        return _Problem("it does not exist", not left_behind, is_missing=True)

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
        target = mask(reference.target or reference.written)
        renamed_to = self._new_name(target) if problem.is_missing else None
        verb = {"import": "is imported", "link": "is linked"}.get(reference.kind, "is this symlink's target")
        message = f"`{target}` {verb}, but {problem.clause}."
        fix = problem.fix or f"Add the file, correct the path, or remove the {reference.kind}."
        if renamed_to:
            message += f" It was renamed to `{renamed_to}`."
            sign = "@" if reference.kind == "import" else ""
            from_root = reference.target == inside("", reference.written.lstrip("/")) and parent(
                reference.path
            )
            keeps_base = reference.kind == "import" and from_root
            fix = f"Change it to `{sign}{renamed_to if keeps_base else _relative(renamed_to, reference)}`."
        line, column, end_column = excerpt(self._line(reference), reference.column, reference.end_column)
        finding = Finding(
            CHECK,
            reference.path,
            reference.line,
            message,
            problem.blocking,
            target=target,
            renamed_to=renamed_to,
            fix=mask(fix),
            excerpt=line or None,
            column=column,
            end_column=end_column,
        )
        return Fault(
            finding, f"{reference.kind} {posixpath.normpath(reference.written)} {problem.is_missing}"
        )

    def _worked_on_base(self, reference: Reference) -> bool:
        """Whether this import, or another of its target, loaded. Not if base passed over this one too."""
        outcomes, targets = self._imports_on_base
        place = (self._old_name(reference), reference.written)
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

    def _new_name(self, target: str) -> str | None:
        """Where a file went, or a folder whose files went to one place."""
        renames, before = self.side.renames, self.side.before
        if target in renames or before is None:
            return renames.get(target)
        places = {
            renames[path].removesuffix(path[len(target) :])
            for path in before.tree.under(target)
            if path in renames
        }
        return places.pop() if len(places) == 1 and self.tree.is_dir(min(places)) else None

    def _old_name(self, reference: Reference) -> str:
        return self.old_names.get(reference.path, reference.path)

    def _cannot_be_seen(self, target: str) -> bool:
        place = self.tree.follow(target)[0]
        return place is None or self.tree.in_submodule(place) or is_ignored(self.tree, place)

    def _is_sample(self, path: str) -> bool:
        item = self.files.get(path)
        if item and item.when == "start":
            return False
        # A skill or a rule may itself be called "templates".
        is_named = item is not None and item.kind not in ("instructions", "import")
        return bool(_SAMPLES.search(re.split(r"(?:^|(?<=/))\.", path)[0] if is_named else path))

    def _line(self, reference: Reference) -> str:
        if reference.line is None:
            return ""
        if reference.path not in self._lines:
            self._lines[reference.path] = self.files[reference.path].text.split("\n")
        return self._lines[reference.path][reference.line - 1]


def _relative(path: str, reference: Reference) -> str:
    return posixpath.relpath(f"/{path}", f"/{parent(reference.path)}")
