"""`rerunner context`: what an agent loads, when and why."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from dataclasses import replace

from rerunner.agents import find, loader
from rerunner.checks.layer import agents_in
from rerunner.cli import options
from rerunner.cli.context_tree import Line, View, draw
from rerunner.cli.exits import PASSED
from rerunner.cli.output import emit, emit_json, say, takes_colour
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.context.diff import dead_imports
from rerunner.context.model import Context, Item
from rerunner.context.references import inside
from rerunner.repo.repository import Repository
from rerunner.repo.tree import Tree, is_within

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
    if args.json:
        document = {"schema_version": SCHEMA_VERSION, "agents": [_as_json(context) for context in contexts]}
        emit_json(document)
        return PASSED
    on_terminal = sys.stdout.isatty()
    view = View(
        cwd=cwd,
        width=shutil.get_terminal_size().columns if on_terminal else None,
        most_rows=_MOST_ROWS_ON_A_TERMINAL if on_terminal and not args.all else None,
    )
    lines = [line for context in contexts for line in ([], *draw(_title(context.agent), context, view))]
    _print(lines[1:])
    return PASSED


def _title(name: str) -> str:
    agent = find(name)
    return agent.title if agent.tested_version else f"{agent.title} (from documentation, not run)"


def _starting_directory(tree: Tree, given: str) -> str:
    place = tree.resolve(_in_repository(tree, "--cwd", given))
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
    place = inside("", os.path.relpath(os.path.realpath(path), tree.root) if os.path.isabs(path) else path)
    if place is None:
        raise RerunnerError(f"{flag} {path} lies outside the repository. {_from_the_root(tree, path)}")
    return place


def _from_the_root(tree: Tree, given: str) -> str:
    """In a subdirectory, people give a path from where they stand."""
    meant = inside("", os.path.relpath(os.path.realpath(given), tree.root))
    guess = f": did you mean {meant}?" if meant and tree.resolve(meant) else "."
    return f"Paths go from the repository's root{guess}"


def _with_what_is_missed(tree: Tree, context: Context) -> Context:
    """A reader also wants to see the files that only look like context, and imports that lead nowhere."""
    dead = {
        target: Item(
            kind="import",
            name=target,
            path=target,
            when="never",
            why=f"{reference.path}:{reference.line} imports it, but it does not exist",
        )
        for target, reference in dead_imports(tree, context)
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
        "items": [_fields(item, _ITEM_FIELDS) for item in context.items],
        "problems": [_fields(one, _PROBLEM_FIELDS) for one in context.problems if not one.only_when_new],
    }


def _fields(record: object, names: tuple[str, ...]) -> dict[str, object]:
    values = ((name, getattr(record, name)) for name in names)
    return {name: mask(value) if isinstance(value, str) else value for name, value in values}


def _print(lines: list[Line]) -> None:
    if not takes_colour(sys.stdout):
        emit("\n".join("".join(text for text, _ in line) for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text("\n").join(Text.assemble(*line) for line in lines))
