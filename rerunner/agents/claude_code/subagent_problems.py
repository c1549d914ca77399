"""Finds the fields of a subagent that Claude Code ignores, or for which it drops the subagent."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rerunner.agents.claude_code.frontmatter import Frontmatter, is_true, read
from rerunner.agents.claude_code.hooks import hook_flaws
from rerunner.agents.subagents import field_problem, own_tool_name, plain, quoted, respellings
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_text
from rerunner.context.model import ContextItem, Problem
from rerunner.repo.tree import Tree, parent

_KEYS = (
    *("tools", "disallowedTools", "skills", "model", "permissionMode", "maxTurns", "mcpServers"),
    *("hooks", "memory", "isolation", "background", "effort", "initialPrompt"),
)
# OpenCode's key, one letter from `model`.
_NOT_A_SLIP = ("mode",)
_ALLOW_LISTS = ("allowedtools", "allowtools", "toolsallowed", "enabledtools", "toollist", "tools", "tool")
_DENY_LISTS = ("disallowedtools", "deniedtools", "denytools", "disabledtools", "excludetools", "blockedtools")
_OTHER_LIMITS = ("permission", "permissions", "readonly")
_TOOLS = (
    *("Read", "Write", "Edit", "Bash", "Grep", "Glob", "WebFetch", "WebSearch", "Skill", "Agent", "Task"),
    *("NotebookEdit", "TodoWrite", "AskUserQuestion", "ToolSearch"),
)
# A name, and a rule's argument, which may hold spaces and commas.
_ENTRY = re.compile(r"([^\s,()]+)(?:\([^()]*\))?")


def why_dropped(fields: Table) -> tuple[str, str, str] | None:
    """Returns the key for which Claude Code drops a project's subagent, the cause and the fix."""
    name, hooks = as_text(fields, "name"), fields.get("hooks")
    if ":" in name or name.startswith("-"):
        cause = "its `name` holds a colon" if ":" in name else "its `name` starts with a hyphen"
        return "name", cause, "Use letters, digits and inner hyphens."
    if hooks is not None and not isinstance(hooks, dict):
        return "hooks", "its `hooks` is not a map", "Write it by event, as in settings.json."
    for flaw in hook_flaws({"hooks": hooks}) if hooks else ():
        if flaw.effect is None:
            return "hooks", flaw.mismatch.clause, flaw.mismatch.fix
    return None


def subagent_problems(items: Sequence[ContextItem], headers: Mapping[str, Frontmatter]) -> Iterator[Problem]:
    """Yields the problems of a project's subagents. `items` holds its skills and commands too."""
    skills = {
        name: item
        # A folder's name beats a label, and a skill that is offered beats one that is not.
        for by_label in (True, False)
        for item in sorted(items, key=lambda item: item.when == "use")
        if item.kind != "subagent"
        and (name := as_text(headers[item.path].fields, "name") if by_label else item.name)
    }
    for item in {item.path: item for item in items if item.kind == "subagent"}.values():
        fields = headers[item.path].fields
        if item.when != "never":
            yield from _field_problems(item, fields)
            yield from _preload_problems(item, fields, skills)
        elif fields.get("description") and (dropped := why_dropped(fields)):
            key, cause, fix = dropped
            yield field_problem(item, key, f"Claude Code drops this subagent: {cause}.", fix, "dropped")


def plugin_subagent_problems(tree: Tree, items: Sequence[ContextItem], plugin: str) -> Iterator[Problem]:
    """Yields the problems of a plugin's subagents, which may name its skills with or without its name."""
    subagents = [item for item in items if item.kind == "subagent"]
    skills: dict[str, ContextItem] = {}
    for item in items if subagents else ():
        if item.kind in ("skill", "command"):
            is_hidden = is_true(read(tree, item.path, item.text).fields.get("disable-model-invocation"))
            skill = item.never("`disable-model-invocation` leaves it to the user") if is_hidden else item
            folder = parent(item.path).rpartition("/")[2] if item.kind == "skill" else item.name
            for name in (item.name, folder):
                skills[name] = skills[f"{plugin}:{name}"] = skill
    for item in subagents:
        fields = read(tree, item.path, item.text).fields
        yield from _field_problems(item, fields)
        yield from _preload_problems(item, fields, skills)


def _field_problems(item: ContextItem, fields: Table) -> Iterator[Problem]:
    """Yields the ignored keys and the wrong tool names of a project's or a plugin's subagent."""
    for key, value in fields.items():
        if key not in _KEYS and key not in _NOT_A_SLIP and value and (ignored := _ignored(key, fields)):
            effect, fix = ignored
            message = f"Claude Code ignores `{key}` in a subagent, so {effect}."
            yield field_problem(item, key, message, fix, f"key {key}")
    if "tools" in fields and not isinstance(fields["tools"], str | list):
        message = "`tools` is not a list of names, so Claude Code starts the subagent with no tools."
        fix = "Write `tools: Read, Grep`, or remove the key to give it every tool."
        yield field_problem(item, "tools", message, fix, "tools shape")
    for key in ("tools", "disallowedTools"):
        if problem := _tool_problem(item, key, _names(fields.get(key))):
            yield problem


def _preload_problems(
    item: ContextItem, fields: Table, skills: Mapping[str, ContextItem]
) -> Iterator[Problem]:
    """Yields each entry of `skills` that the subagent starts without."""
    for name in _names(fields.get("skills")):
        skill, base_wrote = skills.get(name), None
        if skill is None and (meant := near_miss(name, skills)):
            cause, fix = "no skill here has that name", f"Write `{meant}`."
        elif skill is None:
            # It may be a personal skill or a plugin's, unless base had it.
            cause, fix, base_wrote = (
                "no skill here has that name now",
                "Give the new name, or remove it.",
                name,
            )
        elif skill.when == "never":
            cause, fix = skill.why, "Let the model invoke the skill. `user-invocable: false` does no harm."
        elif any(trigger.patterns for trigger in skill.triggers):
            cause, fix = "its `paths` holds it back until a file matches", "Remove `paths` from the skill."
        else:
            continue
        message = f"The subagent `{item.name}` starts without the skill `{name}` that it preloads: {cause}."
        problem = field_problem(item, "skills", message, fix, f"preload {name}")
        yield replace(problem, only_when_new=bool(base_wrote), only_if_base_wrote=base_wrote)


def _ignored(key: str, fields: Table) -> tuple[str, str] | None:
    """Returns the effect and the fix, for a key that stands in for one which the file lacks."""
    name, meant = plain(key), near_miss(key, _KEYS)
    if name in _ALLOW_LISTS or meant == "tools":
        gets = "every tool that is not disallowed" if "disallowedTools" in fields else "every tool"
        return None if "tools" in fields else (f"this one gets {gets}", "Rename the key to `tools`.")
    if name in _DENY_LISTS or meant == "disallowedTools":
        kept = set(_names(fields[key])) - set(_names(fields.get("disallowedTools")))
        if isinstance(fields.get("tools"), str | list) and "*" not in (given := _names(fields["tools"])):
            kept &= set(given)
        return ("this one keeps the tools that it lists", "Name them in `disallowedTools`.") if kept else None
    if name in _OTHER_LIMITS and fields.keys().isdisjoint(("tools", "disallowedTools", "permissionMode")):
        return "this one gets every tool", "List the tools that it may use: `tools: Read, Grep`."
    if meant and meant not in fields:
        return f"this one has no `{meant}`", f"Rename the key to `{meant}`."
    return None


def _tool_problem(item: ContextItem, key: str, names: list[str]) -> Problem | None:
    if "*" in names:
        return None
    meant = {name: own for name in names if (own := own_tool_name(name, "claude_code", _TOOLS))}
    # A file that serves two agents lists both names.
    meant = {name: own for name, own in meant.items() if own not in names}
    # Every built-in tool starts with a capital, so an unknown name that does may be newer than we are.
    unknown = [
        name for name in names if name in meant or (name[0].islower() and not name.startswith("mcp__"))
    ]
    if key == "tools" and names and unknown == names:
        wrong, effect = unknown, "it refuses to start this subagent"
    elif meant:
        wrong = list(meant)
        effect = f"the subagent {'goes without' if key == 'tools' else 'keeps'} {quoted(meant.values())}"
    else:
        return None
    fix = respellings(meant) if meant else "Name its own tools, such as `Read`, or remove `tools` for all."
    message = f"In `{key}`, Claude Code has no tool named {quoted(wrong)}, so {effect}."
    return field_problem(item, key, message, fix, f"names in {key}")


def _names(value: Any) -> list[str]:
    entries = value if isinstance(value, list) else [value]
    texts = dict.fromkeys(entry for entry in entries if isinstance(entry, str))
    return list(dict.fromkeys(name for text in texts for name in _ENTRY.findall(text)))
