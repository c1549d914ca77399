"""What OpenCode loads from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.agents.opencode import catalogue, instructions, settings
from rerunner.agents.opencode.configuration import CONFIG_NAMES, DIRECTORY, read_configuration
from rerunner.agents.opencode.instructions import FILE_NAMES
from rerunner.agents.opencode.personas import Personas
from rerunner.context.load_order import once_each
from rerunner.context.model import Context, ContextItem
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, parent, parents

AGENT = "opencode"


def present(tree: Tree) -> bool:
    return bool(tree.named(DIRECTORY, *CONFIG_NAMES))


def owns(path: str) -> bool:
    names = path.split("/")
    is_skill = any(f"/{folder}/" in f"/{path}/" for folder in catalogue.SHARED_SKILLS)
    return is_skill or DIRECTORY in names or names[-1] in (*CONFIG_NAMES, *FILE_NAMES)


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    config = read_configuration(tree, cwd)
    personas = Personas(tree, config)
    listed = list(instructions.listed_files(tree, config))
    skills = list(catalogue.skills(tree, config))
    files = [
        *personas.items(),
        *instructions.named_files(tree, config.chain),
        *(item for _, item in listed if item),
        *(
            item.never("a `skill` permission denies it") if personas.denies("skill", item.name) else item
            for item, _ in skills
        ),
        *catalogue.commands(tree, config),
    ]
    items = [*once_each(files), *settings.items(tree, config)]
    faults = [*(problem for file in config.files for problem in file.problems), *personas.problems]
    if fatal := next((problem for problem in faults if problem.certain), None):
        why = f"OpenCode does not start, because {fatal.path} is invalid"
        items = [item if item.when == "never" else item.never(why) for item in items]

    loaded = [item.path for item in files if item.when == "start"]
    loaded += (path for touched in touch for path in _on_read(tree, files, touched))
    named = [
        *tree.named(DIRECTORY, *CONFIG_NAMES, *FILE_NAMES),
        *(
            path
            for folder in (*config.folders, *catalogue.skill_folders(config))
            for path in (folder, *tree.walk(folder))
        ),
    ]
    return Context(
        agent=AGENT,
        items=tuple(items),
        loaded=() if fatal else tuple(dict.fromkeys(loaded)),
        model=personas.model,
        references=(*(entry for entry, _ in listed), *settings.references(config), *symlinks(tree, named)),
        problems=(*faults, *(problem for _, problem in skills if problem)),
        folders=tuple(parent(item.path) for item, _ in skills if parent(item.path)),
    )


def _on_read(tree: Tree, files: Sequence[ContextItem], touched: str) -> Iterator[str]:
    if tree.resolve_file(touched):
        nested = {trigger.directory: item.path for item in files for trigger in item.triggers}
        yield from (nested[directory] for directory in reversed(parents(touched)) if directory in nested)
