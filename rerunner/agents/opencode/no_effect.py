"""Finds the permission rules and keys that OpenCode accepts and never acts on."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_dict
from rerunner.context.config_file import MAX_PROBLEMS, Flaw
from rerunner.context.ignored import code, ignored, misspelled_keys, tables_at
from rerunner.context.json_document import JsonPath

_PERMISSIONS = (
    *("read", "edit", "glob", "grep", "list", "bash", "task", "skill", "question", "todowrite"),
    *("webfetch", "websearch", "external_directory", "doom_loop"),
)
# Every tool that changes a file asks for `edit`.
_OTHER_NAMES = {**dict.fromkeys(("write", "patch", "apply_patch"), "edit"), "shell": "bash"}
_KEYS = {
    # The plurals are the newer layout's.
    "": (
        *("instructions", "permission", "permissions", "model", "small_model", "default_agent", "tools"),
        *("agent", "agents", "command", "commands", "plugin", "plugins", "provider", "providers"),
        *("mode", "skills", "formatter", "disabled_providers", "enabled_providers"),
    ),
    "mcp.*": ("type", "command", "environment", "enabled", "url", "headers", "timeout"),
}
_NEVER = "never applies it"


def no_effect_flaws(values: Table) -> Iterator[Flaw]:
    """Yields what a configuration file says in vain."""
    yield from misspelled_keys(values, _KEYS)
    for place, rules in (*tables_at(values, "permission"), *tables_at(values, "agent.*.permission")):
        yield from _overruled(place, rules)
        for name in islice(rules, MAX_PROBLEMS):
            yield from _dead_name(place, name, rules)
            if name in _PERMISSIONS:
                yield from _overruled((*place, name), as_dict(rules, name))
        yield from _prefix_rules((*place, "bash"), as_dict(rules, "bash"))


def _dead_name(place: JsonPath, name: str, rules: Table) -> Iterator[Flaw]:
    tool, narrowed, pattern = name.removesuffix(")").partition("(")
    meant = near_miss(tool, _PERMISSIONS) or _OTHER_NAMES.get(tool.lower())
    clause = f"No tool asks for the permission {code(name)}"
    if narrowed and (meant or tool in _PERMISSIONS):
        fix = f"Write {code(pattern.replace(':*', ' *'))} as a pattern under `{meant or tool}`."
        yield ignored((*place, name), clause, _NEVER, fix)
    elif meant and "*" not in name and rules.get(meant) != rules[name]:
        yield ignored((*place, name), clause, _NEVER, f"Write it as `{meant}`.")


def _overruled(place: JsonPath, rules: Table) -> Iterator[Flaw]:
    """The last rule that matches decides, so a `*` undoes all before it."""
    names = list(rules)
    if isinstance(rules.get("*"), str):
        earlier = [name for name in names[: names.index("*")] if rules[name] != rules["*"]]
        if earlier:
            clause = f"`*` comes after {code(earlier[0])} and the last rule that matches decides"
            yield ignored((*place, "*"), clause, "never applies the rules before it", "Put `*` first.")


def _prefix_rules(place: JsonPath, rules: Table) -> Iterator[Flaw]:
    for pattern in islice(rules, MAX_PROBLEMS):
        working = f"{pattern[:-2]} *"
        # In `npm run test:*` the colon is meant.
        if pattern.endswith(":*") and _is_plain_command(pattern[:-2]) and working not in rules:
            clause = f"{code(pattern)} ends in Claude Code's `:*`, which here needs a colon in the command"
            yield ignored((*place, pattern), clause, "does not apply it otherwise", f"Write {code(working)}.")


def _is_plain_command(command: str) -> bool:
    return command.partition(" ")[0] in ("git", "gh", "rm", "sudo", "curl", "wget", "ls", "cat", "touch")
