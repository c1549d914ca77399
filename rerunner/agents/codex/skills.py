"""Finds the skills that Codex lists, and why it drops the others."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from rerunner.agents.codex.settings import CONFIG_FILE, DIRECTORY, Settings
from rerunner.common.values import at
from rerunner.context.files import text_or_empty
from rerunner.context.model import UNLISTED, ContextItem, Problem, estimate_tokens
from rerunner.context.skill_files import SKILL_FILE, Frontmatter, read_skill
from rerunner.context.yaml_reader import BrokenYaml, parse
from rerunner.repo.tree import Tree, join, parent

SKILL_ROOTS = (".agents", DIRECTORY)
_BUDGET_KEY = "max_context_tokens"
# 2% of a window of 272,000 tokens, of which the skills that come with Codex take a little.
_USUAL_BUDGET, _LARGEST_BUDGET, _OWN_SKILLS_TOKENS = 5440, 10_000, 50
_POLICY_FILE = "agents/openai.yaml"
# Codex tries broken YAML again with such values quoted.
_UNQUOTED_VALUE = re.compile(r"^([ \t]*[\w-]+: +)(?:[^\s'\"|>].*: .*|[\[{@`].*)$", re.MULTILINE)


def skills(tree: Tree, settings: Settings) -> Iterator[tuple[ContextItem, Problem | None]]:
    """Yields each skill, with a problem if Codex drops it for a flaw."""
    describes = settings.table("features").get("omit_skill_descriptions") is False
    seen = set()
    for holder in sorted(tree.named(*SKILL_ROOTS), key=lambda path: parent(path) not in settings.directories):
        root = f"{holder}/skills"
        for name in tree.walk(root):
            path = tree.resolve_file(name) if name.endswith(f"/{SKILL_FILE}") else None
            is_link = tree.is_symlink(join(tree.resolve(parent(name)) or "", SKILL_FILE))
            if not path or (path, is_link) in seen or "/." in name[len(root) :]:
                continue
            seen.add((path, is_link))
            item, header = read_skill(tree, path)
            if parent(holder) not in settings.directories:
                yield item.never(f"it is listed only when Codex starts in {parent(holder)}/ or below"), None
            elif is_link:
                yield item.never(f"Codex does not follow a {SKILL_FILE} that is a symlink"), None
            elif flaw := _flaw(tree, path, header):
                yield item.never(flaw[0]), _problem(path, *flaw)
            elif is_hidden(tree, parent(name)):
                yield item.never(f"its {_POLICY_FILE} turns `allow_implicit_invocation` off"), None
            elif describes:
                yield item, None
            else:
                why = "its name and path are listed at start, its body loads on use"
                tokens = estimate_tokens(f"- {item.name}: {name}")
                yield replace(item, why=why, start_tokens=tokens, hides_description=True), None


def unlisted_skills(settings: Settings, items: Sequence[ContextItem]) -> Iterator[Problem]:
    """Reports the skills that do not fit the list's budget, even by name alone."""
    given = at(settings.values, "skills", _BUDGET_KEY)
    budget = min(given, _LARGEST_BUDGET) if type(given) is int and given > 0 else _USUAL_BUDGET
    listed = sorted((item for item in items if item.when == "use"), key=lambda item: item.name)
    lines = (f"- {item.name}: (file: r1/{item.path.rpartition('skills/')[2]})\n" for item in listed)
    costs = [ceil(len(line.encode()) / 4) for line in lines]
    fix = "Remove or hide some skills"
    # With room for the checkout's path, which counts too.
    if (needed := round(_OWN_SKILLS_TOKENS + sum(costs) + 150, -2)) <= _LARGEST_BUDGET:
        fix += f", or set `{_BUDGET_KEY} = {needed}` under `[skills]` in `{CONFIG_FILE}`"
    room = budget - _OWN_SKILLS_TOKENS
    for item, cost in zip(listed, costs, strict=True):
        if cost <= room:
            room -= cost
        else:
            yield Problem(
                kind="size",
                path=item.path,
                message=f"Codex leaves this skill out: its list is past the budget of {budget:,} tokens.",
                fix=f"{fix}.",
                certain=False,
                identity="not in codex's list",
                cause="codex's list",
                across_files=True,
            )


def _flaw(tree: Tree, path: str, header: Frontmatter) -> tuple[str, str] | None:
    """Why Codex drops the skill, and the fix."""
    if tree.read(path).startswith(codecs.BOM_UTF8):
        return "it starts with a byte order mark", "Save it as UTF-8 without one."
    if header.source is None:
        return "it has no frontmatter", "Open the file with a `name` and a `description` between `---` lines."
    if header.broken_at and _yaml(_UNQUOTED_VALUE.sub(r"\1text", header.source)) is None:
        return "its frontmatter is not valid YAML", f"Correct the YAML near line {header.broken_at}."
    description = header.fields.get("description")
    if description is None or (isinstance(description, str) and not description.strip()):
        return "it has no `description`", "Add one to the frontmatter."
    return None


def _problem(path: str, cause: str, fix: str) -> Problem:
    return Problem(
        kind="invalid",
        path=path,
        line=1,
        message=f"Codex drops this skill: {cause}.",
        fix=fix,
        certain=f"/{DIRECTORY}/" in f"/{path}",
        certain_if_declared=True,
        identity=f"skill dropped: {cause}",
        topic=UNLISTED,
    )


def is_hidden(tree: Tree, folder: str) -> bool:
    """Whether the skill in `folder` asks not to be listed."""
    path = tree.resolve_file(join(folder, _POLICY_FILE))
    policy = _yaml(text_or_empty(tree, path)) if path else None
    return at(policy, "policy", "allow_implicit_invocation") is False


def _yaml(source: str) -> dict[str, object] | None:
    try:
        value = parse(source)
    except BrokenYaml:
        return None
    return value if isinstance(value, dict) else None
