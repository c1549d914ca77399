"""Finds hooks that never fire, in the layout that Claude Code, Codex and Gemini CLI share.

A matcher is judged by its form and never run: a repository's regular expression could take any time.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from rerunner.common.records import record
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_dict, as_text
from rerunner.context.config_file import MAX_PROBLEMS, Flaw
from rerunner.context.ignored import code, ignored, misspelled, misspelled_keys, tables_at
from rerunner.context.json_document import JsonPath

_LONGEST_MATCHER = 2000
_ALTERNATIVE = re.compile(r"(?:\([^()]*\)|[^|])+")
_RULE = re.compile(r"(\w+)(?:\((.+)\)|:\*?([^*].*))")
_OPTIONAL = re.compile(r"(?:\\.|[^\\*])[*?]")
# How a command or a path starts or ends, and the rest of a tool's name does not.
_ARGUMENT = re.compile(r"[a-z*/~ ]|\\?\.[a-z/]|[\w-]+(?:/|\\?\.\w)")
_NAME_LIST = re.compile(r"[\w ,|-]+", re.ASCII)
_WHOLE_SERVER = re.compile(r"mcp__(?:(?!__)[\w-])+")
_NEVER = "never runs the hook for it"
_IN_THE_SCRIPT = "and test the command or path in the hook's script"


@record
class HookNames:
    """The names that one agent's hooks can use."""

    events: Collection[str]
    # Those whose matcher is compared with a tool's name.
    tool_events: Collection[str]
    tools: Collection[str]
    # Names that people bring from elsewhere, each with this agent's own.
    foreign_events: Mapping[str, str]
    foreign_tools: Mapping[str, str]
    # The keys of one hook.
    keys: Collection[str]
    # A matcher of plain words is compared whole, and not searched for as a regular expression.
    exact_words: bool = True
    has_if: bool = False


def dead_hooks(values: Table, names: HookNames) -> Iterator[Flaw]:
    """Yields the misspelled events and keys under `hooks`, and the matchers that no tool's name fits."""
    for event in islice(as_dict(values, "hooks"), MAX_PROBLEMS):
        if meant := near_miss(event, names.events) or names.foreign_events.get(event):
            clause = f"{code(event)} is not a hook event"
            yield misspelled(("hooks", event), clause, "never runs its hooks", f"Did you mean `{meant}`?")
    groups = [each for each in tables_at(values, "hooks.*.*") if each[0][1] in names.events]
    for place, group in groups:
        matcher = as_text(group, "matcher")
        if place[1] in names.tool_events and len(matcher) <= _LONGEST_MATCHER:
            yield from islice(_matcher_flaws((*place, "matcher"), matcher, names), 1)
    yield from misspelled_keys(values, {"hooks.*.*": ("matcher", "hooks"), "hooks.*.*.hooks.*": names.keys})


def _matcher_flaws(place: JsonPath, matcher: str, names: HookNames) -> Iterator[Flaw]:
    if re.search(r"\w\s*==\s*[\"']", matcher):
        # The nothing between two bars matches every name.
        effect = "runs the hook for every tool" if "||" in matcher else "never runs the hook"
        clause = f"The matcher {code(matcher)} is a condition, but it is searched for in a tool's name"
        yield ignored(place, clause, effect, f"Match the tool's name alone, {_IN_THE_SCRIPT}.")
    is_list = bool(_NAME_LIST.fullmatch(matcher))
    parts = re.split("[|,]", matcher) if is_list and names.exact_words else _ALTERNATIVE.findall(matcher)
    parts = [part.strip() for part in parts]
    for part in parts:
        rule = _RULE.fullmatch(part)
        tool = rule and (rule[1] if rule[1] in names.tools else names.foreign_tools.get(rule[1]))
        if rule and tool and tool not in parts and _is_argument(rule[2] or rule[3]):
            condition = code(f'"if": "{tool}({rule[2] or rule[3]})"')
            rest = f"and add {condition} to the hook" if names.has_if else _IN_THE_SCRIPT
            clause = f"The matcher {code(part)} is written as a permission rule, and fits no tool's name"
            yield ignored(place, clause, _NEVER, f'Write `"matcher": "{tool}"`, {rest}.')
        elif re.match(r"\*+[./]", part):
            clause = f"The matcher {code(part)} is a pattern of files, and fits no tool's name"
            yield ignored(place, clause, _NEVER, f"Match the tool's name, {_IN_THE_SCRIPT}.")
        elif is_list and (meant := _tool_meant(part, parts, names)):
            clause = f"The matcher {code(part)} fits no tool's name"
            yield ignored(place, clause, _NEVER, f"Write {code(meant)}.")


def _is_argument(content: str) -> bool:
    """Tells `Bash(git *)` from the regular expressions `Bash(.*)` and `Web(Fetch|Search)`."""
    return all(_ARGUMENT.match(_OPTIONAL.sub("", each)) for each in content.split("|"))


def _tool_meant(word: str, others: list[str], names: HookNames) -> str | None:
    """The working spelling of one plain word of a matcher, unless it works or stands beside that."""
    if not names.exact_words and any(word in tool for tool in names.tools):
        return None
    if names.exact_words and _WHOLE_SERVER.fullmatch(word):
        return f"{word}__.*"
    words = re.split("[ ,]+", word)
    if len(words) > 1 and all(each in names.tools for each in words):
        return "|".join(words)
    meant = near_miss(word, names.tools) or names.foreign_tools.get(word)
    return None if meant in others else meant
