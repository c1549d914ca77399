"""Adds to a published context what the checks need: the paths that it points at, and its problems."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from rerunner.agents.claude_code import frontmatter
from rerunner.agents.claude_code.frontmatter_problems import skill_problem
from rerunner.agents.claude_code.skill_problems import dead_fields
from rerunner.agents.claude_code.subagent_problems import plugin_subagent_problems
from rerunner.agents.hook_scripts import HookScripts, started_scripts
from rerunner.agents.published import PLUGIN_ROOT, Manifest
from rerunner.agents.published.manifest_faults import (
    CLAUDE_CODE,
    dead_components,
    dead_sources,
    marketplace_problems,
    plugin_problems,
)
from rerunner.common.values import as_dicts, as_text
from rerunner.context.commands import command_references
from rerunner.context.config_items import command_words
from rerunner.context.mentions import MAX_MENTIONS, lines
from rerunner.context.model import UNLISTED, Context, ContextItem, Problem, Reference
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, is_within, parent

# The whole word is taken, so that a path with a placeholder in it is not cut down to a shorter one.
_BUNDLED = re.compile(rf"""\$\{{?({PLUGIN_ROOT}|CLAUDE_SKILL_DIR)\}}?"?/([^\s"'`;&|(),:#]+)""")
_LITERAL = re.compile(r"[\w.@+/-]+", re.ASCII)
_IN_COMMAND = re.compile(rf"""\$\{{?{PLUGIN_ROOT}\}}?["']?/""")
_ROOT_VARIABLES = r"(?:CLAUDE_|CURSOR_)?PLUGIN_ROOT|extensionPath"
# Such as `.factory/skills/`. How that tool reads frontmatter is not known.
_FOR_ANOTHER_TOOL = re.compile(r"\.(?!claude)[\w-]+/skills/")
_SHELL_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"';&|])+""")


def with_faults(tree: Tree, context: Context, root: str, manifests: Sequence[Manifest] = ()) -> Context:
    """Completes the context of the plugin in `root`, or with no `manifests` of a lone skill."""
    references = [*context.references, *(dead for each in manifests for dead in dead_components(tree, each))]
    problems = [*plugin_problems(tree, root, manifests)]
    for_claude_code = any(each.agent == CLAUDE_CODE for each in manifests)
    for item in context.items:
        if item.kind in ("hook", "mcp_server") and item.when != "never":
            references += _commands(item, root)
            references += _hook_scripts(item, root, for_claude_code) if item.kind == "hook" else ()
        elif item.kind == "skill" or (item.kind in ("command", "subagent") and for_claude_code):
            references += _bundled_files(item, root if manifests else None)
            if manifests or not _FOR_ANOTHER_TOOL.match(item.path):
                problems += _frontmatter_problems(tree, item, for_claude_code or not manifests)
    # Copilot reads Claude Code's manifest too, and names its own subagents so.
    for_copilot = any(each.agent == "copilot" for each in manifests)
    items = [item for item in context.items if not (for_copilot and item.path.endswith(".agent.md"))]
    for manifest in manifests:
        if manifest.agent == CLAUDE_CODE:
            problems += plugin_subagent_problems(tree, items, as_text(manifest.values, "name"))
            break
    return replace(context, root=root, references=tuple(dict.fromkeys(references)), problems=tuple(problems))


def marketplace_with_faults(tree: Tree, context: Context, manifest: Manifest) -> Context:
    """Completes the context of a marketplace."""
    references, problems = dead_sources(tree, manifest), marketplace_problems(tree, manifest)
    return replace(context, root=manifest.root, references=tuple(references), problems=tuple(problems))


def hook_script_items(tree: Tree, context: Context, root: str) -> list[ContextItem]:
    """Returns an item for each script that the hooks of the plugin in `root` run, for the diff."""
    scripts = HookScripts(tree, root, _ROOT_VARIABLES)
    for item in context.items:
        if item.kind == "hook" and item.when != "never":
            for reference in _hook_scripts(item, root, for_claude_code=True):
                if script := tree.resolve_file(reference.target or ""):
                    scripts.add_script(item.name, script)
    return scripts.items


def _frontmatter_problems(tree: Tree, item: ContextItem, for_claude_code: bool) -> Iterator[Problem]:
    # A plugin's subagent, unlike a project's, is still offered without its fields, as a skill is.
    header = frontmatter.read(tree, item.path, item.text)
    yield from dead_fields(item, header.fields) if for_claude_code else ()
    if problem := skill_problem(item, header):
        yield replace(problem, certain=problem.certain and for_claude_code)
    elif item.kind == "skill" and item.text and not header.fields.get("description"):
        # Plain text far from any folder of skills may be a prompt for something else.
        is_doubtful = header.source is None and "/" in item.path and "skill" not in parent(item.path).lower()
        yield Problem(
            kind="invalid",
            path=item.path,
            line=1,
            message="The skill has no `description`, by which a model chooses it. Some agents skip it.",
            fix="Add a `description` that says what it does and when to use it.",
            certain=False,
            identity="no description",
            topic=UNLISTED,
            only_when_new=is_doubtful,
            only_if_base_wrote="description:" if is_doubtful else None,
        )


def _bundled_files(item: ContextItem, plugin: str | None) -> Iterator[Reference]:
    """Each path in a text that starts at the variable for the plugin's folder, or for the skill's."""
    if not _BUNDLED.search(item.text):
        return
    skill = parent(item.path) if item.kind == "skill" else None
    hits = ((line, hit) for line in lines(item.text) for hit in _BUNDLED.finditer(line.text))
    for line, hit in islice(hits, MAX_MENTIONS):
        start, written = plugin if hit[1] == PLUGIN_ROOT else skill, hit[2].rstrip(".]")
        if start is None or not _LITERAL.fullmatch(written) or "..." in hit[2]:
            continue
        if target := repo_path(start, written):
            yield Reference(
                kind="bundled",
                path=item.path,
                line=line.number,
                column=hit.start(2) + 1,
                end_column=hit.start(2) + 1 + len(written),
                written=written,
                target=target,
            )


def _commands(item: ContextItem, root: str) -> Iterator[Reference]:
    """The plugin's own files that a hook or a server names. A plain path is one of the user's project."""
    if PLUGIN_ROOT not in item.text:
        return
    value = json.loads(item.text)
    for entry in as_dicts(value if isinstance(value, list) else [value]):
        words = command_words(entry)
        line = " ".join(words)
        starts = [hit.end() for hit in _IN_COMMAND.finditer(line)]
        program = _program(words, item.kind == "hook" and "args" not in entry) if starts else None
        for reference in command_references(item.path, words, root, PLUGIN_ROOT):
            written, target = reference.written, reference.target or ""
            at = next((at for at in starts if line.startswith(written, at)), None)
            if at is None or not _LITERAL.fullmatch(written):
                continue
            if target == repo_path(root, written) and is_within(target, root):
                yield replace(reference, incidental=reference.incidental and f"/{written}" != program)


def _hook_scripts(item: ContextItem, root: str, for_claude_code: bool) -> Iterator[Reference]:
    """The plugin's own files that a hook starts. How other agents install a plugin's files is not known."""
    for hook in as_dicts(json.loads(item.text)):
        for reference in started_scripts(item.path, hook, root, _ROOT_VARIABLES, {}, starts_in_root=False):
            if is_within(reference.target or "", root):
                is_tested = for_claude_code and PLUGIN_ROOT in item.text
                yield reference if is_tested else replace(reference, incidental=True, certain=False)


def _program(words: Sequence[str], in_shell: bool) -> str | None:
    """What follows the variable in the name of the program, if that starts with the variable."""
    name = words[0]
    if in_shell:
        first = _SHELL_WORD.match(name)
        name = re.sub("[\"']", "", first[0]) if first else ""
    start = _IN_COMMAND.match(name)
    return name[start.end() - 1 :] if start else None
