"""What Copilot CLI loads from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rerunner.agents import AGENTS
from rerunner.agents.copilot.configuration import Configuration
from rerunner.agents.copilot.instructions import Instructions, project_chain
from rerunner.agents.copilot.problems import with_problems
from rerunner.agents.copilot.settings import Settings
from rerunner.agents.copilot.skills import Offers
from rerunner.context.model import Context
from rerunner.context.references import repo_path, symlinks
from rerunner.repo.tree import Tree, parent

AGENT = "copilot"
# A folder alone is no sign: `.github/hooks` often holds git's hooks, and `.github/prompts` a workflow's.
_SIGN = re.compile(
    r"(?:^|/)\.github/(?:copilot-instructions\.md|mcp\.json|copilot/settings(?:\.local)?\.json|agents/.+\.md"
    r"|instructions/.+\.md|skills/(?:.+/)?SKILL\.md|hooks/.+\.json|prompts/.+\.prompt\.md"
    r"|chatmodes/.+\.chatmode\.md)$",
    re.IGNORECASE,
)
_OWNED = re.compile(
    r"/(?i:AGENTS\.md|CLAUDE\.md|GEMINI\.md|\.github/copilot-instructions\.md)/$"
    r"|/(?:\.mcp\.json|\.github/mcp\.json|\.(?:claude|github/copilot)/settings(?:\.local)?\.json)/$"
    r"|/\.github/hooks/(?:.+\.json/)?$"
    r"|/(?:\.github/(?:instructions|skills|agents)|\.claude/(?:rules|skills|commands|agents)|\.agents/skills)/"
)


def present(tree: Tree) -> bool:
    """Whether the tree has a file that only Copilot reads."""
    places = tree.named(*AGENTS[AGENT].signs)
    return any(
        tree.is_symlink(place) or any(map(_SIGN.search, (place, *tree.under(place)))) for place in places
    )


def owns(path: str) -> bool:
    """Whether `path` is one of the files that this agent reads, its own or another's."""
    return bool(_OWNED.search(f"/{path}/"))


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Predicts the context of an agent that starts in `cwd` and then views each path in `touch`."""
    chain = project_chain(tree, cwd)
    settings, instructions = Settings(tree, chain[0]), Instructions(tree, chain)
    more_folders = (repo_path(chain[0], folder) for folder in settings.get("skillDirectories") or ())
    offers = Offers(tree, chain, [folder for folder in more_folders if folder is not None])
    configuration = Configuration(tree, chain, settings)
    references = [*instructions.references, *configuration.references]
    named = [*instructions.named, *offers.named, *configuration.named]
    references += symlinks(tree, [*named, *(each.target for each in references if each.target)])
    context = Context(
        agent=AGENT,
        items=(*instructions.items.values(), *offers.items, *configuration.items),
        loaded=tuple(dict.fromkeys(instructions.loaded(touch))),
        model=settings.get("model"),
        references=tuple(dict.fromkeys(references)),
        problems=tuple(configuration.problems),
        folders=tuple(
            parent(item.path) for item in offers.items if item.kind == "skill" and parent(item.path)
        ),
        by_chance=frozenset(instructions.by_chance),
    )
    return with_problems(tree, chain, context, offers.dropped)
