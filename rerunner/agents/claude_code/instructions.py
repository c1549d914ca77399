"""Works out which instruction files, rules and imports Claude Code loads, when, and why not."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field, replace
from functools import partial
from itertools import product

from rerunner.agents.claude_code.imports import accepts_extension
from rerunner.agents.claude_code.instruction_files import InstructionFile, InstructionFiles
from rerunner.agents.claude_code.model_limits import limits_for
from rerunner.agents.claude_code.rule_order import MAX_IMPORT_HOPS, order_dependent_files
from rerunner.agents.limits import limit_imports
from rerunner.common.records import record
from rerunner.common.values import Table
from rerunner.context.change import ItemKind
from rerunner.context.model import ContextItem, Reference, Trigger, estimate_tokens
from rerunner.repo.tree import Tree, is_within, join, parents

NESTED_AGENTS_MD_LIMIT, NESTED_AGENTS_MD_PREVIEW = 100_000, 2048
_SHARED, _LOCAL = ("CLAUDE.md", ".claude/CLAUDE.md"), "CLAUDE.local.md"
_CLAUDE_FILES = (*_SHARED, _LOCAL)
_AGENTS_MD_PLUGIN = "cc-plugin-agents-md@builtin"
_OUTSIDE = "it lies outside the starting directory"
_EXTENSION = "files with its extension cannot be imported"


@record
class _Visit:
    """The state of the walk while it is in one directory."""

    directory: str
    at_start: bool
    # The files met so far in this walk; each is read once. The start is one walk, and so is each touch.
    seen: set[str]
    items: list[ContextItem] = field(default_factory=list)


class Instructions:
    """Walks a tree's instruction files and rules in Claude Code's order.

    `items` holds a file once for each way in which it loads or fails to.
    """

    def __init__(self, tree: Tree, cwd: str, settings: Table, directories: list[str]) -> None:
        self.files = InstructionFiles(tree, settings)
        self.references: dict[Reference, None] = {}
        self._tree, self._cwd = tree, cwd
        self._chain = (*parents(cwd), cwd)
        self._cut = limits_for(settings.get("model")).touch_cut
        self._steps = 0
        self._left_to_order: set[str] = set()
        rival = next(filter(None, map(self._rival, self._chain)), None)
        self._agents_md_off = f"{rival} loads, which switches AGENTS.md off" if rival else None
        if settings.get("enabledPlugins", {}).get(_AGENTS_MD_PLUGIN) is False:
            self._agents_md_off = "`enabledPlugins` switches AGENTS.md off"
        self.items = [item for item in self._walk(self._chain, set(), at_start=True) if item.when != "touch"]
        self._sure = {item.path for item in self.items if item.when == "start"} - self._left_to_order
        self.items += self._scoped_rules(set())
        below = list(filter(self._is_below, directories))
        tree.read_ahead(join(directory, name) for directory in below for name in ("CLAUDE.md", "AGENTS.md"))
        for directory in below:
            self.items += self._walk((directory,), set(), at_start=False)

    @property
    def by_chance(self) -> set[str]:
        """The files whose loading depends on the order in which the file system lists rules."""
        return self._left_to_order - self._sure

    def on_touch(self, path: str) -> list[str]:
        """The files that reading `path` loads."""
        if not is_within(path, self._cwd):
            return []
        self._steps = 0
        seen: set[str] = set()
        items = self._walk(tuple(filter(self._is_below, parents(path))), seen, at_start=False)
        items += self._scoped_rules(seen)
        return [item.path for item in items if any(trigger.fires(path) for trigger in item.triggers)]

    def _is_below(self, directory: str) -> bool:
        return directory != self._cwd and is_within(directory, self._cwd)

    def _walk(self, directories: tuple[str, ...], seen: set[str], at_start: bool) -> list[ContextItem]:
        items: list[ContextItem] = []
        for directory in directories:
            visit = _Visit(directory, at_start, seen, items)
            for name in _SHARED if at_start else _CLAUDE_FILES:
                self._entry(visit, name)
            self._rules(visit)
            if at_start:
                self._entry(visit, _LOCAL)
        return items + self._agents_files(directories, at_start)

    def _agents_files(self, directories: tuple[str, ...], at_start: bool) -> list[ContextItem]:
        """Lists the AGENTS.md files and their imports, bar what a CLAUDE.md already imports."""
        items: list[ContextItem] = []
        seen: set[str] = set()
        for directory, name in product(directories, _CLAUDE_FILES) if not self._agents_md_off else ():
            self._entry(_Visit(directory, at_start, seen), name)
        for directory in directories:
            rival = None if self._agents_md_off else self._rival(directory)
            off = self._agents_md_off or (rival and f"{rival} loads in its place")
            for name in ("AGENTS.md", ".claude/AGENTS.md"):
                self._entry(_Visit(directory, at_start, seen, items), name, off)
        return items

    def _scoped_rules(self, seen: set[str]) -> Iterator[ContextItem]:
        """Yields the path-scoped rules of the starting directory and above, reread at each touch."""
        for directory in self._chain:
            visit = _Visit(directory, True, seen)
            self._rules(visit)
            yield from (item for item in visit.items if item.when == "touch")

    def _rival(self, directory: str) -> str | None:
        """The directory's first file that keeps AGENTS.md from loading."""
        for name in _CLAUDE_FILES:
            named = join(directory, name)
            path = self._tree.resolve_file(named)
            if path and not self.files.refusal(named, path) and self.files.read(path).body:
                return named
        return None

    def _entry(self, visit: _Visit, name: str, off: str | None = None) -> None:
        """Adds the instruction file called `name`, if the directory has one."""
        named = join(visit.directory, name)
        if path := self._tree.resolve_file(named):
            self._found(visit, "instructions", named, path, off)

    def _rules(self, visit: _Visit) -> None:
        if self._tree.resolve(join(visit.directory, ".claude")) is None:
            return
        rules = list(self._rule_files(visit))
        read = [path for named, path, off in rules if not (off or self.files.refusal(named, path))]
        self._left_to_order |= order_dependent_files(read, visit.seen, self._importable)
        for named, path, off in rules:
            self._found(visit, "rule", named, path, off)

    def _rule_files(self, visit: _Visit) -> Iterator[tuple[str, str, str | None]]:
        """Yields each rule's name and real path, and why the agent skips it, if it does."""
        home = join(visit.directory, ".claude")
        folder = f"{home if visit.at_start else self._tree.resolve(home)}/rules"
        for named in self._tree.walk(f"{home}/rules"):
            path = self._tree.resolve_file(named) if named.endswith(".md") else None
            if path is None:
                continue
            # Unlike other files, a linked rule is filtered by its target's name too.
            off = self.files.refusal(path, path)
            if not accepts_extension(path):
                off = f"{named} links to it, but {_EXTENSION}"
            if path != folder + named.removeprefix(f"{home}/rules") and not is_within(path, self._cwd):
                off = f"{named} links to it, but {_OUTSIDE}"
            yield named, path, off

    def _importable(self, importer: str) -> Iterator[str]:
        """Yields the files that `importer` imports, ignoring the limit on depth."""
        for reference in self.files.read(importer).imports:
            self._step(reference)
            named = None if reference.skipped else reference.target
            if (
                named
                and (path := self._tree.resolve_file(named))
                and not self._import_refusal(named, path, 0)
            ):
                yield path

    def _step(self, reference: Reference) -> None:
        self._steps += 1
        limit_imports(reference.path, self.references, self._steps)

    def _found(self, visit: _Visit, kind: ItemKind, named: str, path: str, off: str | None) -> None:
        if path in visit.seen:
            return
        item = self._item(visit, kind, named, self.files.read(path), scoped=kind == "rule")
        if problem := off or self.files.refusal(named, path):
            visit.items.append(item.never(problem))
        else:
            if named != path:
                item = replace(item, why=f"{item.why}, through the symlink {named}")
            self._add(visit, item, hop=0, scoped=kind == "rule")

    def _add(self, visit: _Visit, item: ContextItem, hop: int, scoped: bool) -> None:
        visit.seen.add(item.path)
        file = self.files.read(item.path)
        visit.items.append(item.never(file.unusable) if file.unusable else item)
        for reference in file.imports:
            self._import(visit, reference, hop + 1, scoped)

    def _import(self, visit: _Visit, reference: Reference, hop: int, scoped: bool) -> None:
        self._step(reference)
        named = reference.target
        path = self._tree.resolve_file(named) if named else None
        if not named or not path or path in visit.seen or reference.skipped:
            self.references[reference] = None
            return
        problem = self._import_refusal(named, path, hop)
        self.references[replace(reference, skipped=problem) if problem else reference] = None
        imported_by = (reference.path, reference.line or 1)
        item = self._item(visit, "import", named, self.files.read(path), scoped, imported_by)
        if problem:
            visit.items.append(item.never(f"{reference.path}:{reference.line} imports it, but {problem}"))
        else:
            self._add(visit, item, hop, scoped)

    def _import_refusal(self, named: str, path: str, hop: int) -> str | None:
        if hop > MAX_IMPORT_HOPS:
            return f"it is more than {MAX_IMPORT_HOPS} imports deep"
        if not (is_within(named, self._cwd) and is_within(path, self._cwd)):
            return _OUTSIDE
        return self.files.refusal(named, path) if accepts_extension(named) else _EXTENSION

    def _item(
        self,
        visit: _Visit,
        kind: ItemKind,
        named: str,
        file: InstructionFile,
        scoped: bool,
        imported_by: tuple[str, int] | None = None,
    ) -> ContextItem:
        """The file as it would load. Under a rule, each file goes by its own `paths`, imports too."""
        patterns = file.patterns if scoped else ()
        importer = imported_by and f"imported by {imported_by[0]}:{imported_by[1]}"
        item = partial(
            ContextItem,
            kind=kind,
            name=file.path,
            path=file.path,
            bytes=self._tree.size(file.path),
            text=file.text,
            imported_by=imported_by,
        )
        if visit.at_start and not patterns:
            why = "a rule with no `paths`" if kind == "rule" else "in the starting directory or above it"
            return item(when="start", why=importer or why, tokens=file.tokens, start_tokens=file.tokens)
        cut = self._cut
        is_agents_md = kind == "instructions" and named.endswith("AGENTS.md")
        if is_agents_md:
            cut = NESTED_AGENTS_MD_PREVIEW if len(file.body) > NESTED_AGENTS_MD_LIMIT else len(file.body)
        where = [f"under {visit.directory}/"] if visit.directory else []
        where += [f"that matches {', '.join(patterns)}"] if patterns else []
        truncated = len(file.body) > cut
        return item(
            when="touch",
            why=importer or f"on touching a file {' '.join(where)}",
            tokens=estimate_tokens(file.body[:cut]) if truncated else file.tokens,
            truncated=truncated,
            cut_at=cut if truncated else None,
            triggers=(Trigger(visit.directory, patterns, reads_only=is_agents_md),),
            detail=", ".join(patterns) or None,
        )
