"""A prompt of `/name`. OpenCode's own screen runs that as a command; headless, it must be told to."""

from __future__ import annotations

from rerunner.agents.opencode import catalogue
from rerunner.agents.opencode.configuration import Configuration
from rerunner.agents.uses import slash_name
from rerunner.repo.tree import Tree


def invocation(tree: Tree, config: Configuration, prompt: str) -> tuple[str | None, str]:
    """The project's command or skill that `prompt` names and its arguments, or else None and the prompt."""
    if not (name := slash_name(prompt)):
        return None, prompt
    skills = (skill for skill, _ in catalogue.skills(tree, config) if skill.when != "never")
    known = {*config.table("command"), *(item.name for item in (*catalogue.commands(tree, config), *skills))}
    return (name, prompt.lstrip().removeprefix(f"/{name}").lstrip()) if name in known else (None, prompt)
