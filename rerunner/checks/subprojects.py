"""Projects in a subdirectory: what an agent that starts there loads, and one at the root does not."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from rerunner.agents import AGENTS
from rerunner.agents.published import catalogue
from rerunner.checks.interface import RawFinding
from rerunner.checks.relevance import AgentContexts
from rerunner.checks.run import run_checks
from rerunner.checks.texts import text_of
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.context.change import Change
from rerunner.context.diff import diff
from rerunner.context.loader import Loader
from rerunner.context.model import Context
from rerunner.context.relevance import in_context, removed_but_named
from rerunner.repo.patterns import matches
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree, is_within, join, parents

# A folder with one of these words in its name holds files for a test, or for some other repository.
_SAMPLE_WORDS = (
    r"(?<![a-z])(?:test[a-z]*|(?:unit|integration)tests?|specs?|e2e|evals?|fixtures?|mocks?|snapshots?|golden"
    r"|examples?|samples?|demos?|templates?|tmpl|scaffold(?:s|ing)?|skel(?:etons?)?|boilerplates?|starters?"
    r"|assets|resources|tutorials?|exercises?|cookbooks?"
    r"|stubs?|presets?|blueprints?|archived?|vendor(?:ed)?|third.?party|node_modules)(?![a-z])|\{[{%]"
)
_WORD_START = r"(?<=[a-z])(?=[A-Z])"
# Beside the settings, any of these shows that people work in the folder.
_HANDBOOKS = {agent.handbook for agent in AGENTS.values()}
_BUILD_FILES = (
    *("package.json", "pyproject.toml", "go.mod"),
    *("Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "Makefile"),
)
# A product keeps the files that its users copy in a folder named after each agent.
_FOR_ONE_AGENT = rf"(?i)(?:^|/)(?:{'|'.join(name.split('-')[0] for name in AGENTS)})(?:-cli|-code)?$"


@record
class Subproject:
    """One agent's further context in a folder that has settings of its own."""

    folder: str
    rules: Loader
    pair: AgentContexts
    # False where the folder may only hold files to copy elsewhere.
    is_certain: bool
    # Other contexts of base, from which files have moved here. Their faults are not new.
    origins: tuple[Context, ...]

    def is_changed(self, sides: Sides, ignore_paths: tuple[str, ...]) -> bool:
        """Whether the change touches what it loads or runs, or takes away what it names."""
        heeded = [path for path in sides.changed if not matches(ignore_paths, path)]
        trees, contexts = (sides.base.tree, sides.head.tree), (self.pair.base, self.pair.head)
        in_use = in_context(trees, self.rules, contexts, heeded, heeded)
        return bool(in_use or removed_but_named(sides, contexts, heeded))

    def faults(self, sides: Sides) -> Iterator[RawFinding]:
        """Yields its faults, each marked as new or old."""
        for fault in run_checks(sides, self.pair.base, self.pair.head, self.origins):
            yield fault if self.is_certain else replace(fault, finding=replace(fault.finding, blocking=False))

    def changes(self, sides: Sides) -> Iterator[Change]:
        """Its rows of the diff, which add nothing to the cost of a start at the root."""
        where = mask(f"for a start in `{self.folder}`")
        for row in diff(sides, self.pair.base, self.pair.head):
            detail = ", ".join(filter(None, (row.detail, where)))
            yield replace(row, detail=detail, start_tokens=0, start_tokens_delta=0)


def subprojects(
    sides: Sides, rules: Loader, files: Sequence[str], root: AgentContexts, starts: Collection[str]
) -> Iterator[Subproject]:
    """Yields those that the change may touch, and in an audit all.

    `files` are the agent's settings that make a folder a project. `starts` are the folders of the tasks.
    """
    base, head = sides.base.tree, sides.head.tree
    old, new = (_folders(tree, files) for tree in (base, head))
    seen = {"": root}
    for folder in sorted(old | new):
        if not (sides.is_audit or _is_touched(sides, folder, files)):
            continue
        if folder not in starts and any(_is_sample(tree, folder) for tree in (base, head)):
            continue
        above = [seen[step] for step in parents(folder) if step in seen]
        after = _beyond(rules.load(head, folder), folder, [pair.head for pair in above])
        before = after
        if not sides.is_audit:
            before = _beyond(rules.load(base, folder), folder, [pair.base for pair in above])
        seen[folder] = AgentContexts(before, after)
        is_certain = folder in starts or _is_worked_in(head, folder, folder in old and not sides.is_audit)
        sources = [source for source, target in sides.renames.items() if is_within(target, folder)]
        homes = {home for source in sources for home in parents(source) if not home or home in old}
        origins = tuple(rules.load(base, home) for home in sorted(homes - {folder}))
        yield Subproject(folder, rules, seen[folder], is_certain, origins)


def _folders(tree: Tree, files: Sequence[str]) -> set[str]:
    found = ((path.removesuffix(name).rstrip("/"), name) for name in files for path in tree.named(name))
    return {folder for folder, name in found if folder and ("/" in name or not _is_plugin(tree, folder))}


def _is_worked_in(tree: Tree, folder: str, had_settings: bool) -> bool:
    if any(tree.resolve_file(join(folder, name)) for name in _BUILD_FILES):
        return True
    has_handbook = any(tree.resolve_file(join(folder, name)) for name in _HANDBOOKS)
    return (had_settings or has_handbook) and not re.search(_FOR_ONE_AGENT, folder)


def _is_plugin(tree: Tree, folder: str) -> bool:
    """A plugin needs no manifest, and its `.mcp.json` has another format than a project's."""
    has_parts = tree.is_dir(join(folder, "skills")) or tree.is_file(join(folder, "hooks/hooks.json"))
    return has_parts or "plugins" in folder.lower()


def _is_touched(sides: Sides, folder: str, files: Sequence[str]) -> bool:
    """Whether a changed path lies in the folder, or its settings link to it or name it."""
    if any(is_within(path, folder) for path in sides.changed):
        return True
    base = sides.base.tree
    own = {real for name in files if (real := base.resolve_file(join(folder, name)))}
    text = "\n".join(text_of(base, path) for path in own)
    return any(path in own or path.rpartition("/")[2] in text for path in sides.changed)


def _is_sample(tree: Tree, folder: str) -> bool:
    """Whether the folder is test data, a template, or part of a skill, a plugin or a tool's own folder."""
    if "/." in f"/{folder}" or re.search(_SAMPLE_WORDS, re.sub(_WORD_START, "-", folder).lower()):
        return True
    return any(each.path and is_within(folder, each.path) for each in catalogue(tree).published)


def _beyond(context: Context, folder: str, others: Sequence[Context]) -> Context:
    """The part of `context` that none of `others` has. The first of them is the root's."""
    known = {item.path for other in others for item in other.items}
    items = tuple(item for item in context.items if item.path not in known)
    paths = {item.path for item in items}

    def is_own(path: str) -> bool:
        return path in paths or (path not in known and is_within(path, folder))

    return replace(
        context,
        agent=others[0].agent,
        declared=others[0].declared,
        items=items,
        references=tuple(reference for reference in context.references if is_own(reference.path)),
        problems=tuple(problem for problem in context.problems if is_own(problem.path)),
        folders=tuple(set(context.folders).difference(*(other.folders for other in others))),
    )
