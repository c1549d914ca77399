"""Answers the checks' questions about one side's paths: what moved where, and what git cannot show."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property

from rerunner.checks.finding import Finding
from rerunner.checks.interface import CheckInput, Repair, excerpt
from rerunner.checks.texts import text_of
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.context.model import ContextItem, Reference
from rerunner.context.references import DOCUMENTS, relative, repo_path
from rerunner.repo.patterns import is_ignored
from rerunner.repo.tree import parent, parents

# Files in such folders are written for some other repository.
SAMPLES = re.compile(r"(?:^|/)_*(?:templates?|fixtures?|evals|testdata|test[-_](?:data|fixtures))_*/")


@record
class Move:
    to: str
    # False for a folder that was split up, or whose files joined others.
    certain: bool


class PathIndex:
    def __init__(self, side: CheckInput) -> None:
        self.side, self.tree = side, side.tree
        self.files = {item.path: item for item in reversed(side.context.items) if item.is_file}
        self._old_names = {new: old for old, new in side.renames.items()}
        self._lines: dict[str, list[str]] = {}

    def own_files(self) -> list[ContextItem]:
        """The context's files, less templates and fixtures."""
        return [item for item in reversed(self.files.values()) if not self.is_sample(item.path)]

    def is_sample(self, path: str) -> bool:
        item = self.files.get(path)
        if item and item.when == "start":
            return False
        # A skill or a rule may itself be called "templates".
        is_named = item is not None and item.kind not in ("instructions", "import")
        return bool(SAMPLES.search(re.split(r"(?:^|(?<=/))\.", path)[0] if is_named else path))

    def cannot_be_seen(self, target: str) -> bool:
        place = self.tree.follow(target)[0]
        if place is None or self.tree.in_submodule(place) or is_ignored(self.tree, place):
            return True
        # `plans/*` leaves the folder out of git too. A rule for every folder, as `*` is, does not.
        return is_ignored(self.tree, f"{place}/_") and not is_ignored(self.tree, f"{place}_/_")

    def old_name(self, path: str) -> str:
        return self._old_names.get(path, path)

    def old_target(self, reference: Reference) -> str | None:
        """What it would name from where its file stood on base."""
        return repo_path(parent(self.old_name(reference.path)), reference.written)

    def references_that_led_to_a_file(self, kind: str) -> list[Reference]:
        """The references of this kind that resolved to a file on base."""
        before = self.side.before
        if before is None:
            return []
        old = (reference for reference in before.context.references if reference.kind == kind)
        return [reference for reference in old if before.tree.resolve_file(reference.target or "")]

    def matched_on_base(self, entry: Reference) -> bool:
        return entry.written in self._entries_on_base

    def is_untouched(self, reference: Reference) -> bool:
        """Whether base's context had the line that holds it, in any file."""
        return self.line(reference).strip() in self._lines_on_base

    def move(self, target: str) -> Move | None:
        """Where a file went, or the place that most of a folder's moved files went to."""
        renames, before = self.side.renames, self.side.before
        if before is None or not target:
            return None
        if target in renames:
            # git pairs any two empty files.
            return Move(renames[target], certain=True) if before.tree.size(target) else None
        files = before.tree.under(target)
        tails = ((renames[path], path[len(target) :]) for path in files if path in renames)
        places = Counter(new.removesuffix(tail) for new, tail in tails if new.endswith(tail))
        for place, count in places.most_common(1):
            if 2 * count > sum(places.values()) and 4 * count >= len(files):
                whole = len(places) == 1 and 2 * count > len(files)
                return Move(place, certain=whole and not before.tree.is_dir(place))
        return None

    def why_missing(self, target: str, move: Move | None) -> str:
        """What paths that went missing together share: their move, or the highest folder that is absent."""
        if move is None:
            absent = (folder for folder in parents(target) if folder and self.tree.resolve(folder) is None)
            return next(absent, target)
        old, new = target.split("/"), move.to.split("/")
        if old[:-1] == new[:-1]:
            return f"renamed in {parent(target)}"
        while old and new and old[-1] == new[-1]:
            del old[-1], new[-1]
        return f"{'/'.join(old)} to {'/'.join(new)}"

    def in_other_case(self, target: str) -> str | None:
        return self._by_lower_case.get(target.lower())

    def has_extension(self, extension: str) -> bool:
        return extension.lower() in self._extensions

    def line(self, reference: Reference) -> str:
        path = reference.path
        if reference.line is None:
            return ""
        if path not in self._lines:
            text = self.files[path].text if path in self.files else text_of(self.tree, path)
            self._lines[path] = text.split("\n")
        return "".join(self._lines[path][reference.line - 1 : reference.line])

    def repairs(self, reference: Reference, new: str) -> tuple[Repair, ...]:
        """The edit that points the reference at `new`. Empty if it is spelled otherwise, or needs quotes."""
        if not (reference.line and reference.end_column) or re.search(r"[^\w./@+:-]", new):
            return ()
        column = reference.end_column - len(reference.written)
        if self.line(reference)[column - 1 : reference.end_column - 1] != reference.written:
            return ()
        return (Repair(reference.line, column, reference.written, new),)

    def finding(
        self, check: str, reference: Reference, message: str, fix: str, blocking: bool, renamed_to: str | None
    ) -> Finding:
        line, column, end_column = excerpt(self.line(reference), reference.column, reference.end_column)
        return Finding(
            check,
            reference.path,
            reference.line,
            mask(f"{message} It was renamed to `{renamed_to}`." if renamed_to else message),
            blocking,
            target=mask(reference.target or reference.written),
            renamed_to=renamed_to,
            fix=mask(fix),
            excerpt=line or None,
            column=column,
            end_column=end_column,
        )

    @cached_property
    def _entries_on_base(self) -> set[str]:
        return {entry.written for entry in self.references_that_led_to_a_file("entry")}

    @cached_property
    def _lines_on_base(self) -> set[str]:
        items = self.side.before.context.items if self.side.before else ()
        return {line.strip() for item in items for line in set(item.text.split("\n"))}

    @cached_property
    def _extensions(self) -> set[str]:
        return {*DOCUMENTS, *(f".{path.rpartition('.')[2].lower()}" for path in self.tree.entries)}

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {path.lower(): path for path in (*self.tree.directories, *self.tree.entries)}


def respell(written: str, place: str, start: str) -> str:
    """`place` as seen from the folder `start`, in the style of `written`."""
    path = relative(place, start)
    lead = "./" if written.startswith("./") and not path.startswith("../") else ""
    return f"{'/' if written.startswith('/') else lead}{path}{'/' if written.endswith('/') else ''}"
