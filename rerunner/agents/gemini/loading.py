"""What Gemini CLI loads from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.agents.files import file_item
from rerunner.agents.gemini.configuration import configuration
from rerunner.agents.gemini.instructions import FILE_NAME, IGNORE_FILE, Instructions
from rerunner.agents.gemini.settings import SETTINGS_FILE, read_settings
from rerunner.agents.gemini.skills import commands, skill_paths, skills, unread_commands
from rerunner.agents.gemini.subagents import subagents
from rerunner.agents.gemini.system_prompt import system_prompt
from rerunner.context.files import is_utf16
from rerunner.context.model import Context, ContextItem, Problem
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, join, parent, parents

AGENT = "gemini"
DIRECTORY = ".gemini"
# The directory alone is not enough: Gemini Code Assist keeps its review settings there.
_OWN_ENTRIES = ("settings.json", "skills", "agents", "commands", "system.md")
_WINDOW_TOKENS = 1_048_576
# The smallest size at which it was seen to send nothing.
_UNSENT_BYTES = 6_000_000


def present(tree: Tree) -> bool:
    """Whether the tree has any file of this agent's."""
    return bool(tree.named(FILE_NAME, *(f"{DIRECTORY}/{name}" for name in _OWN_ENTRIES)))


def owns(path: str) -> bool:
    """Whether `path` is one of this agent's files."""
    names = path.split("/")
    return DIRECTORY in names or names[-1] in (FILE_NAME, IGNORE_FILE) or "/.agents/skills/" in f"/{path}/"


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Predicts the context of an agent that starts in `cwd` and then reads each path in `touch`."""
    settings = read_settings(tree, cwd)
    instructions, prompt = Instructions(tree, cwd, settings), system_prompt(tree, cwd)
    files = list(({prompt.path: prompt} | instructions.items if prompt else instructions.items).values())
    listed, skill_problems = skills(tree, cwd, settings)
    entries, scripts = configuration(tree, cwd, settings)
    agents, agent_problems = subagents(tree, cwd)
    items = [*files, *listed, *agents, *commands(tree, cwd)]
    references = [*instructions.references, *scripts]
    named = [*instructions.named, join(cwd, SETTINGS_FILE), *skill_paths(tree, cwd)]
    references += symlinks(
        tree, [*named, *(reference.target for reference in references if reference.target)]
    )
    loaded = [*(item.path for item in files if item.when == "start"), *instructions.on_touch(touch)]
    if settings.file.dropped:
        why = f"Gemini CLI does not start until {settings.file.path} is mended"
        items, loaded = [item.never(why) for item in items], []
    return Context(
        agent=AGENT,
        items=(*items, *entries),
        loaded=tuple(dict.fromkeys(loaded)),
        model=settings.model,
        references=tuple(dict.fromkeys(references)),
        problems=(
            *settings.file.problems,
            *skill_problems,
            *agent_problems,
            *unread_commands(tree, cwd, items),
            *_encoding_problems(files),
            *_size_problems(files),
        ),
        folders=tuple(parent(item.path) for item in listed if parent(item.path)),
        lookalikes=tuple(_lookalikes(tree, cwd, {item.path for item in (*items, *entries)})),
    )


def _encoding_problems(files: list[ContextItem]) -> Iterator[Problem]:
    for item in files:
        if is_utf16(item.text):
            yield Problem(
                kind="invalid",
                path=item.path,
                line=1,
                message="The file is UTF-16, so Gemini CLI sends the model garbage.",
                fix="Save it as UTF-8.",
                certain=True,
                identity="utf-16",
            )


def _size_problems(files: list[ContextItem]) -> Iterator[Problem]:
    at_start = [item for item in files if item.when == "start"]
    if sum(item.tokens for item in at_start) > _WINDOW_TOKENS:
        size = sum(item.bytes for item in at_start)
        yield Problem(
            kind="size",
            path=max(at_start, key=lambda item: item.bytes).path,
            message=(
                f"The files that load at start are {size:,} bytes in all. Past the model's context window, "
                "Gemini CLI sends no request and still reports success."
            ),
            fix="Shorten them: move details to a skill, or to a document that they link to.",
            certain=size >= _UNSENT_BYTES,
            identity="past the context window",
        )


def _lookalikes(tree: Tree, cwd: str, known: set[str]) -> Iterator[ContextItem]:
    for directory in (*parents(cwd), cwd):
        if (path := tree.resolve_file(join(directory, "AGENTS.md"))) and path not in known:
            why = f"`context.fileName` in {SETTINGS_FILE} does not list it"
            yield file_item(tree, "instructions", path, why).never(why)
        if (
            directory != cwd
            and (path := tree.resolve_file(join(directory, SETTINGS_FILE)))
            and path not in known
        ):
            why = "settings are read only in the starting directory"
            yield file_item(tree, "setting", path, why).never(why)
