"""Finds frontmatter that Claude Code does not read as its author meant."""

from __future__ import annotations

import re
from dataclasses import replace

from rerunner.agents.claude_code.frontmatter import Frontmatter, is_true
from rerunner.common.text import near_miss
from rerunner.context.ignored import code
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem, Problem
from rerunner.context.skill_files import MAX_FRONTMATTER_CHARACTERS

_ALWAYS_ON = "so the rule is now always on"
_AS_A_LIST = 'Under `paths:`, write each pattern in quotes on a line of its own: `  - "src/**"`.'
_QUOTE = "Put values that hold punctuation in quotes, and indent the lines that continue a value."
_WRONG_KEYS = ("globs", "glob", "applyto", "path", "paths")
# Fields whose loss changes what the agent does. A skill's `name` is only a label.
_SKILL_KEYS = (
    *("description", "when_to_use", "paths", "disable-model-invocation", "user-invocable"),
    *("allowed-tools", "model", "context", "agent", "hooks"),
)
# Short keys such as `paths` are left out: their neighbours are often an author's own notes.
_MISSPELLED_EFFECTS = {
    "description": "the model is not told what it is for",
    "when_to_use": "the model is not told when to use it",
    "disable-model-invocation": "it does not decide whether the model may start it",
    "user-invocable": "it does not decide whether people may start it",
    "allowed-tools": "it approves none of these tools",
}
_DEFAULTS = {"disable-model-invocation": False, "user-invocable": True}
_SUBAGENT_KEYS = ("name", "description")
_MAX_HEAD_CHARACTERS = 4096
# Blank lines and comments, then dashes and lines that look like YAML.
_MEANT_HEADER = re.compile(
    r"(?P<before>(?:\s|<!--(?:(?!-->).)*-->)*)---[ \t]*\n"
    r"(?P<source>(?:(?!---)(?:[\w-]+:|[ \t#-]|(?=\n))[^\n]*\n)*)",
    re.DOTALL,
)


def rule_problem(item: ContextItem, header: Frontmatter) -> Problem | None:
    """Reports a rule whose `paths` is lost, misnamed or malformed."""
    if lost := _unread_fields(item, header, ("paths",)):
        _, line, cause, fix = lost
        return _problem(item, line, f"{cause}, {_ALWAYS_ON}.", fix or _AS_A_LIST, "always on")
    if "paths" in header.fields:
        return _paths_problem(item, header)
    for key in _keys(header.source or ""):
        if key.lower() in _WRONG_KEYS and (header.broken_at or header.fields.get(key)):
            message = f"Claude Code scopes a rule by `paths`, not `{key}`, so this one is always on."
            fix = f"Rename `{key}` to `paths`."
            return _problem(item, _line_of(item, key), message, fix, "wrong key", certain=False)
    return _unreadable(item, header, "The rule has no `paths`, so it is always on either way.")


def skill_problem(item: ContextItem, header: Frontmatter) -> Problem | None:
    """Reports a skill or command that loses frontmatter fields."""
    if lost := _unread_fields(item, header, _SKILL_KEYS):
        keys, line, cause, fix = lost
        message = f"{cause}, so the {item.kind} loses {', '.join(f'`{key}`' for key in keys)}."
        return _problem(item, line, message, fix or _QUOTE, "fields lost")
    return _unreadable(item, header, "No field that matters is lost.") or _misspelled_field(item, header)


def _misspelled_field(item: ContextItem, header: Frontmatter) -> Problem | None:
    for key in header.fields if item.kind != "subagent" else ():
        meant = near_miss(key, _MISSPELLED_EFFECTS)
        # Spelled right, its default value would do nothing either.
        is_default = meant in _DEFAULTS and is_true(header.fields[key]) == _DEFAULTS[str(meant)]
        if meant and meant not in header.fields and header.fields[key] is not None and not is_default:
            message = f"Claude Code ignores {code(key)}, so {_MISSPELLED_EFFECTS[meant]}."
            problem = _problem(item, _line_of(item, key), message, f"Write `{meant}`.", key, certain=False)
            return replace(problem, kind="no-effect")
    return None


def subagent_problem(item: ContextItem, header: Frontmatter) -> Problem | None:
    """Reports a subagent that its frontmatter keeps from being offered."""
    lost = _unread_fields(item, header, _SUBAGENT_KEYS)
    if lost and len(lost[0]) + sum(key in header.fields for key in _SUBAGENT_KEYS) == len(_SUBAGENT_KEYS):
        _, line, cause, fix = lost
        return _problem(item, line, f"{cause}, so the subagent is not offered.", fix or _QUOTE, "fields lost")
    missing = [key for key in _SUBAGENT_KEYS if not isinstance(header.fields.get(key), str)]
    if len(missing) == 1:
        message = f"It has no `{missing[0]}`, so Claude Code does not offer the subagent."
        return _problem(item, 1, message, f"Add `{missing[0]}`, as text.", "incomplete", certain=False)
    return _unreadable(item, header, "The subagent is not offered.")


def _unread_fields(
    item: ContextItem, header: Frontmatter, keys: tuple[str, ...]
) -> tuple[list[str], int, str, str] | None:
    """Returns the `keys` that were written but not read, with the line, the cause and any fix."""
    meant = _MEANT_HEADER.match(item.text[:_MAX_HEAD_CHARACTERS])
    if not meant:
        return None
    written = {*_keys(meant["source"]), *_keys(header.source or "")}
    lost = [key for key in keys if key in written and key not in header.fields]
    if not lost:
        return None
    if meant["before"]:
        cause = "Claude Code reads frontmatter only at the very top of a file"
        return lost, meant["before"].count("\n") + 1, cause, "Remove what stands before the first `---`."
    if header.source is None:
        source, _ = split_frontmatter(item.text)
        if source is None:
            return lost, 1, "The frontmatter is never closed", "Add a line of `---` after the last field."
        if len(source) > MAX_FRONTMATTER_CHARACTERS:
            return None
        return lost, 1, "Claude Code sees no frontmatter where lines end in a lone CR", "Save it with LF."
    if header.source.rpartition("\n")[2].strip():
        cause = "Claude Code ends the frontmatter at the `---` inside this line"
        return lost, header.source.count("\n") + 2, cause, "Take the three dashes out of the value."
    return (
        (lost, header.broken_at, "Claude Code cannot read this frontmatter", "") if header.broken_at else None
    )


def _paths_problem(item: ContextItem, header: Frontmatter) -> Problem | None:
    value, line = header.fields["paths"], _line_of(item, "paths")
    patterns = [pattern for trigger in item.triggers for pattern in trigger.patterns]
    if isinstance(value, str) and "paths" in header.quoted and re.search(r"^\[(?:[^\]]*|.*\])$|\s#", value):
        intact = [pattern for pattern in patterns if not re.search(r"""^[\["']|[\]"']$|\s#""", pattern)]
        effect = "some of its patterns never match" if intact else "the rule never loads"
        message = (
            f"`paths` is not valid YAML. Claude Code takes its punctuation for part of a name, so {effect}."
        )
        return _problem(item, line, message, _AS_A_LIST, "never loads")
    if isinstance(value, dict | float) and value:
        message = f"Claude Code reads `paths` as {'a map' if isinstance(value, dict) else 'a number'}"
        return _problem(item, line, f"{message}, {_ALWAYS_ON}.", _AS_A_LIST, "always on")
    if dead := [pattern for pattern in patterns if pattern.startswith("./")]:
        effect = ", so the rule never loads" if dead == patterns else ""
        message = f"In `paths`, a pattern that starts with `./` matches nothing{effect}."
        return _problem(item, line, message, "Remove the `./`.", "dot slash", certain=False)
    return None


def _unreadable(item: ContextItem, header: Frontmatter, effect: str) -> Problem | None:
    # With no key in it, it is text between two horizontal rules.
    if not header.broken_at or not _keys(header.source or ""):
        return None
    message = f"Claude Code cannot read this frontmatter. {effect}"
    return _problem(item, header.broken_at, message, _QUOTE, "unreadable", certain=False)


def _keys(source: str) -> list[str]:
    return re.findall(r"(?m)^ ?([\w-]+) ?:", source)


def _line_of(item: ContextItem, key: str) -> int:
    return item.text.count("\n", 0, item.text.find(f"\n{key}") + 1) + 1


def _problem(
    item: ContextItem, line: int, message: str, fix: str, identity: str, certain: bool = True
) -> Problem:
    return Problem(
        kind="invalid",
        path=item.path,
        line=line,
        message=message,
        fix=fix,
        certain=certain,
        identity=identity,
    )
