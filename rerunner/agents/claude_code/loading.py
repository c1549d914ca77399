"""What Claude Code loads from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerunner.agents.claude_code.configuration import configuration
from rerunner.agents.claude_code.content_problems import content_problem
from rerunner.agents.claude_code.frontmatter_problems import rule_problem, skill_problem, subagent_problem
from rerunner.agents.claude_code.instructions import Instructions
from rerunner.agents.claude_code.lookalikes import lookalikes
from rerunner.agents.claude_code.mcp import MCP_FILE
from rerunner.agents.claude_code.output_styles import output_styles
from rerunner.agents.claude_code.rule_order import mark_order_dependent
from rerunner.agents.claude_code.settings import effective_settings, pinned_model, settings_files
from rerunner.agents.claude_code.skill_problems import field_problems, lost_main_agent, misplaced_skills
from rerunner.agents.claude_code.skills import SkillCatalogue
from rerunner.agents.claude_code.subagent_problems import subagent_problems
from rerunner.agents.extensions import MARKDOWN, unread_files
from rerunner.agents.files import with_contents
from rerunner.context.load_order import unique_files
from rerunner.context.model import Context, ContextItem, Problem
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, join, parent

AGENT = "claude-code"
DIRECTORY = ".claude"
FILE_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", MCP_FILE)
_MISTAKEN_EXTENSIONS = {
    "rules": (*MARKDOWN, ".txt", ".rst", ".adoc", ".rule", ".rules"),
    "agents": MARKDOWN,
    "commands": MARKDOWN,
}
_WITH_PARENT = ("/.claude/CLAUDE.md", "/.claude/AGENTS.md")


def present(tree: Tree) -> bool:
    """Whether the tree has any file of this agent's."""
    return bool(tree.named(DIRECTORY, *FILE_NAMES))


def owns(path: str) -> bool:
    """Whether `path` is one of this agent's files."""
    names = path.split("/")
    return DIRECTORY in names or names[-1] in FILE_NAMES


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Predicts the context of an agent that starts in `cwd` and then reads each path in `touch`."""
    own = tree.named(DIRECTORY, *FILE_NAMES)
    # What lies directly in `.claude` loads with the directory that holds it, but for CLAUDE.local.md.
    directories = sorted({parent(path) for path in own if not f"/{path}".endswith(_WITH_PARENT)})
    settings = effective_settings(tree, cwd)

    instructions = Instructions(tree, cwd, settings, directories)
    catalogue = SkillCatalogue(tree, cwd, settings, directories)
    files, references, offered = list(instructions.items), list(instructions.references), catalogue.items
    styles, style_problems = output_styles(tree, cwd, settings)
    files += styles
    for item in offered:
        if item.kind != "subagent" and item.when != "never":
            for reference, attached in catalogue.attachments(item):
                references.append(reference)
                files += [attached] if attached else []
    entries, commands, config_problems = configuration(tree, cwd, settings, catalogue.headers)
    references += commands
    named = with_contents(tree, own)
    references += symlinks(
        tree, [*named, *(reference.target for reference in references if reference.target)]
    )

    loaded = [item.path for item in (*files, *offered) if item.when == "start"]
    loaded += (path for touched in touch for path in instructions.on_touch(touched))
    context = Context(
        agent=AGENT,
        items=(*unique_files(files), *offered, *entries),
        loaded=tuple(dict.fromkeys(loaded)),
        model=pinned_model(settings),
        references=tuple(dict.fromkeys(references)),
        problems=(
            *filter(None, _problems(instructions, catalogue)),
            *config_problems,
            *style_problems,
            *subagent_problems(offered, catalogue.headers),
            *field_problems(offered, catalogue.headers),
            *lost_main_agent(settings_files(tree, cwd), offered),
            *_unread_files(tree, own, [*files, *offered]),
        ),
        folders=tuple(parent(item.path) for item in offered if item.kind == "skill" and parent(item.path)),
    )
    context = mark_order_dependent(context, instructions.by_chance)
    unread = tuple(lookalikes(tree, cwd, own, context))
    misplaced = misplaced_skills(tree, unread, context.items, join(cwd, f"{DIRECTORY}/skills"))
    return replace(context, lookalikes=unread, problems=(*context.problems, *misplaced))


def _unread_files(tree: Tree, own: Sequence[str], items: Sequence[ContextItem]) -> Iterator[Problem]:
    for home in own:
        if home.endswith(DIRECTORY):
            for name, mistaken in _MISTAKEN_EXTENSIONS.items():
                yield from unread_files(tree, items, "Claude Code", f"{home}/{name}", ".md", mistaken)


def _problems(instructions: Instructions, catalogue: SkillCatalogue) -> Iterator[Problem | None]:
    for item in unique_files(instructions.items):
        file = instructions.files.read(item.path)
        yield content_problem(item, file)
        if item.kind == "rule" and item.when != "never":
            yield rule_problem(item, file.header)
    for item in {item.path: item for item in catalogue.items}.values():
        find_problem = subagent_problem if item.kind == "subagent" else skill_problem
        yield find_problem(item, catalogue.headers[item.path])
    yield from catalogue.problems
