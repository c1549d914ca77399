"""Claude Code's instruction files, rules and their imports: which load, when, and why not."""

from __future__ import annotations

from collections import ChainMap
from dataclasses import dataclass, replace
from typing import Any

from rerunner.agents.claude_code.frontmatter import scope
from rerunner.agents.claude_code.imports import accepts_extension, find_imports, visible_text
from rerunner.context.change import Kind
from rerunner.context.files import MAX_FILE_BYTES, text_or_empty
from rerunner.context.globs import expand_braces, glob_matches
from rerunner.context.model import Item, Reference, Trigger, estimate_tokens
from rerunner.errors import RerunnerError
from rerunner.repo.tree import Tree, is_within, join, parent, parents

MAX_IMPORT_HOPS = 4
MAX_IMPORTS = 50_000
# In characters, for a model with a window of a million tokens.
TOUCH_CUT = 150_000
NESTED_AGENTS_MD_LIMIT, NESTED_AGENTS_MD_PREVIEW = 100_000, 2048
_AGENTS_MD_PLUGIN = "cc-plugin-agents-md@builtin"
_UTF16 = "it is UTF-16, which does not arrive readable"


@dataclass(frozen=True)
class _Visit:
    """One directory's turn."""

    directory: str
    at_start: bool
    # The files met so far; each is read once.
    seen: ChainMap[str, None]


class Memory:
    """`items` holds a file once for each way in which it loads or fails to."""

    def __init__(self, tree: Tree, cwd: str, settings: dict[str, Any], directories: list[str]) -> None:
        self.items: list[Item] = []
        self.references: list[Reference] = []
        self._tree, self._cwd = tree, cwd
        self._excludes = [
            pattern
            for entry in settings.get("claudeMdExcludes", ())
            if isinstance(entry, str)
            for pattern in expand_braces(entry, "claudeMdExcludes")
        ]
        seen: ChainMap[str, None] = ChainMap()
        chain = [_Visit(directory, True, seen) for directory in (*parents(cwd), cwd)]
        rivals = [file for visit in chain for file in self._claude_files(visit)]
        agents_md_off = f"{rivals[0]} loads, which switches AGENTS.md off" if rivals else None
        if settings.get("enabledPlugins", {}).get(_AGENTS_MD_PLUGIN) is False:
            agents_md_off = "`enabledPlugins` switches AGENTS.md off"
        for visit in chain:
            self._agents_files(visit, agents_md_off)
        for directory in directories:
            if directory != cwd and is_within(directory, cwd):
                visit = _Visit(directory, False, seen.new_child())
                own = [f"{file} loads in its place" for file in self._claude_files(visit)]
                self._agents_files(visit, agents_md_off or next(iter(own), None))

    def _claude_files(self, visit: _Visit) -> list[str]:
        """Loads them in the agent's order. Returns those that keep AGENTS.md from loading."""
        shared = [join(visit.directory, name) for name in ("CLAUDE.md", ".claude/CLAUDE.md")]
        local = join(visit.directory, "CLAUDE.local.md")
        for named in shared:
            self._entry(visit, "instructions", named)
        for named in self._tree.walk(join(visit.directory, ".claude/rules")):
            if named.endswith(".md"):
                self._entry(visit, "rule", named)
        for_loading = {named: self._tree.resolve_file(named) for named in (*shared, local)}
        self._entry(visit, "instructions", local)
        return [
            named
            for named, path in for_loading.items()
            if path and not self._refusal(named, path) and visible_text(text_or_empty(self._tree, path))
        ]

    def _agents_files(self, visit: _Visit, off: str | None) -> None:
        for name in ("AGENTS.md", ".claude/AGENTS.md"):
            self._entry(visit, "instructions", join(visit.directory, name), off)

    def _entry(self, visit: _Visit, kind: Kind, named: str, off: str | None = None) -> None:
        """A file that the agent looks for by name."""
        path = self._tree.resolve_file(named)
        if path is None or path in visit.seen:
            return
        item = self._item(visit, kind, named, path, scoped=kind == "rule")
        if problem := off or self._refusal(named, path):
            self.items.append(_never(item, problem))
        else:
            why = item.why if named == path else f"{item.why}, through the symlink {named}"
            self._add(visit, replace(item, why=why), hop=0, scoped=kind == "rule")

    def _add(self, visit: _Visit, item: Item, hop: int, scoped: bool) -> None:
        visit.seen[item.path] = None
        if item.text.startswith("\ufffd\ufffd") and "\0" in item.text:
            self.items.append(_never(item, _UTF16))
            return
        self.items.append(
            item if item.tokens else _never(item, "it is empty, but for comments and frontmatter")
        )
        for reference in find_imports(self._tree, item.path, item.text, parent(item.path)):
            self._import(visit, reference, hop + 1, scoped)

    def _import(self, visit: _Visit, reference: Reference, hop: int, scoped: bool) -> None:
        if len(self.references) >= MAX_IMPORTS:
            raise RerunnerError(
                f"{reference.path}: the context has over {MAX_IMPORTS:,} imports. Remove some."
            )
        named = reference.target
        path = self._tree.resolve_file(named) if named else None
        if not named or not path or path in visit.seen:
            self.references.append(reference)
            return
        problem = reference.skipped or self._import_refusal(named, path, hop)
        self.references.append(replace(reference, skipped=problem))
        place = f"{reference.path}:{reference.line}"
        item = self._item(visit, "import", named, path, scoped)
        item = replace(item, why=f"imported by {place}", imported_by=(reference.path, reference.line or 1))
        if not problem:
            self._add(visit, item, hop, scoped)
        elif not reference.skipped:
            self.items.append(_never(item, f"{place} imports it, but {problem}"))

    def _item(self, visit: _Visit, kind: Kind, named: str, path: str, scoped: bool) -> Item:
        """The file as it would load. Under a rule, each file goes by its own `paths`, imports too."""
        text = text_or_empty(self._tree, path)
        body = visible_text(text)
        patterns = scope(text, path) if scoped else ()
        item = Item(
            kind=kind,
            name=path,
            path=path,
            when="start",
            why="a rule with no `paths`" if kind == "rule" else "in the starting directory or above it",
            bytes=self._tree.size(path),
            tokens=estimate_tokens(body),
            text=text,
        )
        if visit.at_start and not patterns:
            return replace(item, start_tokens=item.tokens)
        kept = body[:TOUCH_CUT]
        if kind == "instructions" and named.endswith("AGENTS.md") and len(body) > NESTED_AGENTS_MD_LIMIT:
            kept = body[:NESTED_AGENTS_MD_PREVIEW]
        where = [f"under {visit.directory}/"] if visit.directory else []
        where += [f"that matches {', '.join(patterns)}"] if patterns else []
        return replace(
            item,
            when="touch",
            why=f"on touching a file {' '.join(where)}",
            tokens=estimate_tokens(kept),
            truncated=kept != body,
            triggers=(Trigger(visit.directory, patterns),),
            detail=", ".join(patterns) or None,
        )

    def _refusal(self, named: str, path: str) -> str | None:
        absolute = {f"{self._tree.root}/{name}" for name in (named, path)}
        if any(glob_matches(pattern, name) for pattern in self._excludes for name in absolute):
            return "`claudeMdExcludes` excludes it"
        if self._tree.size(path) > MAX_FILE_BYTES:
            return f"it is larger than {MAX_FILE_BYTES >> 20} MiB"
        return None

    def _import_refusal(self, named: str, path: str, hop: int) -> str | None:
        if hop > MAX_IMPORT_HOPS:
            return f"it is more than {MAX_IMPORT_HOPS} imports deep"
        if not is_within(path, self._cwd):
            return "it lies outside the starting directory"
        if not accepts_extension(named):
            return "files with its extension cannot be imported"
        return self._refusal(named, path)


def _never(item: Item, why: str) -> Item:
    return replace(item, when="never", why=why, start_tokens=0, truncated=False, triggers=())
