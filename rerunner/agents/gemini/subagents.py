"""Finds Gemini CLI's subagents. It drops one for any field or tool that it does not know."""

from __future__ import annotations

import re
from dataclasses import replace

from rerunner.agents.extensions import MARKDOWN, unread_files
from rerunner.agents.subagents import field_problem, own_tool_name, plain, quoted, respellings
from rerunner.common.text import near_miss
from rerunner.context.model import ContextItem, Problem
from rerunner.context.shapes import OBJECT, POSITIVE, STRING, STRINGS, Shape, mismatches, object_with, one_of
from rerunner.context.skill_files import Frontmatter, read_skill
from rerunner.repo.tree import Tree, join

_FIELDS = {
    **dict.fromkeys(("name", "description", "display_name", "model"), STRING),
    **dict.fromkeys(("max_turns", "timeout_mins"), POSITIVE),
    "kind": one_of("local"),
    "tools": STRINGS,
    "mcp_servers": OBJECT,
    "temperature": Shape("a number", lambda value: isinstance(value, float)),
}
TOOLS = (
    *("read_file", "read_many_files", "write_file", "replace", "run_shell_command", "list_directory", "glob"),
    *("grep_search", "search_file_content", "google_web_search", "web_fetch", "write_todos", "ask_user"),
    *("activate_skill", "get_internal_docs", "enter_plan_mode", "exit_plan_mode", "update_topic"),
    *("complete_task", "invoke_agent", "read_mcp_resource", "list_mcp_resources", "tracker_visualize"),
    *("tracker_create_task", "tracker_update_task", "tracker_get_task", "tracker_list_tasks"),
    "tracker_add_dependency",
)
_OTHER_TOOL = re.compile(r"\*|mcp_\*|discovered_tool_.*|mcp_[^_]+_(?:\*|[\w.:-]+)")


def subagents(tree: Tree, cwd: str) -> tuple[list[ContextItem], list[Problem]]:
    """Returns the subagents in `.gemini/agents`, and a problem for each that Gemini CLI drops."""
    items, problems = [], []
    folder = tree.resolve(named := join(cwd, ".gemini/agents"))
    for name in tree.children(folder) if folder else ():
        if name.endswith(".md") and not name.startswith("_") and tree.is_file(path := f"{folder}/{name}"):
            item, header = read_skill(tree, path)
            item = replace(item, kind="subagent", name=header.text("name") or name.removesuffix(".md"))
            dropped = _why_dropped(header)
            items.append(item.never(dropped[1]) if dropped else item)
            # With no fields it is a README, or a list of remote agents.
            if dropped and header.fields:
                key, cause, fix = dropped
                message = f"Gemini CLI drops the subagent `{item.name}`: {cause}."
                problem = field_problem(item, key, message, fix, "dropped by gemini")
                problems.append(replace(problem, line=header.broken_at or problem.line))
    problems += unread_files(tree, items, "Gemini CLI", named, ".md", (*MARKDOWN, ".toml"))
    return items, problems


def _why_dropped(header: Frontmatter) -> tuple[str, str, str] | None:
    """Returns the key at fault, the cause and the fix."""
    fields = header.fields
    if header.broken_at:
        return "", "its frontmatter is not a YAML mapping", "Put values that hold punctuation in quotes."
    if not re.fullmatch("[a-z0-9_-]+", header.text("name")):
        cause = "it needs a `name` of lower-case letters, digits, `-` and `_`"
        return "name", cause, "Write one such as `name: code-reviewer`."
    if any(key.startswith("agent_card") for key in fields):
        return None
    if unknown := sorted(fields.keys() - _FIELDS.keys()):
        key = unknown[0]
        meant = "tools" if plain(key) == "allowedtools" else near_miss(key, _FIELDS)
        fix = f"Rename it to `{meant}`." if meant else f"Remove {quoted(unknown)}."
        return key, f"`{key}` is not a field of a subagent", fix
    if not isinstance(fields.get("tools", []), list):
        return "tools", "its `tools` is not a list", "Write it as `tools: [read_file, grep_search]`."
    if not header.text("description"):
        return "description", "it has no `description`", "Add one that says when to use the subagent."
    for mismatch in mismatches(fields, object_with(_FIELDS)):
        return str(mismatch.place[0]), mismatch.clause, mismatch.fix
    if wrong := [
        name for name in fields.get("tools", []) if not (name in TOOLS or _OTHER_TOOL.fullmatch(name))
    ]:
        own = {name: right for name in wrong if (right := own_tool_name(name, "gemini", TOOLS))}
        fix = respellings(own) if own else "Name its own tools, and a server's as `mcp_SERVER_TOOL`."
        return "tools", f"there is no tool named {quoted(wrong)}", fix
    return None
