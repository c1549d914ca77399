"""Finds the changed lines and files that name what the runs did. It reads both sides' files whole."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rerunner.agents.observation import server_key
from rerunner.checks.pipeline import ContextReview
from rerunner.common.masking import mask
from rerunner.common.text import decode_utf8
from rerunner.context.change import OFFERED_KINDS, PUBLISHED, Change
from rerunner.context.mentions import MarkdownLine, lines
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.report.behaviour.diff import Habit
from rerunner.report.behaviour.naming import forbids, spellings
from rerunner.runs.records import BehaviourMention, LineEdit, Stance, TaskResult

_CONFIGURATION_KINDS = ("setting", "hook", "mcp_server")
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_FILE_EDITS: dict[str, LineEdit] = {"added": "added", "removed": "removed", "missing": "removed"}
# A word that is on more changed lines than this is looked for on the first of them.
_MOST_LINES = 200


class _ChangedLine(NamedTuple):
    """A line that only one side's file has."""

    # The file's name on the line's own side, and on head.
    path: str
    head_path: str
    line: MarkdownLine
    edit: LineEdit
    # The heading, or the line ending in a colon, that it is listed under.
    lead: str
    is_prose: bool


def find_mentions(
    sides: Sides, context: ContextReview, changes: Sequence[Change], tasks: Sequence[TaskResult]
) -> tuple[BehaviourMention, ...]:
    """For every habit, since a shard cannot tell which will be rows once the shards are merged."""
    found: list[BehaviourMention] = []
    for agent in dict.fromkeys(task.agent for task in tasks):
        runs = (run.behaviour or {} for task in tasks if task.agent == agent for run in task.runs)
        names = {(kind, name) for each in runs for kind, names in each.items() for name in names}
        # What is published reaches only the tasks that install it.
        installs = any(task.skills for task in tasks if task.agent == agent)
        owners = (agent, PUBLISHED) if installs else (agent,)
        own = [change for change in changes if change.agent in owners and change.status != "unchanged"]
        changed = list(_changed_lines(sides, own, context.on_demand)) if names else []
        text = "\n".join(each.line.text for each in changed)
        for habit in (Habit(agent, kind, name) for kind, name in sorted(names)):
            named = [*_in_lines(habit, changed, text, sides), *_by_files(habit, own, sides, context)]
            # The first of each sort is all that a row can use.
            found += reversed({(m.edit, m.stance, m.named_as): m for m in reversed(named)}.values())
    return tuple(found)


def _changed_lines(
    sides: Sides, changes: Sequence[Change], on_demand: Iterable[str]
) -> Iterator[_ChangedLine]:
    old_names = {new: old for old, new in sides.renames.items()}
    texts = {change.path for change in changes if change.kind not in _CONFIGURATION_KINDS}
    paths = (*(change.path for change in changes), *on_demand)
    for path in dict.fromkeys(sides.renames.get(each, each) for each in paths):
        old_path = old_names.get(path, path)
        is_prose = path.endswith(_PROSE) or path in texts
        old, new = _lines_of(sides.base.tree, old_path), _lines_of(sides.head.tree, path)
        # A line that only moved, or was indented anew, says what it said.
        in_old, in_new = ({line.text.strip(" \t,") for line, _ in each} for each in (old, new))
        for line, lead in new:
            if line.text.strip(" \t,") not in in_old:
                yield _ChangedLine(path, path, line, "added", lead, is_prose)
        for line, lead in old:
            if line.text.strip(" \t,") not in in_new:
                yield _ChangedLine(old_path, path, line, "removed", lead, is_prose)


def _lines_of(tree: Tree, path: str) -> list[tuple[MarkdownLine, str]]:
    """A file's lines, each with its lead."""
    real = tree.resolve_file(path)
    found, lead = [], ""
    for line in lines(decode_utf8(tree.read(real))) if real else ():
        is_listed = line.in_fence or _LIST_ITEM.match(line.text) or line.text[0].isspace()
        found.append((line, lead if is_listed else ""))
        if not is_listed:
            lead = line.text if line.text.rstrip("*_ ").endswith(":") else line.section
    return found


def _in_lines(
    habit: Habit, changed: Sequence[_ChangedLine], text: str, sides: Sides
) -> Iterator[BehaviourMention]:
    names = [habit.name]
    if habit.kind == "read":
        names += [old for old, new in sides.renames.items() if new == habit.name]
    hits: list[tuple[_ChangedLine, BehaviourMention]] = []
    for spelling in (each for name in names for each in spellings(habit.kind, name) if each.key in text):
        word = spelling.key if spelling.loose else None
        for each in [each for each in changed if spelling.key in each.line.text][:_MOST_LINES]:
            for match in re.finditer(spelling.pattern, each.line.text):
                if not (spelling.needs_code and each.is_prose and each.line.markup(match.start()) == "prose"):
                    at = mask(f"{each.path}:{each.line.number}")
                    mention = BehaviourMention(*habit, at, each.edit, _stance(each, match), word)
                    hits.append((each, mention))
    # A file that says the same of it before and after has had the line reworded.
    said = {(line.head_path, mention.stance, mention.named_as, line.edit) for line, mention in hits}
    for line, mention in hits:
        sort = (line.head_path, mention.stance, mention.named_as)
        if not {(*sort, "added"), (*sort, "removed")} <= said:
            yield mention
        elif line.edit == "added":
            yield replace(mention, edit="changed")


def _stance(changed: _ChangedLine, match: re.Match[str]) -> Stance:
    if not changed.is_prose:
        return "names"
    return "forbids" if forbids(changed.line.text, *match.span(), changed.lead) else "asks"


def _by_files(
    habit: Habit, changes: Sequence[Change], sides: Sides, context: ContextReview
) -> Iterator[BehaviourMention]:
    """The habit's own file, if that changed: the file opened, the skill used, or the tool's server."""
    if habit.kind == "read" and habit.name in sides.changed and habit.name not in sides.renames.values():
        is_old, is_new = (side.tree.is_file(habit.name) for side in (sides.base, sides.head))
        if is_old != is_new or habit.name in context.relevant:
            edit: LineEdit = "changed" if is_old and is_new else "removed" if is_old else "added"
            yield BehaviourMention(*habit, mask(habit.name), edit, "defines")
    for change in changes:
        if _defines(change, habit):
            edit = _FILE_EDITS.get(change.status, "changed")
            yield BehaviourMention(*habit, mask(change.path), edit, "defines")


def _defines(change: Change, habit: Habit) -> bool:
    if habit.kind == "skill" and change.kind in OFFERED_KINDS:
        return change.name.lstrip("/") in (habit.name, habit.name.rpartition(":")[2])
    if habit.kind == "tool" and change.kind == "mcp_server":
        return re.sub("^mcp_+", "", server_key(habit.name)).startswith(f"{server_key(change.name)}_")
    return False
