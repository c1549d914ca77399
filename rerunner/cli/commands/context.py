"""`rerunner context`: what an agent loads, when and why, and what the repository publishes."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rerunner.agents import find, loader
from rerunner.agents.published import Published, catalogue
from rerunner.checks.pipeline import agents_in
from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, emit_json, say, takes_colour
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.common.text import plural, printable
from rerunner.context.diff import missing_imports
from rerunner.context.model import BYTES_PER_TOKEN, Context, ContextItem, Problem
from rerunner.context.references import repo_path
from rerunner.repo.repository import Repository
from rerunner.repo.tree import Tree, is_within

EXAMPLES = ("rerunner context", "rerunner context --cwd packages/api --touch src/api/health.ts")

# Pieces of text, each with its style.
TreeLine = list[tuple[str, str]]

_SECTIONS = {
    "start": ("At the start", "green", "in every session"),
    "touch": ("On touch", "yellow", "once a matching file is read or edited"),
    "use": ("On use", "cyan", "only the description until it is used"),
    "configuration": ("Configuration", "blue", "not counted in the tokens"),
    "never": ("Never loads", "red", ""),
}
_KIND_LABELS = {"instructions": "", "import": "", "mcp_server": "MCP server"}
# A longer name pushes its own row out, and not the whole column.
_WIDEST_NAME = 40
_NARROWEST_REASON = 20


@record
class ContextView:
    cwd: str
    # Of a terminal. In a pipe nothing is wrapped or left out.
    width: int | None
    most_rows: int | None


@record
class _Row:
    item: ContextItem
    branch: str
    # What carries the branch on below the row.
    trunk: str

    @property
    def label(self) -> str:
        item = self.item
        kind = "" if item.name == item.path else _KIND_LABELS.get(item.kind, item.kind)
        if item.kind == "setting":
            return _text(f"{item.name} = {item.detail}" if item.detail else item.name)
        return _text(f"{kind} {item.name}" if kind else item.name)


def draw(title: str, context: Context, view: ContextView) -> Iterator[TreeLine]:
    at_start = sum(item.start_tokens for item in context.items)
    yield [(title, "bold"), (_text(f", started in {view.cwd or 'the root of the repository'}"), "")]
    if not context.items:
        yield [("It loads nothing from this repository.", "")]
        return
    estimate = f" (all counts are estimated, at {BYTES_PER_TOKEN} bytes a token)"
    yield [(f"~{plural(at_start, 'token')} at every start", "bold"), (estimate, "dim")]
    sections: dict[str, list[ContextItem]] = defaultdict(list)
    for item in context.items:
        sections[item.when if item.is_file or item.when == "never" else "configuration"].append(item)
    for name in filter(sections.__contains__, _SECTIONS):
        yield []
        yield from _section(name, sections[name], set(context.loaded), view)
    yield from _problems(context.problems, view)


def _draw_published(
    offered: Sequence[Published], marketplaces: Sequence[Context], view: ContextView
) -> Iterator[TreeLine]:
    """Each plugin with what it holds, then the skills that are in none."""
    plugins = [each for each in offered if each.plugin]
    skills = {skill.path for each in offered for skill in each.skills}
    total = plural(len(skills), "skill") + (f", {plural(len(plugins), 'plugin')}" if plugins else "")
    yield [("Published", "bold"), (f"  {total}", ""), ("  loaded by whoever installs them", "dim")]
    for each in plugins[: view.most_rows]:
        yield from (
            [],
            [(_text(f"Plugin {each.plugin}"), "bold cyan"), (_text(f"  in {each.path or '.'}"), "")],
        )
        yield from _published_rows(each.context.items, view)
    if view.most_rows and len(plugins) > view.most_rows:
        yield from (
            [],
            [(f"{plural(len(plugins) - view.most_rows, 'more plugin')}; --all lists them", "dim")],
        )
    if alone := [skill for each in offered if not each.plugin for skill in each.skills]:
        yield from ([], [("Skills in no plugin" if plugins else "Skills", "bold cyan")])
        yield from _published_rows(alone, view)
    contexts = (*marketplaces, *(each.context for each in offered))
    yield from _problems(dict.fromkeys(problem for context in contexts for problem in context.problems), view)


def _published_rows(items: Sequence[ContextItem], view: ContextView) -> Iterator[TreeLine]:
    shown = (
        item if item.when == "never" else replace(item, why=item.path, start_tokens=0)
        for item in items
        if item.kind != "setting"
    )
    yield from _table(list(shown), set(), view)


def _problems(found: Iterable[Problem], view: ContextView) -> Iterator[TreeLine]:
    problems = [problem for problem in found if not problem.only_when_new]
    if problems:
        yield from ([], [("Problems", "bold red")])
    for problem in problems[: view.most_rows]:
        place = ":".join(str(part) for part in (problem.path, problem.line, problem.column) if part)
        yield [(_text(f"- {place}"), "bold"), (_text(f"  {problem.message} {problem.fix}"), "")]
    if view.most_rows and len(problems) > view.most_rows:
        yield [(f"- {len(problems) - view.most_rows:,} more; --all lists them", "dim")]


def _section(name: str, items: list[ContextItem], loaded: set[str], view: ContextView) -> Iterator[TreeLine]:
    heading, colour, meaning = _SECTIONS[name]
    total = plural(len(items), "item")
    if name in ("start", "touch", "use"):
        total = f"{plural(len(items), 'file')}, ~{plural(sum(item.tokens for item in items), 'token')}"
    yield [(heading, f"bold {colour}"), (f"  {total}", ""), (f"  {meaning}" if meaning else "", "dim")]
    yield from _table(items, loaded if name == "touch" else set(), view)


def _table(items: list[ContextItem], touched: set[str], view: ContextView) -> Iterator[TreeLine]:
    # What --touch loaded comes first, so that it is not folded away.
    rows = list(_rows(sorted(items, key=lambda item: item.path not in touched)))
    shown = rows[: view.most_rows]
    width = min(max((len(row.branch + row.label) for row in shown), default=0), _WIDEST_NAME)
    for row in shown:
        yield from _lines(row, width, row.item.path in touched, view)
    if len(shown) < len(rows):
        yield [(f"└─ {len(rows) - len(shown):,} more; --all lists them", "dim")]


def _rows(items: Sequence[ContextItem]) -> Iterator[_Row]:
    """Each import under its importer, if that is in the same section."""
    paths = {item.path for item in items}
    imports: dict[str | None, list[ContextItem]] = defaultdict(list)
    for item in items:
        importer = item.imported_by[0] if item.imported_by else None
        imports[importer if importer in paths else None].append(item)

    def below(importer: str | None, trunk: str) -> Iterator[_Row]:
        children = imports.pop(importer, [])
        for item in children:
            fork, stem = ("└─ ", "   ") if item is children[-1] else ("├─ ", "│  ")
            yield _Row(item, trunk + fork, trunk + stem)
            yield from below(item.path, trunk + stem)

    # After the first round, only files that import each other are left.
    while imports:
        yield from below(None if None in imports else next(iter(imports)), "")


def _lines(row: _Row, width: int, is_touched: bool, view: ContextView) -> Iterator[TreeLine]:
    item = row.item
    tokens = f"~{item.tokens:,}".rjust(8) if item.is_file and item.when != "never" else ""
    label = row.label.ljust(width - len(row.branch))
    head = [(row.branch, "dim"), (label, "green" if is_touched else ""), (tokens, "cyan")]
    used = len(row.branch + label + tokens) + 2
    reason = _reason(item, is_touched)
    if view.width is None or used + len(reason) <= view.width:
        yield [*head, (f"  {reason}", "dim")]
        return
    import textwrap

    indent = used
    if view.width - used < _NARROWEST_REASON:
        yield head
        head, indent = [], len(row.trunk) + 2
    for part in textwrap.wrap(reason, max(view.width - indent, _NARROWEST_REASON), break_on_hyphens=False):
        yield [*(head or [(row.trunk.ljust(indent - 2), "dim")]), (f"  {part}", "dim")]
        head = []


def _reason(item: ContextItem, is_touched: bool) -> str:
    why = f"~{item.start_tokens:,} at the start" if item.when == "use" and item.start_tokens else item.why
    marks = [
        mark for mark, holds in (("loaded by --touch", is_touched), ("cut short", item.truncated)) if holds
    ]
    return _text("; ".join([*marks, why]))


def _text(text: str) -> str:
    return printable(mask(text))


SCHEMA_VERSION = 1
_ITEM_FIELDS = ("kind", "name", "path", "when", "why", "bytes", "tokens", "truncated", "start_tokens")
_PROBLEM_FIELDS = ("kind", "path", "line", "column", "message", "fix", "certain")
_MOST_ROWS_ON_A_TERMINAL = 15


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    parser.add_argument(
        "--ref", metavar="REF", help="the commit to read (default: the working tree, ignored files included)"
    )
    options.add_agents(parser)
    options.add_start(parser)
    parser.add_argument("--all", action="store_true", help="on a terminal, do not fold long sections")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    with Repository.open(args.repo) as repository:
        if args.ref is None:
            tree = repository.working_tree(ignored=True)
        else:
            tree = repository.tree(repository.commit(args.ref))
        cwd = _starting_directory(tree, args.cwd)
        touch = [_touched_file(tree, cwd, path) for path in args.touch]
        names = dict.fromkeys(args.agents or agents_in(tree))
        contexts = [_with_what_is_missed(tree, loader(name).load(tree, cwd, touch)) for name in names]
        found = catalogue(tree)
        offered = [replace(each, context=each.with_faults(tree)) for each in found.published]
    if args.json:
        document = {
            "schema_version": SCHEMA_VERSION,
            "agents": [_as_json(context) for context in contexts],
            "published": [_fields(each, ("path", "plugin")) | _contents(each.context) for each in offered],
            "marketplaces": [
                {"path": mask(each.items[0].path)} | _contents(each) for each in found.marketplaces
            ],
        }
        emit_json(document)
        return PASSED
    on_terminal = sys.stdout.isatty()
    view = ContextView(
        cwd=cwd,
        width=shutil.get_terminal_size().columns if on_terminal else None,
        most_rows=_MOST_ROWS_ON_A_TERMINAL if on_terminal and not args.all else None,
    )
    lines = [line for context in contexts for line in ([], *draw(_title(context.agent), context, view))]
    if offered or found.marketplaces:
        lines += ([], *_draw_published(offered, found.marketplaces, view))
    _print(lines[1:])
    return PASSED


def _title(name: str) -> str:
    agent = find(name)
    return agent.title if agent.tested_version else f"{agent.title} (from documentation, not run)"


def _starting_directory(tree: Tree, given: str) -> str:
    path = _in_repository(tree, "--cwd", given)
    if tree.in_submodule(path):
        raise RerunnerError(f"--cwd {given} is in a repository of its own. Run the command from inside that.")
    place = tree.resolve(path)
    if place is None:
        raise RerunnerError(f"--cwd {given}: no such directory. {_from_the_root(tree, given)}")
    if not tree.is_dir(place):
        raise RerunnerError(f"--cwd {given} is not a directory. To have the agent read a file, use --touch.")
    return place


def _touched_file(tree: Tree, cwd: str, given: str) -> str:
    path = _in_repository(tree, "--touch", given)
    place = tree.resolve(path)
    if place is not None and tree.is_dir(place):
        raise RerunnerError(f"--touch {given} is a directory. Give a file in it; the file need not exist.")
    if not is_within(path, cwd):
        say(f"--touch {given} lies outside --cwd {cwd}. Both are paths from the repository's root.")
    elif place is None:
        say(f"--touch {given}: no such file; it counts as a new one. {_from_the_root(tree, given)}")
    return path


def _in_repository(tree: Tree, flag: str, path: str) -> str:
    place = repo_path("", os.path.relpath(os.path.realpath(path), tree.root) if os.path.isabs(path) else path)
    if place is None:
        raise RerunnerError(f"{flag} {path} lies outside the repository. {_from_the_root(tree, path)}")
    return place


def _from_the_root(tree: Tree, given: str) -> str:
    """In a subdirectory, people give a path from where they stand."""
    meant = repo_path("", os.path.relpath(os.path.realpath(given), tree.root))
    guess = f": did you mean {meant}?" if meant and tree.resolve(meant) else "."
    return f"Paths go from the repository's root{guess}"


def _with_what_is_missed(tree: Tree, context: Context) -> Context:
    """A reader also wants to see the files that only look like context, and imports that lead nowhere."""
    dead = {
        target: ContextItem(
            kind="import",
            name=target,
            path=target,
            when="never",
            why=f"{reference.path}:{reference.line} imports it, but it does not exist",
        )
        for target, reference in missing_imports(tree, context)
    }
    return replace(context, items=(*context.items, *dead.values(), *context.lookalikes))


def _as_json(context: Context) -> dict[str, object]:
    return {
        "agent": context.agent,
        "from_documentation": find(context.agent).tested_version is None,
        "loaded": list(map(mask, context.loaded)),
        "model": context.model and mask(context.model),
        "start_tokens": sum(item.start_tokens for item in context.items),
        "tokens_are_estimates": True,
        **_contents(context),
    }


def _contents(context: Context) -> dict[str, object]:
    return {
        "items": [_fields(item, _ITEM_FIELDS) for item in context.items],
        "problems": [_fields(one, _PROBLEM_FIELDS) for one in context.problems if not one.only_when_new],
    }


def _fields(record: object, names: tuple[str, ...]) -> dict[str, object]:
    values = ((name, getattr(record, name)) for name in names)
    return {name: mask(value) if isinstance(value, str) else value for name, value in values}


def _print(lines: list[TreeLine]) -> None:
    if not takes_colour(sys.stdout):
        emit("\n".join("".join(text for text, _ in line) for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text("\n").join(Text.assemble(*line) for line in lines))
