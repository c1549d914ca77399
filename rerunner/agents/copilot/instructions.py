"""Works out which instruction files Copilot CLI loads at start and on a view, and their imports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from rerunner.agents.copilot.imports import Import, find_imports
from rerunner.agents.copilot.scopes import ViewTrigger, applies, read_scope
from rerunner.agents.files import file_item
from rerunner.agents.limits import MAX_IMPORTS, limit_imports
from rerunner.context.change import ItemKind
from rerunner.context.files import is_utf16
from rerunner.context.model import BYTES_PER_TOKEN, ContextItem, Reference, estimate_tokens
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, join, parent, parents

OWN_FILE = ".github/copilot-instructions.md"
SHARED_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
# Each folder of path-specific files, with the ending of their names.
RULE_FOLDERS = {".github/instructions": ".instructions.md", ".claude/rules": ".md"}
MAX_IMPORT_DEPTH = 8
# For one instruction file, with all that its imports import.
MAX_IMPORTED_FILES = 64
_CLAUDE_FOLDER_FILE = ".claude/CLAUDE.md"
_NESTED_FILES = (OWN_FILE, "AGENTS.md", "CLAUDE.md", _CLAUDE_FOLDER_FILE, "GEMINI.md")
_LOWER_CASE = frozenset(name.lower() for name in SHARED_FILES)


class _Source(NamedTuple):
    """An instruction file with what it imports, or a path-specific file with its patterns."""

    items: list[ContextItem]
    patterns: tuple[str, ...] = ()

    @property
    def sent(self) -> list[str]:
        return [item.path for item in self.items if item.when != "never"]


def project_chain(tree: Tree, cwd: str) -> list[str]:
    """The directories from the nearest one with a `.git` down to `cwd`."""
    chain = [*parents(cwd), cwd]
    roots = [at for at, step in enumerate(chain) if step and (tree.root / step / ".git").exists()]
    return chain[max(roots, default=0) :]


def _without_repeats(sources: Iterable[_Source]) -> Iterator[_Source]:
    """At start, a copy of an instruction file costs nothing: the text is sent once."""
    firsts: dict[tuple[str, ...], str] = {}
    for source in sources:
        top = source.items[0]
        if top.kind == "instructions" and top.when == "start" and top.text:
            first = firsts.setdefault((top.text, *source.sent[1:]), top.path)
            if first != top.path:
                copy = replace(top, why=f"a copy of {first}, so the text is sent once", start_tokens=0)
                source = _Source([copy, *source.items[1:]])
        yield source


class Instructions:
    """Walks a tree's instruction files and path-specific files in Copilot CLI's order."""

    def __init__(self, tree: Tree, chain: list[str]) -> None:
        self._tree, self._chain = tree, chain
        self._imports: dict[str, list[Import]] = {}
        self._references: dict[Reference, str | None] = {}
        self._steps = 0
        self.items: dict[str, ContextItem] = {}
        # Every file by the name that the agent finds it under, links included.
        self.named: list[str] = []
        # Names that differ only in case, of which the file system's order picks one.
        self.by_chance: set[str] = set()
        self._spellings = self._other_spellings()
        self._at_start = list(_without_repeats(self._start_sources()))
        self._nested = {
            directory: [*self._files(directory, _NESTED_FILES), *self._rules(directory)]
            for directory in self._directories()
            if directory not in chain
        }
        for source in self._at_start:
            self._add(source, "" if source.patterns else None)
        for directory, sources in self._nested.items():
            for source in sources:
                self._add(source, directory)
        self._add_unread()

    @property
    def references(self) -> list[Reference]:
        """A file that is read under two names may find an import under only one. That is no fault."""
        found = [replace(reference, skipped=why) for reference, why in self._references.items()]
        working = [each for each in found if each.target and self._tree.resolve_file(each.target)]
        places, kept = {(each.path, each.line, each.column) for each in working}, set(working)
        return [each for each in found if each in kept or (each.path, each.line, each.column) not in places]

    def loaded(self, touch: Iterable[str]) -> Iterator[str]:
        """Yields the files that load at start, and then those that viewing each of `touch` loads."""
        yield from (path for source in self._at_start if not source.patterns for path in source.sent)
        # Once a view has found a folder's path-specific files, they apply to later views anywhere.
        known, unseen = list(self._at_start), dict(self._nested)
        for touched in touch:
            real = self._tree.follow(touched)[0]
            if real is None or self._tree.is_dir(real):
                continue
            known += (source for step in reversed(parents(real)) for source in unseen.pop(step, ()))
            yield from (path for source in known if applies(source.patterns, touched) for path in source.sent)

    def _start_sources(self) -> Iterator[_Source]:
        ends = dict.fromkeys((self._chain[0], self._chain[-1]))
        for names in ((OWN_FILE,), SHARED_FILES):
            yield from (source for directory in ends for source in self._files(directory, names))
        for directory in reversed(self._chain[1:-1]):
            yield from self._files(directory, _NESTED_FILES)
        for directory in ends:
            yield from self._rules(directory)

    def _add_unread(self) -> None:
        """Records the files on the way to the starting directory that it never reads."""
        for directory in self._chain:
            if directory in self._chain[1:-1]:
                why = "path-specific files between the root and the starting directory are not read"
                unread = [item for source in self._rules(directory) for item in source.items]
            else:
                why = "it is not read in the root or in the starting directory"
                path = self._tree.resolve_file(join(directory, _CLAUDE_FOLDER_FILE))
                unread = [self._item("instructions", path, why)] if path else []
            for item in unread:
                known = self.items.get(item.path)
                # That a view inside `.claude/` itself would bring it in is of no use to anyone.
                if not known or known.triggers == (ViewTrigger(join(directory, ".claude")),):
                    self.items[item.path] = item.never(why)

    def _other_spellings(self) -> dict[str, list[str]]:
        """The entries whose name is an instruction file's in another letter case, by the usual path."""
        tree = self._tree
        paths = [
            path for path in tree.entries if path[-9:].lower() in _LOWER_CASE and path[-10:-9] in ("", "/")
        ]
        for folder in tree.named(".github", ".claude"):
            if (real := tree.resolve(folder)) is not None:
                paths += (join(folder, name) for name in tree.children(real))
        usual = {name.lower(): name for name in (*SHARED_FILES, OWN_FILE.rpartition("/")[2])}
        found: dict[str, list[str]] = {}
        for path in sorted(set(paths)):
            folder, _, name = path.rpartition("/")
            if usual.get(name.lower(), name) != name:
                found.setdefault(join(folder, usual[name.lower()]), []).append(path)
        return found

    def _directories(self) -> list[str]:
        """Every directory that may hold an instruction file, or a folder of them."""
        paths = (*self._tree.named(*SHARED_FILES, ".github", ".claude"), *self._spellings)
        return sorted({parent(path) for path in paths}, key=lambda path: path.split("/"))

    def _files(self, directory: str, names: Iterable[str]) -> Iterator[_Source]:
        for name in names:
            usual = join(directory, name)
            spellings = [usual, *self._spellings.get(usual, ())]
            self.named += spellings
            paths = list(filter(None, map(self._tree.resolve_file, spellings)))
            if len(paths) > 1 and not self._tree.resolve_file(usual):
                self.by_chance.update(paths)
            if paths:
                item = self._item("instructions", paths[0], self._why(directory))
                # At start a symlink imports from its own folder, and on a view from its target's.
                folder = parent(usual if directory in self._chain else item.path)
                yield _Source([item] if name == "GEMINI.md" else list(self._with_imports(item, folder)))

    def _why(self, directory: str) -> str:
        if directory in self._chain:
            return "in the starting directory or above"
        return f"loads when a file under {directory}/ is viewed"

    def _rules(self, directory: str) -> Iterator[_Source]:
        """Hidden names are passed over, and so are links to folders."""
        for folder, ending in RULE_FOLDERS.items():
            self.named.append(join(directory, folder))
            if (real := self._tree.resolve(join(directory, folder))) is None:
                continue
            for name in sorted(self._tree.under(real), key=lambda path: path.split("/")):
                if name.lower().endswith(ending) and "/." not in f"/{name[len(real) :]}":
                    self.named.append(name)
                    if path := self._tree.resolve_file(name):
                        yield self._rule(path, directory)

    def _rule(self, path: str, directory: str) -> _Source:
        item = self._item("rule", path, self._why(directory))
        scope = read_scope(path, item.text)
        if scope.excluded:
            return _Source([item.never("`excludeAgent` names the cloud agent, which hides it here too")])
        if scope.patterns and item.when != "never":
            detail = ", ".join(scope.patterns)
            # At start the model is shown one row of a table for it.
            row = estimate_tokens(f"| {detail} | {path} | {scope.description} |")
            why = f"loads when a file that matches {detail} is viewed"
            item = replace(item, why=why, detail=detail, start_tokens=row)
        return _Source([item], scope.patterns)

    def _add(self, source: _Source, directory: str | None) -> None:
        """Records items. One that can load in several ways keeps the earliest, and all its triggers."""
        for item in source.items:
            known = self.items.get(item.path)
            if known and (known.when == "start" or item.when == "never"):
                continue
            if directory is None or item.when == "never":
                self.items[item.path] = item
            elif known and known.when == "touch":
                triggers = (*known.triggers, ViewTrigger(directory, source.patterns))
                self.items[item.path] = replace(known, triggers=tuple(dict.fromkeys(triggers)))
            else:
                self.items[item.path] = replace(
                    item,
                    when="touch",
                    start_tokens=0 if directory else item.start_tokens,
                    triggers=(ViewTrigger(directory, source.patterns),),
                )

    def _with_imports(self, top: ContextItem, top_folder: str) -> Iterator[ContextItem]:
        """Yields a file and its imports in sending order, each once."""
        seen = {top.path}

        def expand(item: ContextItem, depth: int) -> Iterator[ContextItem]:
            yield item
            folder = parent(item.path) if depth else top_folder
            for found in self._imports_of(item):
                path, skipped = self._target(folder, found.written), None
                if path and path not in seen and depth >= MAX_IMPORT_DEPTH:
                    skipped = f"imports stop after {MAX_IMPORT_DEPTH} levels"
                elif path and path not in seen and len(seen) > MAX_IMPORTED_FILES:
                    skipped = f"one instruction file imports at most {MAX_IMPORTED_FILES} files"
                self._note(item.path, folder, found, skipped)
                if not path or path in seen:
                    continue
                imported = self._item("import", path, f"imported by {item.path}")
                imported = replace(imported, imported_by=(item.path, found.line))
                if skipped:
                    yield imported.never(skipped)
                else:
                    seen.add(path)
                    yield from expand(imported, depth + 1)

        self._steps = 0
        return expand(top, 0)

    def _target(self, folder: str, written: str) -> str | None:
        """The real file that an import names. Each folder on the way to it must exist."""
        path = join(folder, written)
        if written.startswith(("/", "~/")) or written.endswith("/"):
            return None
        if ".." in written and any(self._tree.resolve(step) is None for step in parents(path)):
            return None
        return self._tree.resolve_file(path)

    def _note(self, path: str, folder: str, found: Import, skipped: str | None) -> None:
        self._steps += 1
        limit_imports(path, self._references, self._steps)
        reference = Reference(
            kind="import",
            path=path,
            line=found.line,
            column=found.column,
            end_column=found.column + len(found.written),
            written=found.written,
            target=None if found.written.startswith("~/") else repo_path(folder, found.written),
        )
        if self._references.get(reference, "unseen") is not None:
            self._references[reference] = skipped

    def _imports_of(self, item: ContextItem) -> list[Import]:
        if item.path not in self._imports:
            self._imports[item.path] = list(islice(find_imports(item.text), MAX_IMPORTS + 1))
            limit_imports(item.path, self._imports[item.path])
        return self._imports[item.path]

    def _item(self, kind: ItemKind, path: str, why: str) -> ContextItem:
        item = file_item(self._tree, kind, path, why)
        if is_utf16(item.text):
            return item.never("it is UTF-16, and arrives as garbage")
        if not item.bytes or item.text.isspace():
            return item if kind == "import" else item.never("it is empty")
        # By its size, since the agent also sends a file that is too large for us to read.
        tokens = -(-item.bytes // BYTES_PER_TOKEN)
        return replace(item, tokens=tokens, start_tokens=tokens)
