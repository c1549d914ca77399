"""Adds Copilot CLI's silent failures to its context, and decides which of them may block.

The editor, the cloud agent and code review read the same files by rules of their own. So what we saw only
in the CLI blocks only for a team that has declared it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerunner.agents.copilot.documented import documented_files, documented_problems, with_audience
from rerunner.agents.copilot.frontmatter_problems import drop_problem, frontmatter_problems
from rerunner.agents.copilot.pattern_problems import pattern_problem
from rerunner.context.files import is_utf16, text_or_empty
from rerunner.context.model import Context, ContextItem, Problem, Reference
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, join, parent

_NOTES = ("readme", "license", "changelog", "index", "agents", "claude", "template")


def with_problems(
    tree: Tree, chain: Sequence[str], context: Context, dropped: Sequence[ContextItem]
) -> Context:
    """Returns `context` with its faults, and with what only the documentation tells.

    `chain` leads from the root to the starting directory. `dropped` are the skills and agents with a fault.
    """
    # One further down is most often a template for other repositories.
    own = tuple(join(folder, ".github/") for folder in chain)
    found = [*map(_blocking_if_declared, context.problems)]
    found += filter(None, (drop_problem(item, item.path.startswith(own)) for item in dropped))
    references = [_as_sure_as_it_is(tree, reference) for reference in context.references]
    for item in (item for item in context.items if item.path.startswith(own)):
        found += (*frontmatter_problems(item), *documented_problems(item))
        if item.kind == "rule" and item.when == "touch":
            found += filter(None, [pattern_problem(tree, item)])
    found += filter(None, map(_unreadable, context.items))
    found += (*_hidden_servers(tree, chain), *_misnamed_files(tree, context))
    known = {item.path for item in context.items}
    documented = {item.path: item for item in documented_files(tree) if item.path not in known}
    return replace(
        context,
        items=(*map(with_audience, context.items), *documented.values()),
        problems=tuple(dict.fromkeys(found)),
        references=tuple(references),
        documented=frozenset(documented),
    )


def _blocking_if_declared(problem: Problem) -> Problem:
    """The settings in `.github/copilot/` are the CLI's own, so they declare it by being there."""
    if not problem.certain or "/.github/copilot/" in f"/{problem.path}":
        return problem
    return replace(problem, certain=False, certain_if_declared=True)


def _as_sure_as_it_is(tree: Tree, reference: Reference) -> Reference:
    """Only the CLI imports. To the other readers an `@path` is a pointer, which may start from the root."""
    if reference.kind != "import" or not reference.certain or _is_dead_for_all(tree, reference):
        return reference
    return replace(reference, certain=False, certain_if_declared=True)


def _is_dead_for_all(tree: Tree, reference: Reference) -> bool:
    """Whether an import has a line to itself outside a comment, and names no file from any folder."""
    places = (reference.target, repo_path("", reference.written))
    if reference.target is None or any(place and tree.resolve(place) for place in places):
        return False
    above, alone, _ = f"\n{text_or_empty(tree, reference.path)}\n".partition(f"\n@{reference.written}\n")
    return bool(alone) and above.rfind("<!--") <= above.rfind("-->")


def _unreadable(item: ContextItem) -> Problem | None:
    if item.kind not in ("instructions", "rule") or not is_utf16(item.text):
        return None
    message = "It is UTF-16. Copilot CLI reads it as UTF-8, so the model gets nothing readable."
    fix = "Save it as UTF-8."
    return Problem(kind="invalid", path=item.path, message=message, fix=fix, certain=False, identity="utf-16")


def _hidden_servers(tree: Tree, chain: Sequence[str]) -> Iterator[Problem]:
    for folder in chain:
        hidden, shown = (tree.resolve_file(join(folder, name)) for name in (".github/mcp.json", ".mcp.json"))
        if hidden and shown and text_or_empty(tree, hidden).split() != text_or_empty(tree, shown).split():
            yield Problem(
                kind="no-effect",
                path=hidden,
                message=f"Copilot CLI reads `{shown}` instead, so it starts no server of this file.",
                fix=f"Move these servers into `{shown}`.",
                certain=False,
                identity="hidden by .mcp.json",
            )


def _misnamed_files(tree: Tree, context: Context) -> Iterator[Problem]:
    """Reports files in the right folder under a name that Copilot passes by."""
    used = [item for item in context.items if item.when != "never"]
    loaded = {item.path for item in used}
    for path, rule, meant in _wrong_names(tree):
        name = path.rpartition("/")[2]
        is_note = name.startswith(("_", ".")) or name.partition(".")[0].lower() in _NOTES
        if is_note or path in loaded or not tree.is_file(path) or tree.resolve_file(meant):
            continue
        # A file that the context names is there to be opened on demand.
        if not any(name in item.text for item in used):
            yield Problem(
                kind="no-effect",
                path=path,
                message=f"Copilot CLI reads {rule}, so it never loads this file.",
                fix=f"Rename it to `{meant}`.",
                certain=False,
                identity=f"misnamed {name}",
                cause=rule,
                across_files=True,
            )


def _wrong_names(tree: Tree) -> Iterator[tuple[str, str, str]]:
    """Each such file, the rule that it breaks, and the name that works."""
    for path in tree.under(".github/instructions"):
        if path.lower().endswith((".md", ".mdc")) and not path.lower().endswith(".instructions.md"):
            stem = path.rpartition(".")[0].removesuffix("s" if ".instructions." in path else "")
            meant = f"{stem.removesuffix('.instruction').removesuffix('-instructions')}.instructions.md"
            yield path, "only `*.instructions.md` files in `.github/instructions/`", meant
    for name in tree.children(".github"):
        if name.endswith(".instructions.md"):
            rule = "`*.instructions.md` files only in `.github/instructions/`"
            yield f".github/{name}", rule, f".github/instructions/{name}"
    for path in tree.under(".github/skills"):
        rule = "a skill only from `NAME/SKILL.md`"
        if path.lower().endswith("/skill.md") and not path.endswith("/SKILL.md"):
            yield path, rule, f"{parent(path)}/SKILL.md"
        elif path.count("/") == 2 and path.endswith(".md") and text_or_empty(tree, path).startswith("---"):
            yield path, rule, f"{path.removesuffix('.md')}/SKILL.md"
