"""Finds the skills that Claude Code never lists, and the fields of skills that it does not act on."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from rerunner.agents.claude_code.frontmatter import Frontmatter, read
from rerunner.agents.claude_code.hooks import hook_flaws
from rerunner.agents.claude_code.no_effect import dead_rules
from rerunner.agents.subagents import field_problem
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_text, as_texts
from rerunner.context.config_file import ConfigFile, Flaw
from rerunner.context.files import text_or_empty
from rerunner.context.ignored import code
from rerunner.context.model import ContextItem, Problem
from rerunner.repo.tree import Tree, parent

_BUILT_IN_SUBAGENTS = (
    "general-purpose",
    "Explore",
    "Plan",
    "statusline-setup",
    "claude-code-guide",
    "claude",
)
_RULE = r"[^\s,()]+(?:\([^()]*\))?"
_PATH_RULES = ("Write(", "MultiEdit(", "NotebookEdit(")


def field_problems(items: Sequence[ContextItem], headers: Mapping[str, Frontmatter]) -> Iterator[Problem]:
    """Yields the fields of a project's skills, commands and subagents that do nothing."""
    subagents = _subagents(items)
    for item in {item.path: item for item in items}.values():
        fields = headers[item.path].fields
        yield from dead_fields(item, fields)
        if item.kind != "subagent":
            yield from _lost_agent(item, fields, subagents)


def dead_fields(item: ContextItem, fields: Table) -> Iterator[Problem]:
    """Yields the hooks that never fire, and the entries of `allowed-tools` that approve nothing."""
    if isinstance(fields.get("hooks"), dict):
        flaws = hook_flaws({"hooks": fields["hooks"]})
        yield from (_worded(item, "hooks", flaw) for flaw in flaws if flaw.kind == "no-effect")
    if item.kind != "subagent":
        yield from _dead_tools(item, fields)


def lost_main_agent(files: Sequence[ConfigFile], items: Sequence[ContextItem]) -> Iterator[Problem]:
    """Reports an `agent` setting that names no subagent."""
    for file in [file for file in files if "agent" in file.values][-1:]:
        name = as_text(file.values, "agent")
        if name and ":" not in name and name not in (subagents := _subagents(items)):
            yield Problem(
                kind="no-effect",
                path=file.path,
                line=file.text.count("\n", 0, max(file.text.find('"agent"'), 0)) + 1,
                message=(
                    f"`agent` selects {code(name)}, but no subagent in the repository has that name. "
                    "For anyone without one of their own, Claude Code starts as usual, with every tool."
                ),
                fix=_agent_fix(name, subagents),
                certain=False,
                identity=f"agent {name}",
            )


def misplaced_skills(
    tree: Tree, unread: Sequence[ContextItem], used: Sequence[ContextItem], folder: str
) -> Iterator[Problem]:
    """Reports each of the `unread` files in `folder` that is written as a skill."""
    paths = [item.path for item in unread if item.kind == "skill"]
    # A plugin's manifest can name any folder.
    for path in paths if paths and not tree.named(".claude-plugin") else ():
        inner = path.removeprefix(f"{folder}/")
        if inner == path or inner.startswith(("_", ".")) or inner.lower() == "readme.md":
            continue
        # What the context names is there to be opened on demand.
        group = inner.partition("/")[0]
        if any(f"skills/{group}" in item.text for item in used if item.when != "never"):
            continue
        if as_text(read(tree, path, text_or_empty(tree, path)).fields, "description"):
            name = parent(inner).rpartition("/")[2] or inner.removesuffix(".md")
            if not tree.resolve_file(f"{folder}/{name}/SKILL.md"):
                yield Problem(
                    kind="no-effect",
                    path=path,
                    message=f"Claude Code lists only `{folder}/NAME/SKILL.md`, so never this skill.",
                    fix=f"Move it to `{folder}/{name}/SKILL.md`.",
                    certain=False,
                    identity="misplaced skill",
                    cause="misplaced skill",
                    across_files=True,
                )


def _subagents(items: Sequence[ContextItem]) -> list[str]:
    own = (item.name for item in items if item.kind == "subagent" and item.when != "never")
    return [*_BUILT_IN_SUBAGENTS, *own]


def _worded(item: ContextItem, key: str, flaw: Flaw) -> Problem:
    clause = flaw.mismatch.clause
    problem = field_problem(item, key, f"{clause}, so Claude Code {flaw.effect}.", flaw.mismatch.fix, clause)
    return replace(problem, cause=f"dead {key} {flaw.effect}")


def _dead_tools(item: ContextItem, fields: Table) -> Iterator[Problem]:
    rules = [rule for text in as_texts(fields.get("allowed-tools")) for rule in re.findall(_RULE, text)]
    if any(rule.startswith(_PATH_RULES) for rule in rules):
        for flaw in dead_rules({"permissions": {"allow": rules}}):
            if rules[int(flaw.mismatch.place[-1])].startswith(_PATH_RULES):
                yield _worded(item, "allowed-tools", flaw)


def _lost_agent(item: ContextItem, fields: Table, subagents: Collection[str]) -> Iterator[Problem]:
    """Yields an `agent` that the skill does not run as."""
    name = as_text(fields, "agent")
    if item.kind == "skill" and name in subagents and "context" not in fields and name != "general-purpose":
        message = (
            f"Claude Code heeds `agent` only with `context: fork`, so this does not run as {code(name)}."
        )
        problem = field_problem(item, "agent", message, "Add `context: fork`, or remove `agent`.", "no fork")
        yield replace(problem, cause="no fork", across_files=True)
    elif name and fields.get("context") == "fork" and name not in subagents:
        message = f"No subagent here is called {code(name)}, so this runs as a general one, with every tool."
        problem = field_problem(item, "agent", message, _agent_fix(name, subagents), f"agent {name}")
        # It may be a personal one or a plugin's, unless base had it.
        is_slip = near_miss(name, subagents)
        yield problem if is_slip else replace(problem, only_when_new=True, only_if_base_wrote=name)


def _agent_fix(name: str, subagents: Collection[str]) -> str:
    meant = near_miss(name, subagents)
    return (
        f"Write `{meant}`." if meant else "Give the `name` of a file in `.claude/agents/`, or remove `agent`."
    )
