"""Reads the command rules in `.codex/rules`."""

from __future__ import annotations

import ast
import codecs
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from rerunner.agents.codex.settings import DIRECTORY, Settings
from rerunner.agents.files import file_item
from rerunner.common.text import near_miss
from rerunner.common.values import as_texts
from rerunner.context.config_file import MAX_PROBLEMS
from rerunner.context.files import MAX_FILE_BYTES, text_or_empty
from rerunner.context.ignored import code
from rerunner.context.model import Capability, ContextItem, Problem
from rerunner.repo.tree import Tree, join

_FORBIDS = "Drops the `forbidden` rule for"
_DECISIONS = {
    "allow": Capability("Allows"),
    "prompt": Capability("Drops the `prompt` rule for", restricts=True, outdone_by=_FORBIDS),
    "forbidden": Capability(_FORBIDS, restricts=True),
}
_PARAMETERS = ("pattern", "decision", "justification", "match", "not_match")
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


def rule_problems(tree: Tree, settings: Settings) -> Iterator[Problem]:
    """Yields the rules that keep Codex from starting, and those that match no command."""
    for path in _files(tree, settings):
        if tree.size(path) <= MAX_FILE_BYTES and tree.read(path).startswith(codecs.BOM_UTF8):
            yield _fatal(path, 1, "The file starts with a byte order mark", "Save it as UTF-8 without one.")
        try:
            calls = _calls(text_or_empty(tree, path))
        except SyntaxError as error:
            yield _fatal(
                path, error.lineno, "The file cannot be parsed", "Correct its syntax.", certain=False
            )
        except (ValueError, RecursionError, MemoryError):
            continue
        else:
            arguments = (word for call in calls for word in call.keywords)
            yield from islice(filter(None, (_problem(path, word) for word in arguments)), MAX_PROBLEMS)


def _problem(path: str, argument: ast.keyword) -> Problem | None:
    name, value, line = argument.arg or "", argument.value, argument.lineno
    if meant := near_miss(name, _PARAMETERS):
        return _fatal(path, line, f"`prefix_rule` takes no {code(name)}", f"Write `{meant}`.")
    if name == "decision" and (word := _text(value)) is not None and word not in _DECISIONS:
        return _fatal(
            path, line, f"{code(word)} is not a decision", "Write `allow`, `prompt` or `forbidden`."
        )
    if name == "pattern" and (word := _text(value)) is not None:
        return _fatal(path, line, f"The pattern {code(word)} is not a list", _as_words(word))
    # A later word may be one quoted argument, such as a commit's message.
    first = _text(value.elts[0]) if name == "pattern" and isinstance(value, ast.List) and value.elts else None
    if first and re.match(r"[\w-]+ ", first):
        return Problem(
            kind="no-effect",
            path=path,
            line=line,
            message=f"Each entry of a pattern is one word, so Codex matches no command with {code(first)}.",
            fix=_as_words(first),
            certain=False,
            identity=f"pattern {first}",
            cause="several words",
        )
    return None


def _text(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _as_words(command: str) -> str:
    return f"Write {code(json.dumps(command.split()))}."


def _fatal(path: str, line: int | None, clause: str, fix: str, certain: bool = True) -> Problem:
    message = f"{clause}, so Codex does not start."
    return Problem(
        kind="invalid",
        path=path,
        line=line,
        message=message,
        fix=fix,
        certain=certain,
        identity=clause,
        cause=fix,
    )


def _calls(text: str) -> list[ast.Call]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    return [call for call in calls if isinstance(call.func, ast.Name) and call.func.id == "prefix_rule"]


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
        given = [{word.arg: ast.literal_eval(word.value) for word in call.keywords} for call in _calls(text)]
        return [
            PrefixRule(path, json.dumps(each["pattern"]), str(each.get("decision", "allow")))
            for each in given
        ]
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        # We cannot tell what it allows, so any change to it counts.
        return [PrefixRule(path, json.dumps(text), "allow")]
