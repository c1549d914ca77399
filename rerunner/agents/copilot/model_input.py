"""Finds what Copilot gave the model, in any of its protocols: loaded files and tools on offer.

It names an import, a skill and a file loaded on touch. A file loaded at the start is matched by its text.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from rerunner.agents import uses
from rerunner.agents.copilot.instructions import RULE_FOLDERS
from rerunner.agents.interface import LaunchInputs
from rerunner.agents.observation import LoadedFile, Offer, server_key
from rerunner.agents.output import in_workspace
from rerunner.common.values import Table, as_dict, as_dicts, as_text, as_texts, at, distinct, strings
from rerunner.context.model import ContextItem
from rerunner.context.references import repo_path
from rerunner.gateway.protocols.conversation import Part
from rerunner.repo.tree import Tree, join, parents

# In the order in which it sends them, and in any letter case.
_NAMES = (".github/copilot-instructions.md", "agents.md", "claude.md", "gemini.md")
_BLOCK = "<custom_instruction>\n{}\n</custom_instruction>"
_IMPORT_MARK = re.compile(
    r'\n\n<imported_custom_instruction source="(?P<path>/[^\n]{1,4096})">\n|\n</imported_custom_instruction>'
)
# What stands for an import that is not sent again, or lies too deep.
_SKIPPED_IMPORT = re.compile(r'\n\n<imported_custom_instruction source="[^"\n]{1,4096}" skipped="[^"\n]*" />')
_ON_TOUCH = re.compile(r"<system_reminder>\nCustom instructions from (.{1,4096})\. Apply these to any code ")
_USED_SKILL = re.compile(r'<skill-context name="(.{1,1024})">\nBase directory for this skill: (/.{1,4096})')
_LISTED_SKILL = re.compile(r"<skill>\n\s*<name>(.*)</name>")
# Those past the list's budget.
_NAMED_SKILLS = re.compile(r"^Additional skills available \(invoke by name\): (.*)$", re.MULTILINE)


def loaded_in_request(body: Table, spec: LaunchInputs) -> Iterator[LoadedFile]:
    """Yields the instruction files that one request shows to have loaded."""
    system, imported = _without_imports(_system_text(body))
    blocks: set[str] = set()
    for path, sent in _start_files(spec.tree, spec.cwd):
        # Each stretch of the prompt counts for one file, but for a handbook's copy, which is not sent again.
        before, found, after = system.partition(sent)
        if found:
            system = f"{before}\n{after}"
            blocks |= {sent} if sent.startswith("<") else set()
        if found or sent in blocks:
            yield LoadedFile(path, "start")
    yield from _inside(imported, "import", spec)


def loaded_in_conversation(
    parts: Sequence[Part], spec: LaunchInputs, items: Sequence[ContextItem]
) -> Iterator[LoadedFile]:
    """Yields the files, such as skills, that the whole conversation shows to have loaded."""
    # What a tool prints is no evidence of loading. Copilot adds these as messages of the user's.
    for text in uses.texts_of(parts, "user"):
        if touched := _ON_TOUCH.findall(text):
            sent, imported = _without_imports(html.unescape(text))
            for label in map(html.unescape, touched):
                yield from (LoadedFile(path, "touch") for path in _files_called(label, sent, spec))
            yield from _inside(imported, "import", spec)
        for name, folder in _USED_SKILL.findall(text):
            # A command is sent as a skill too, with the folder that it shares with others.
            path = in_workspace(f"{folder}/SKILL.md", spec.run_paths.workspace)
            if path and spec.tree.resolve_file(path):
                yield LoadedFile(path, "use")
            elif path:
                yield from uses.by_name([html.unescape(name)], uses.of_kind(items, "command"), [text])
    yield from uses.subagents(parts, items, uses.arguments_of(parts, "agent_type", "task"))


def offered_in_request(body: Table) -> Offer | None:
    """Reads the skills, subagents and MCP tools that a request offers. None for a side request."""
    functions = (as_dict(tool, as_text(tool, "type")) or tool for tool in as_dicts(body.get("tools")))
    if not (tools := {as_text(function, "name"): function for function in functions}):
        return None
    system, task = _system_text(body), tools.get("task", {})
    skills = [
        *_LISTED_SKILL.findall(system),
        *(name for names in _NAMED_SKILLS.findall(system) for name in names.split(", ")),
    ]
    arguments = as_dict(task, "parameters") or as_dict(task, "input_schema")
    subagents = as_texts(at(arguments, "properties", "agent_type", "enum"))
    servers: dict[str, dict[str, str]] = {}
    for name in sorted(tools):
        # In SERVER-TOOL, any hyphen may be the one between them. Its own tools have none.
        for joint in re.finditer("-", name):
            described = servers.setdefault(server_key(name[: joint.start()]), {})
            described[name[joint.end() :]] = as_text(tools[name], "description")
    return Offer(distinct([*map(html.unescape, skills), *subagents]), servers)


def _files_called(label: str, sent: str, spec: LaunchInputs) -> list[str]:
    """A path-specific file of the starting directory is named from there, so its text must tell which."""
    from_root = in_workspace(label, spec.run_paths.workspace)
    known = _texts(spec.tree, filter(None, (from_root, repo_path(spec.cwd, label))))
    if not known:
        return [from_root] if from_root else []
    told = [(path, text) for path, text in known if text.strip() in sent] or known[:1]
    return [path for path, text in told if text.strip()]


def _system_text(body: Table) -> str:
    messages = as_dicts(body.get("messages") or body.get("input"))
    parts = [message.get("content") for message in messages if message.get("role") in ("system", "developer")]
    return "\n".join(strings([body.get("system"), body.get("instructions"), parts]))


def _inside(paths: Iterable[str], why: str, spec: LaunchInputs) -> Iterator[LoadedFile]:
    inside = (in_workspace(path, spec.run_paths.workspace) for path in paths)
    return (LoadedFile(path, why) for path in inside if path)


def _without_imports(text: str) -> tuple[str, list[str]]:
    """Takes the imported texts back out of the files that name them, and lists their paths."""
    text = _SKIPPED_IMPORT.sub("", text)
    kept, paths, depth, start = [], [], 0, 0
    for mark in _IMPORT_MARK.finditer(text):
        if mark["path"]:
            paths.append(html.unescape(mark["path"]))
            if not depth:
                kept.append(text[start : mark.start()])
            depth += 1
        elif depth:
            depth, start = depth - 1, mark.end()
    return "".join(kept) + text[start:], paths


@lru_cache(maxsize=16)
def _start_files(tree: Tree, cwd: str) -> list[tuple[str, str]]:
    """Each file that could be in the system prompt, and the stretch of the prompt that it would be."""
    folders = ["", *distinct([cwd, *parents(cwd)])]
    spellings: dict[str, list[str]] = {}
    for named in (*tree.entries, *(path for each in folders for path in tree.walk(join(each, ".github")))):
        spellings.setdefault(named.lower(), []).append(named)
    places = [join(each, name) for each in folders for name in _NAMES]
    places += (join(each, ".claude/claude.md") for each in parents(cwd)[1:])
    handbooks = (path for place in places for path in spellings.get(place.lower(), ()))
    rules = (
        path
        for each in folders
        for inner, ending in RULE_FOLDERS.items()
        for path in tree.walk(join(each, inner))
        if path.lower().endswith(ending)
    )
    # One rule's text can be a part of another's.
    longest_first = sorted(_texts(tree, rules), key=lambda rule: -len(rule[1]))
    return [
        *((path, _BLOCK.format(text)) for path, text in _texts(tree, handbooks) if text.strip()),
        *((path, f"\n{text}\n") for path, text in longest_first if text.strip()),
    ]


def _texts(tree: Tree, named: Iterable[str]) -> list[tuple[str, str]]:
    paths = distinct(map(tree.resolve_file, named))
    return [(path, tree.read(path).decode("utf-8-sig", errors="replace")) for path in paths]
