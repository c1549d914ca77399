"""What Codex loads from a trusted project. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerunner.agents.codex import instructions
from rerunner.agents.codex.configuration import Configuration
from rerunner.agents.codex.role_problems import role_problems
from rerunner.agents.codex.schema import fatal_problems
from rerunner.agents.codex.settings import DIRECTORY, Settings
from rerunner.agents.codex.skills import SKILL_ROOTS, skills, unlisted_skills
from rerunner.agents.extensions import MARKDOWN, unread_files
from rerunner.agents.files import with_contents
from rerunner.common.values import as_text
from rerunner.context.model import Context, ContextItem, Problem
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, join, parent

AGENT = "codex"
# Each folder, the extension that Codex reads there, and the fix for another.
_FOLDERS = (
    (
        "agents",
        ".toml",
        "Write it as a `.toml` file with `name`, `description` and `developer_instructions`.",
    ),
    ("rules", ".rules", "Put prose in AGENTS.md, and `prefix_rule` calls in a `.rules` file."),
)


def present(tree: Tree) -> bool:
    """Whether the tree has any file of this agent's."""
    has_folder = any(not tree.is_file(path) for path in tree.named(DIRECTORY))
    return has_folder or bool(tree.named(*instructions.FILE_NAMES))


def owns(path: str) -> bool:
    """Whether `path` is one of this agent's files."""
    names = path.split("/")
    return DIRECTORY in names or names[-1] in instructions.FILE_NAMES or "/.agents/skills/" in f"/{path}/"


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Predicts the context in `cwd`. `touch` changes nothing: Codex loads no file after its start."""
    settings = Settings(tree, cwd)
    configuration = Configuration(tree, settings)
    offered = list(skills(tree, settings))
    items = [
        *instructions.instruction_items(tree, settings),
        *(item for item, _ in offered),
        *configuration.items,
    ]
    roles = list(role_problems(tree, settings))
    dropped = {problem.path for problem in roles}
    items = [
        item.never("Codex drops its file") if item.kind == "subagent" and item.path in dropped else item
        for item in items
    ]
    if configuration.fatal:
        why = f"Codex does not start while {configuration.fatal[0].path} is invalid"
        items = [item if item.when == "never" else item.never(why) for item in items]
    named = with_contents(tree, tree.named(*SKILL_ROOTS, *instructions.FILE_NAMES))
    return Context(
        agent=AGENT,
        items=tuple(items),
        loaded=tuple(item.path for item in items if item.kind == "instructions" and item.when == "start"),
        model=as_text(settings.values, "model") or None,
        references=(*configuration.references, *symlinks(tree, filter(owns, named))),
        problems=(
            *configuration.problems,
            *roles,
            *_unread_files(tree, settings, items),
            *_problems_elsewhere(tree, settings),
            *(problem for _, problem in offered if problem),
            *unlisted_skills(settings, [item for item, _ in offered]),
            *instructions.size_problems(tree),
        ),
        folders=tuple(parent(item.path) for item, _ in offered if parent(item.path)),
    )


def _unread_files(tree: Tree, settings: Settings, items: list[ContextItem]) -> Iterator[Problem]:
    for home in (join(directory, DIRECTORY) for directory in settings.directories):
        for folder, extension, fix in _FOLDERS:
            # Teams keep documents here on purpose, and send Codex to them.
            if not any(f"{DIRECTORY}/{folder}" in item.text for item in items if item.kind == "instructions"):
                mistaken = (*MARKDOWN, ".rule", extension)
                yield from unread_files(tree, items, "Codex", f"{home}/{folder}", extension, mistaken, fix)


def _problems_elsewhere(tree: Tree, settings: Settings) -> Iterator[Problem]:
    """Warns of invalid config in other directories, where somebody may start Codex."""
    seen = {file.path for file in settings.files.values()}
    for directory in map(parent, tree.named(DIRECTORY)):
        problems = [
            problem for problem in fatal_problems(Settings(tree, directory)) if problem.path not in seen
        ]
        seen.update(problem.path for problem in problems)
        yield from (replace(problem, certain=False) for problem in problems)
