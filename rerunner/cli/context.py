"""`rerunner context`: what an agent loads, when and why."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterator

from rerunner.agents import loader
from rerunner.checks.layer import agents_in
from rerunner.cli import options
from rerunner.cli.exits import PASSED
from rerunner.context.model import Context, Item
from rerunner.context.references import inside
from rerunner.errors import RerunnerError
from rerunner.masking import mask
from rerunner.repo.repository import Repository
from rerunner.repo.tree import Tree
from rerunner.text import plural, printable

SCHEMA_VERSION = 1
_JSON_FIELDS = ("kind", "name", "path", "when", "why", "bytes", "tokens", "truncated", "start_tokens")
_HEADINGS = {"start": "At the start", "touch": "On touch", "use": "On use", "never": "Never"}
_MAX_NAME_WIDTH = 48


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    parser.add_argument("--ref", help="default: the working tree, ignored files included")
    options.add_agents(parser)
    parser.add_argument("--cwd", default=".", metavar="DIR", help="where the agent starts, from the root")
    parser.add_argument(
        "--touch", action="append", default=[], metavar="PATH", help="a file it then reads, from the root"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    with Repository.open(args.repo) as repository:
        if args.ref is None:
            tree = repository.working_tree(ignored=True)
        else:
            tree = repository.tree(repository.commit(args.ref))
        cwd = tree.resolve(_in_repository(tree, "--cwd", args.cwd))
        if cwd is None or not tree.is_dir(cwd):
            raise RerunnerError(
                f"--cwd {args.cwd}: no such directory. Give its path from the repository's root."
            )
        touch = [_in_repository(tree, "--touch", path) for path in args.touch]
        contexts = [
            loader(name).load(tree, cwd, touch) for name in dict.fromkeys(args.agents or agents_in(tree))
        ]
    if args.json:
        document = {"schema_version": SCHEMA_VERSION, "agents": [_as_json(context) for context in contexts]}
        print(mask(json.dumps(document, indent=2)))
    else:
        print("\n".join(printable(mask(line)) for context in contexts for line in _lines(context)))
    return PASSED


def _in_repository(tree: Tree, flag: str, path: str) -> str:
    place = inside("", os.path.relpath(os.path.realpath(path), tree.root) if os.path.isabs(path) else path)
    if place is None:
        raise RerunnerError(f"{flag} {path} lies outside the repository. Give a path from its root.")
    return place


def _as_json(context: Context) -> dict[str, object]:
    return {
        "agent": context.agent,
        "loaded": context.loaded,
        "model": context.model,
        "items": [{name: getattr(item, name) for name in _JSON_FIELDS} for item in context.items],
    }


def _lines(context: Context) -> Iterator[str]:
    at_start = sum(item.start_tokens for item in context.items)
    files = plural(len(context.loaded), "file")
    yield f"{context.agent}: {files} loaded, an estimated {plural(at_start, 'token')} at every start"
    width = min(max((len(_label(item)) for item in context.items), default=0), _MAX_NAME_WIDTH)
    loaded = set(context.loaded)
    for when, heading in _HEADINGS.items():
        items = [item for item in context.items if item.when == when]
        if items:
            yield from ("", heading)
        for item in items:
            tokens = f"~{item.tokens:,}" if item.is_file else ""
            marks = " (loaded)" * (when == "touch" and item.path in loaded) + " (cut short)" * item.truncated
            yield f"  {item.kind:<12} {_label(item):<{width}} {tokens:>8}  {item.why}{marks}"


def _label(item: Item) -> str:
    if item.kind == "setting" and item.detail:
        return f"{item.name} = {item.detail}"
    return f"  {item.name}" if item.imported_by and item.when == "start" else item.name
