"""Finds the skills, commands and custom agents that Copilot CLI offers the model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerunner.agents.copilot.frontmatter import STRING_OR_LIST, Header, read_header
from rerunner.agents.files import file_item
from rerunner.context.change import ItemKind
from rerunner.context.model import ContextItem, estimate_tokens
from rerunner.context.shapes import BOOLEAN, OBJECT, STRING, STRINGS, Shape, table_of
from rerunner.context.skill_files import SKILL_FILE
from rerunner.repo.tree import Tree, join, parent

# Of two with one name, the earlier folder wins, and then the one nearer the starting directory.
SKILL_FOLDERS = (".github/skills", ".agents/skills", ".claude/skills")
COMMAND_FOLDER = ".claude/commands"
AGENT_FOLDERS = (".github/agents", ".claude/agents")
MAX_DESCRIPTION_CHARACTERS = 1024
_MANUAL = "disable-model-invocation"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9:._ -]{0,63}")
_COMMON_FIELDS = {"name": STRING, "description": STRING, _MANUAL: BOOLEAN}
_HINT = Shape(STRING.expected, lambda value: value is None or STRING.fits(value))
_COMMAND_FIELDS = {**_COMMON_FIELDS, "argument-hint": _HINT, "allowed-tools": STRING_OR_LIST}
_SKILL_FIELDS = {**_COMMAND_FIELDS, "user-invocable": BOOLEAN}
_SERVER = Shape(
    "an object with `command` and `args`, or with `url`",
    lambda value: isinstance(value, dict) and ("url" in value or {"command", "args"} <= value.keys()),
)
_AGENT_FIELDS = {
    **_COMMON_FIELDS,
    **dict.fromkeys(("user-invocable", "infer", "include-custom-instructions"), BOOLEAN),
    "reasoning-effort": STRING,
    "github": OBJECT,
    **dict.fromkeys(("tools", "model"), STRING_OR_LIST),
    "skills": STRINGS,
    "mcp-servers": table_of(_SERVER),
}


class Offers:
    """Collects the skills, commands and custom agents of the directories in `chain`."""

    def __init__(self, tree: Tree, chain: Sequence[str], more_folders: Sequence[str]) -> None:
        self._tree, self._nearest_first = tree, chain[::-1]
        self._items: dict[tuple[str, str, str], ContextItem] = {}
        self._winners: dict[tuple[bool, str], str] = {}
        # Those that a fault keeps out, with it as their `why`.
        self.dropped: list[ContextItem] = []
        # Every place where one is looked for, links included.
        self.named: list[str] = []
        for folder in (*self._folders(*SKILL_FOLDERS), *more_folders):
            for named in self._skill_files(folder):
                self._add_skill("skill", named, parent(named).rpartition("/")[2])
        for folder in self._folders(COMMAND_FOLDER):
            for name in self._children(folder):
                if name.lower().endswith(".md"):
                    self._add_skill("command", f"{folder}/{name}", name[:-3])
        for folder in self._folders(*AGENT_FOLDERS):
            for named in sorted(tree.walk(folder), key=lambda path: path.split("/")):
                if named.endswith(".md") and "/." not in (below := named[len(folder) :]):
                    self._add_agent(named, below[1:].removesuffix(".md").removesuffix(".agent"))

    @property
    def items(self) -> list[ContextItem]:
        return list(self._items.values())

    def _folders(self, *names: str) -> list[str]:
        folders = [join(directory, name) for name in names for directory in self._nearest_first]
        self.named += folders
        return folders

    def _children(self, folder: str) -> list[str]:
        real = self._tree.resolve(folder)
        return [] if real is None else [name for name in self._tree.children(real) if name[0] != "."]

    def _skill_files(self, top: str) -> Iterator[str]:
        """A folder with a SKILL.md is a skill, and is searched no further."""
        pending, seen = [top], set[str]()
        while pending:
            folder = pending.pop()
            self.named.append(named := join(folder, SKILL_FILE))
            if self._tree.resolve_file(named):
                yield named
            elif (real := self._tree.resolve(folder)) is not None and real not in seen:
                seen.add(real)
                pending += (join(folder, name) for name in reversed(self._children(folder)))

    def _add_skill(self, kind: ItemKind, named: str, default_name: str) -> None:
        if not (item := self._file(kind, named)):
            return
        is_command = kind == "command"
        header = read_header(item.text, _COMMAND_FIELDS if is_command else _SKILL_FIELDS, is_command)
        name = default_name if header.fault else header.fields.get("name", default_name).strip()
        fault = header.fault
        if not fault and not _NAME.fullmatch(name):
            fault = "its name is not up to 64 letters, digits, spaces and `:._-`, led by a letter or digit"
        if not fault and len(header.fields.get("description", "").strip()) > MAX_DESCRIPTION_CHARACTERS:
            fault = f"its description has over {MAX_DESCRIPTION_CHARACTERS:,} characters"
        item = replace(item, name="-".join(name.split()) or default_name)
        self._add(item, item.name.lower(), header._replace(fault=fault), header.fields.get(_MANUAL) is True)

    def _add_agent(self, named: str, identity: str) -> None:
        if not (item := self._file("subagent", named)):
            return
        header = read_header(item.text, _AGENT_FIELDS)
        fields = header.fields
        if not header.fault and "description" not in fields:
            header = header._replace(fault="its frontmatter has no `description`")
        name = fields.get("name") if not header.fault else None
        is_manual = fields.get(_MANUAL, fields.get("infer") is False) is True
        self._add(replace(item, name=name or identity.replace("/", "--")), identity, header, is_manual)

    def _file(self, kind: ItemKind, named: str) -> ContextItem | None:
        self.named.append(named)
        why = "its description is listed at start, its body loads on use"
        path = self._tree.resolve_file(named)
        return file_item(self._tree, kind, path, why, "use") if path else None

    def _add(self, item: ContextItem, identity: str, header: Header, is_manual: bool) -> None:
        key = (item.kind, item.name, item.path)
        if header.fault:
            item = item.never(header.fault)
            self.dropped.append(item)
        elif (
            winner := self._winners.setdefault((item.kind == "subagent", identity), item.path)
        ) != item.path:
            item = item.never(f"{winner} has the same name")
        elif is_manual:
            item = item.never("the model is not told of it: only a person can invoke it")
        else:
            description = header.fields.get("description") or header.body.strip().partition("\n")[0]
            listed = estimate_tokens(f"{item.name}: {description[:MAX_DESCRIPTION_CHARACTERS]}")
            item = replace(item, tokens=estimate_tokens(header.body.strip()), start_tokens=listed)
        self._items.setdefault(key, item)
