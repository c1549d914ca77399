"""What OpenCode loads from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.agents.extensions import unread_files
from rerunner.agents.opencode import configuration, instructions, skills
from rerunner.agents.opencode.agent_definitions import AgentDefinitions
from rerunner.agents.opencode.instructions import FILE_NAMES
from rerunner.agents.opencode.settings import CONFIG_NAMES, DIRECTORY, read_settings
from rerunner.context.load_order import unique_files
from rerunner.context.model import Context, ContextItem
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, parent, parents

AGENT = "opencode"


def present(tree: Tree) -> bool:
    """Whether the tree has any file of this agent's."""
    return bool(tree.named(DIRECTORY, *CONFIG_NAMES))


def owns(path: str) -> bool:
    """Whether `path` is one of this agent's files."""
    names = path.split("/")
    is_skill = any(f"/{folder}/" in f"/{path}/" for folder in skills.SHARED_SKILLS)
    return is_skill or DIRECTORY in names or names[-1] in (*CONFIG_NAMES, *FILE_NAMES)


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Predicts the context of an agent that starts in `cwd` and then reads each path in `touch`."""
    config = read_settings(tree, cwd)
    definitions = AgentDefinitions(tree, config)
    listed = list(instructions.listed_files(tree, config))
    found_skills = list(skills.skill_items(tree, config))
    files = [
        *definitions.items(),
        *instructions.named_files(tree, config.chain),
        *(item for _, item in listed if item),
        *(
            item.never("a `skill` permission denies it") if definitions.denies("skill", item.name) else item
            for item, _ in found_skills
        ),
        *skills.command_items(tree, config),
    ]
    items = [*unique_files(files), *configuration.items(tree, config)]
    faults = [*(problem for file in config.files for problem in file.problems), *definitions.problems]
    if fatal := next((problem for problem in faults if problem.certain), None):
        why = f"OpenCode does not start, because {fatal.path} is invalid"
        items = [item if item.when == "never" else item.never(why) for item in items]

    for folder in (f"{home}/{name}" for home in config.folders for name in ("agent", "agents")):
        faults += unread_files(tree, files, "OpenCode", folder, ".md")

    loaded = [item.path for item in files if item.when == "start"]
    loaded += (path for touched in touch for path in _on_read(tree, files, touched))
    named = [
        *tree.named(DIRECTORY, *CONFIG_NAMES, *FILE_NAMES),
        *(
            path
            for folder in (*config.folders, *skills.skill_folders(config))
            for path in (folder, *tree.walk(folder))
        ),
    ]
    return Context(
        agent=AGENT,
        items=tuple(items),
        loaded=() if fatal else tuple(dict.fromkeys(loaded)),
        model=definitions.model,
        references=(
            *(entry for entry, _ in listed),
            *configuration.references(config),
            *symlinks(tree, named),
        ),
        problems=(*faults, *(problem for _, problem in found_skills if problem)),
        folders=tuple(parent(item.path) for item, _ in found_skills if parent(item.path)),
    )


def _on_read(tree: Tree, files: Sequence[ContextItem], touched: str) -> Iterator[str]:
    if tree.resolve_file(touched):
        nested = {trigger.directory: item.path for item in files for trigger in item.triggers}
        yield from (nested[directory] for directory in reversed(parents(touched)) if directory in nested)
