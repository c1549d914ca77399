"""Finds frontmatter that makes Copilot CLI send a file for every task, or drop a skill or an agent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.copilot.skills import MAX_DESCRIPTION_CHARACTERS
from rerunner.agents.subagents import field_problem, plain
from rerunner.common.text import near_miss
from rerunner.context.ignored import code
from rerunner.context.model import ContextItem, Problem
from rerunner.context.skill_files import Frontmatter, read_frontmatter

_SENT_WHOLE = "so Copilot CLI sends the whole file for every task"
_SCOPE = re.compile(r"(?m)^[ \t]*applyTo[ \t]*:(.*)")
_EVERYTHING = ("", "**", "**/*", "*")
# A line of dashes with `applyTo` among the keys right below it.
_LATE_FRONTMATTER = re.compile(r"(?m)^---[ \t]*\n(?:[\w-]+:.*\n){0,10}applyTo[ \t]*:")
# What may stand above frontmatter that was meant: blank lines, comments, a heading, a pasted fence.
_PREAMBLE = re.compile(r"(?:\s|<!--[^>]*-->|#[^\n]*\n)*(?P<fence>`{3,}\w*\n)?")
_LONGEST_HEADER = 4000


def frontmatter_problems(item: ContextItem) -> Iterator[Problem]:
    """Yields the fields that Copilot CLI passes over in a path-specific file, a skill or a custom agent."""
    if item.kind == "rule":
        yield from _scope_problems(item, read_frontmatter(item.text))
    elif item.kind in ("skill", "subagent") and item.when != "never":
        yield from _ignored_keys(item, read_frontmatter(item.text))


def _scope_problems(item: ContextItem, header: Frontmatter) -> Iterator[Problem]:
    keys = [key for key in header.fields if isinstance(key, str)]
    for key in keys:
        if near_miss(key, ("excludeAgent",)) and item.when != "never":
            message = f"{code(key)} is not a field, so Copilot CLI excludes nothing by it."
            yield field_problem(item, key, message, "Did you mean `excludeAgent`?", key)
    if item.when != "start":
        return
    top = item.text[:_LONGEST_HEADER]
    scope = _SCOPE.search(top)
    # A file for every task loses nothing by being sent for every task.
    if scope and scope[1].strip(" \t\"'[]") in _EVERYTHING[1:]:
        return
    late = _LATE_FRONTMATTER.search(top)
    if header.source is None and scope and top.startswith("---"):
        yield _invalid(item, 1, f"The frontmatter is never closed, {_SENT_WHOLE}.", "End it with `---`.")
    elif header.source is None and late and _is_preamble(top[: late.start()]):
        line = top.count("\n", 0, late.start()) + 1
        message = f"The frontmatter does not start on the first line, {_SENT_WHOLE}."
        yield _invalid(item, line, message, "Remove what stands above `---`.")
    elif not isinstance(header.fields.get("applyTo"), str | list | None):
        line = top.count("\n", 0, scope.start()) + 1 if scope else 1
        message = f"`applyTo` is neither a text nor a list, {_SENT_WHOLE}."
        yield _invalid(item, line, message, 'Write its patterns in quotes: `applyTo: "src/**"`.')
    elif "applyTo" not in keys:
        for key in keys:
            is_meant = near_miss(key, ("applyTo",)) or plain(key) in ("appliesto", "globs", "glob")
            if is_meant and header.fields[key] not in (None, *_EVERYTHING):
                message = f"{code(key)} is not a field, {_SENT_WHOLE}."
                yield field_problem(item, key, message, "Did you mean `applyTo`?", key)


def _is_preamble(text: str) -> bool:
    """Whether the frontmatter below `text` is the file's own. A fence under a heading holds an example."""
    found = _PREAMBLE.fullmatch(text)
    return bool(found) and not (found and found["fence"] and "#" in text)


def drop_problem(item: ContextItem, is_own: bool) -> Problem | None:
    """Reports a skill or an agent that the loader has dropped, unless it is not meant for the CLI."""
    header = read_frontmatter(item.text)
    noun = "agent" if item.kind == "subagent" else item.kind
    is_a_note = noun == "agent" and not item.text.lstrip().startswith("---")
    if (is_a_note and not item.path.endswith(".agent.md")) or header.text("target") == "vscode":
        return None
    line, fix = _remedy(item, header)
    problem = _invalid(item, line, f"Copilot CLI drops this {noun}: {item.why}.", fix)
    if is_own:
        return problem
    # Another agent's file may be meant for that agent alone, and its team hears of it once.
    return replace(
        problem, certain_if_declared=False, only_when_new=True, cause=f"{noun} {item.why}", across_files=True
    )


def _remedy(item: ContextItem, header: Frontmatter) -> tuple[int, str]:
    """The line to look at, and the fix."""

    def line_of(key: str) -> int:
        field = re.search(rf"(?m)^{key}:", item.text)
        return item.text.count("\n", 0, field.start()) + 1 if field else 1

    if header.source is None:
        return 1, "Start it with `name` and `description` between two lines of `---`."
    if header.broken_at:
        return (
            header.broken_at,
            "Correct the line. A value with `: ` in it, or that starts with `[`, needs quotes.",
        )
    if item.kind == "skill" and len(header.text("description")) > MAX_DESCRIPTION_CHARACTERS:
        return line_of("description"), "Shorten it."
    if item.kind == "subagent" and not header.text("description"):
        return line_of("description"), "Add a `description` that says when to use the agent."
    if isinstance(header.fields.get("argument-hint"), list):
        return line_of("argument-hint"), "Put the hint in quotes."
    return 1, "Correct the frontmatter."


def _ignored_keys(item: ContextItem, header: Frontmatter) -> Iterator[Problem]:
    for key in (key for key in header.fields if isinstance(key, str)):
        restricts = plain(key) in ("allowedtools", "disallowedtools") or near_miss(key, ("tools",))
        if item.kind == "subagent" and restricts and "tools" not in header.fields:
            message = f"{code(key)} is not a field, so Copilot CLI gives this agent every tool."
            yield field_problem(item, key, message, "List what it may use: `tools: [read, search]`.", key)
        elif item.kind == "skill" and (meant := near_miss(key, ("disable-model-invocation",))):
            message = f"{code(key)} is not a field, so Copilot CLI ignores it."
            yield field_problem(item, key, message, f"Did you mean `{meant}`?", key)


def _invalid(item: ContextItem, line: int, message: str, fix: str) -> Problem:
    return Problem(
        kind="invalid",
        path=item.path,
        line=line,
        message=message,
        fix=fix,
        certain=False,
        certain_if_declared=True,
        # One for each file, so that trading one fault for another is not new.
        identity=f"copilot {item.kind} frontmatter",
    )
