"""Works out which instruction files Gemini CLI loads at start and on touch, and their imports."""

from __future__ import annotations

import codecs
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from rerunner.agents.files import file_item
from rerunner.agents.gemini.imports import Import, find_imports
from rerunner.agents.gemini.settings import Settings
from rerunner.agents.limits import MAX_IMPORTS, limit_imports
from rerunner.context.change import ItemKind
from rerunner.context.files import is_utf16, text_or_empty
from rerunner.context.model import BYTES_PER_TOKEN, ContextItem, Reference, Trigger
from rerunner.context.references import repo_path
from rerunner.repo.patterns import is_ignored, matches
from rerunner.repo.tree import Tree, is_within, join, parent, parents

FILE_NAME = "GEMINI.md"
IGNORE_FILE = ".geminiignore"
MAX_IMPORT_DEPTH = 5
_TRAILING = re.compile(r"#.*|[.,:;!?)*_]{1,8}$")


class Instructions:
    """Walks a tree's GEMINI.md files, and those of `context.fileName`, in Gemini CLI's order."""

    def __init__(self, tree: Tree, cwd: str, settings: Settings) -> None:
        self._tree, self._cwd, self._settings = tree, cwd, settings
        given = (posixpath.normpath(name.strip()) for name in settings.strings("context.fileName"))
        self._names = tuple(dict.fromkeys([*(name.lstrip("/") for name in given), FILE_NAME]))
        self._imports: dict[str, list[Import]] = {}
        self._files: dict[tuple[ItemKind, str], ContextItem] = {}
        self._steps = 0
        self._references: dict[Reference, str | None] = {}
        self.items: dict[str, ContextItem] = {}
        # Every instruction file by the name that the agent finds it under, links included.
        self.named = tree.named(*self._names)
        self._at_start = self._chain(cwd)
        is_flat = settings.get("context.importFormat") == "flat"
        for path, name in sorted(self._at_start.items(), key=lambda pair: pair[1]):
            self._add(self._with_imports(name, path, "in the starting directory or above", is_flat), None)
        for directory in self._other_directories():
            self._add_directory(directory)

    @property
    def references(self) -> list[Reference]:
        return [
            replace(reference, skipped=why) if why else reference
            for reference, why in self._references.items()
        ]

    def on_touch(self, touch: Iterable[str]) -> Iterator[str]:
        """Yields the files that touching these paths loads."""
        known = set(self._at_start)
        for touched in touch:
            self._steps = 0
            real = self._tree.follow(touched)[0]
            if real is None or not is_within(real, self._cwd) or self._is_hidden(real):
                continue
            for path, name in self._chain(real if self._tree.is_dir(real) else parent(real)).items():
                if path not in known:
                    known.add(path)
                    yield from (
                        item.path for item in self._with_imports(name, path, "") if item.when != "never"
                    )

    def _is_hidden(self, path: str) -> bool:
        """Whether a file is ignored, so that the agent's tools refuse to read it."""
        tree, obeys = self._tree, "context.fileFiltering.respect"
        if self._settings.get(f"{obeys}GitIgnore") is not False and is_ignored(tree, path):
            return True
        own = tree.resolve_file(join(self._cwd, IGNORE_FILE))
        if not own or self._settings.get(f"{obeys}GeminiIgnore") is False:
            return False
        return matches(tuple(text_or_empty(tree, own).splitlines()), path[len(self._cwd) :].lstrip("/"))

    def _chain(self, directory: str) -> dict[str, str]:
        """From the root down, each real file with the first name that leads to it."""
        chain: dict[str, str] = {}
        for step in (*parents(directory), directory):
            for name, path in self._files_in(step):
                chain.setdefault(path, name)
        return chain

    def _files_in(self, directory: str) -> Iterator[tuple[str, str]]:
        for name in filter(None, (repo_path(directory, name) for name in self._names)):
            if path := self._tree.resolve_file(name):
                yield name, path

    def _other_directories(self) -> list[str]:
        holders = {
            path[: -len(name)].rstrip("/")
            for path in self.named
            for name in self._names
            if f"/{path}".endswith(f"/{name}")
        }
        return sorted(holder for holder in holders if not is_within(self._cwd, holder))

    def _add_directory(self, directory: str) -> None:
        for name, path in self._files_in(directory):
            if path in self._at_start:
                continue
            if is_within(directory, self._cwd):
                why = f"loads when a file under {directory}/ is read or written"
                self._add(self._with_imports(name, path, why), Trigger(directory))
            else:
                why = "it lies outside the starting directory, where the agent's tools do not reach"
                self._add([self._item("instructions", path, why).never(why)], None)

    def _add(self, items: Iterable[ContextItem], trigger: Trigger | None) -> None:
        """Records items. A file that can load in several ways keeps the earliest, and all its triggers."""
        for item in items:
            known = self.items.get(item.path)
            if known and (known.when == "start" or item.when == "never"):
                continue
            if trigger and item.when != "never":
                first = known if known and known.when == "touch" else item
                triggers = tuple(dict.fromkeys((*first.triggers, trigger)))
                self.items[item.path] = replace(first, when="touch", start_tokens=0, triggers=triggers)
            else:
                self.items[item.path] = item

    def _with_imports(self, name: str, path: str, why: str, is_flat: bool = False) -> Iterator[ContextItem]:
        """Yields a file and its imports in sending order. A symlink imports from its own folder."""
        pending = [(name, self._item("instructions", path, why), 0)]
        depths: dict[tuple[str | None, str], int] = {}
        while pending:
            name, item, depth = pending.pop()
            place = (self._tree.resolve(parent(name)), item.path)
            if place in depths and depths[place] <= depth:
                continue
            depths[place] = depth
            yield item
            below = []
            for found in self._imports_of(item):
                target = self._follow(item.path, name, found, is_too_deep=depth >= MAX_IMPORT_DEPTH)
                if target and (real := self._tree.resolve_file(target)):
                    imported = self._item("import", real, f"imported by {item.path}")
                    imported = replace(imported, imported_by=(item.path, found.line))
                    if depth >= MAX_IMPORT_DEPTH:
                        yield imported.never(f"it is more than {MAX_IMPORT_DEPTH} imports deep")
                    else:
                        below.append((target, imported, 0 if is_flat else depth + 1))
            # The flat format takes a file's imports from the last to the first.
            pending += below if is_flat else reversed(below)

    def _follow(self, path: str, name: str, found: Import, is_too_deep: bool) -> str | None:
        """Notes the reference, and returns what the agent takes it to name."""
        self._steps += 1
        limit_imports(path, self._references, self._steps)
        written, skipped = found.written, found.hidden
        bare = _TRAILING.sub("", written)
        if bare != written and not self._names_file(name, written) and self._names_file(name, bare):
            written, skipped = bare, skipped or f"`{written[len(bare) :][:20]}` is read as part of its name"
        if skipped and not self._names_file(name, written):
            return None
        reference = Reference(
            kind="import",
            path=path,
            line=found.line,
            column=found.column,
            end_column=found.column + len(written),
            written=written,
            target=repo_path(parent(name), written),
            incidental=found.incidental or (is_too_deep and not self._names_file(name, written)),
        )
        too_deep = f"imports stop after {MAX_IMPORT_DEPTH} levels" if is_too_deep else None
        if self._references.get(reference, "unseen") is not None:
            self._references[reference] = skipped or too_deep
        return None if skipped else reference.target

    def _names_file(self, importer: str, written: str) -> bool:
        target = repo_path(parent(importer), written)
        return bool(target and self._tree.resolve_file(target))

    def _imports_of(self, item: ContextItem) -> list[Import]:
        if item.path not in self._imports:
            has_bom = item.text.startswith("@") and self._tree.read(item.path).startswith(codecs.BOM_UTF8)
            self._imports[item.path] = list(islice(find_imports(item.text, has_bom), MAX_IMPORTS + 1))
            limit_imports(item.path, self._imports[item.path])
        return self._imports[item.path]

    def _item(self, kind: ItemKind, path: str, why: str) -> ContextItem:
        if (kind, path) not in self._files:
            self._files[kind, path] = whole_file_item(self._tree, kind, path, why)
        file = self._files[kind, path]
        return file if file.when == "never" or file.why == why else replace(file, why=why)


def whole_file_item(tree: Tree, kind: ItemKind, path: str, why: str) -> ContextItem:
    """Builds the item for a file that is sent whole at start, unless it is empty or UTF-16."""
    item = file_item(tree, kind, path, why)
    # By its size, since the agent also sends a file that is too large for us to read.
    tokens = -(-item.bytes // BYTES_PER_TOKEN)
    item = replace(item, tokens=tokens, start_tokens=tokens)
    if is_utf16(item.text):
        return item.never("it is UTF-16, and arrives as garbage")
    is_blank = not item.bytes or item.text.isspace()
    return replace(item, tokens=0).never("it is empty") if is_blank and kind == "instructions" else item
