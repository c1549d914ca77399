"""Reads the command rules in `.codex/rules`."""

from __future__ import annotations

import ast
import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from rerunner.agents.codex.settings import DIRECTORY, Settings
from rerunner.agents.files import file_item
from rerunner.common.values import as_texts
from rerunner.context.files import text_or_empty
from rerunner.context.model import Capability, ContextItem
from rerunner.repo.tree import Tree, join

_FORBIDS = "Drops the `forbidden` rule for"
_DECISIONS = {
    "allow": Capability("Allows"),
    "prompt": Capability("Drops the `prompt` rule for", restricts=True, outdone_by=_FORBIDS),
    "forbidden": Capability(_FORBIDS, restricts=True),
}
_MAX_ALTERNATIVES = 200


class PrefixRule(NamedTuple):
    """One `prefix_rule` of a `.rules` file."""

    path: str
    # JSON: a list of words, each of which may be a list of alternatives.
    pattern: str
    decision: str


def prefix_rules(tree: Tree, settings: Settings) -> Iterator[PrefixRule]:
    """The `prefix_rule` calls that are written with plain values. Their language has Python's syntax."""
    for path in _files(tree, settings):
        yield from _rules_in(path, text_or_empty(tree, path))


def rule_items(tree: Tree, settings: Settings) -> Iterator[ContextItem]:
    """Yields an item for each `.rules` file, with what its rules allow and restrict."""
    for path in _files(tree, settings):
        item = file_item(tree, "setting", path, "its rules decide which commands run")
        capabilities = (each for rule in _rules_in(path, item.text) for each in _capabilities(rule))
        yield replace(item, tokens=0, start_tokens=0, capabilities=tuple(capabilities))


def _files(tree: Tree, settings: Settings) -> Iterator[str]:
    for folder in (join(step, f"{DIRECTORY}/rules") for step in settings.directories):
        for name in tree.children(tree.resolve(folder) or folder):
            if name.endswith(".rules") and (path := tree.resolve_file(f"{folder}/{name}")):
                yield path


def _capabilities(rule: PrefixRule) -> Iterator[Capability]:
    steps = json.loads(rule.pattern)
    if not isinstance(steps, list):
        yield Capability("Has computed rules, which are not compared, in", rule.path)
    elif rule.decision in _DECISIONS:
        for words in islice(product(*map(as_texts, steps)), _MAX_ALTERNATIVES):
            yield _DECISIONS[rule.decision]._replace(subject=" ".join(words))


def _rules_in(path: str, text: str) -> list[PrefixRule]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
        given = [
            {word.arg: ast.literal_eval(word.value) for word in call.keywords}
            for call in calls
            if isinstance(call.func, ast.Name) and call.func.id == "prefix_rule"
        ]
        return [
            PrefixRule(path, json.dumps(each["pattern"]), str(each.get("decision", "allow")))
            for each in given
        ]
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        # We cannot tell what it allows, so any change to it counts.
        return [PrefixRule(path, json.dumps(text), "allow")]
