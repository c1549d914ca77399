"""Validates the manifests of plugins and marketplaces, and a plugin's files of hooks and MCP servers.

Only Claude Code's formats are validated. Of another agent's we say just that a file is not JSON,
or that a path in it is gone, and neither is certain.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from rerunner.agents.claude_code.hooks import hook_flaws
from rerunner.agents.claude_code.mcp import entry_mismatches
from rerunner.agents.mcp_file import SERVERS
from rerunner.agents.published import Manifest
from rerunner.agents.published.discovery import entries, local_source
from rerunner.common.values import Table, as_dict, as_dicts, as_text, as_texts
from rerunner.context.config_file import Dialect, Flaw, read_config
from rerunner.context.files import text_or_empty
from rerunner.context.json_document import JsonDocument, JsonPath, NotJson, dotted_name
from rerunner.context.model import Problem, Reference
from rerunner.context.references import is_placeholder, repo_path
from rerunner.context.shapes import LIST, OBJECT, STRING, STRINGS, Mismatch, mismatches, object_with
from rerunner.repo.tree import Tree, is_within, join

CLAUDE_CODE = "claude-code"
_PATH_KEYS = ("skills", "commands", "agents", "hooks", SERVERS, "outputStyles", "lspServers")
_OTHER_AGENTS_PATH_KEYS = (*_PATH_KEYS, "rules", "contextFileName")
_NO_PLUGIN = "does not load the plugin"
_REJECTED = "fails it in `claude plugin validate`"
_ESSENTIALS = object_with({"name": STRING, "version": STRING})
_LABELS = object_with({"author": OBJECT, "repository": STRING, "keywords": STRINGS})
_MARKETPLACE = object_with({"name": STRING, "owner": OBJECT, "plugins": LIST})
_document = lru_cache(maxsize=8)(JsonDocument)


def marketplace_problems(tree: Tree, manifest: Manifest) -> Iterator[Problem]:
    """Yields what keeps a marketplace from being added, or one of its plugins from being installed."""
    return _manifest_problems(tree, manifest, _marketplace_flaws, "cannot add the marketplace")


def plugin_problems(tree: Tree, root: str, manifests: Sequence[Manifest]) -> Iterator[Problem]:
    """Yields the faults of a plugin's own manifests, hooks and MCP servers."""
    for manifest in manifests:
        if not manifest.place:
            yield from _manifest_problems(tree, manifest, _plugin_flaws, _NO_PLUGIN)
    ours = [manifest for manifest in manifests if manifest.agent == CLAUDE_CODE]
    files = (
        ("hooks", "hooks/hooks.json", _hook_file_flaws, "runs none of the file's hooks"),
        (SERVERS, ".mcp.json", _server_file_flaws, "starts none of the file's servers"),
    )
    for key, usual, flaws, loss in files if ours else ():
        named = [repo_path(root, path) or "" for each in ours for path in as_texts(each.values.get(key))]
        for path in dict.fromkeys(filter(None, map(tree.resolve_file, [join(root, usual), *named]))):
            if path.endswith(".json"):
                file = read_config(tree, path, Dialect("Claude Code", key, flaws, loss))
                yield from map(_by_its_cause, file.problems)


def dead_sources(tree: Tree, marketplace: Manifest) -> Iterator[Reference]:
    """Yields each `source` of a marketplace that names a folder which is not there."""
    for index, entry in entries(marketplace):
        written = as_text(entry, "source") or as_text(entry, "source", "path")
        target = local_source(marketplace, entry)
        if target and written and tree.resolve(target) is None:
            yield _reference(tree, marketplace, ("plugins", index, "source"), written, target)


def dead_components(tree: Tree, manifest: Manifest) -> Iterator[Reference]:
    """Yields each path of skills, commands and so on in a plugin's manifest that leads nowhere."""
    for key in _PATH_KEYS if manifest.agent == CLAUDE_CODE else _OTHER_AGENTS_PATH_KEYS:
        for place, written in _paths(manifest.values, key, manifest.place):
            target = repo_path(manifest.root, written)
            if target and is_within(target, manifest.root) and tree.resolve(target) is None:
                yield _reference(tree, manifest, place, written, target)


def _reference(tree: Tree, manifest: Manifest, place: JsonPath, written: str, target: str) -> Reference:
    reference = Reference(
        kind="component",
        path=manifest.path,
        written=written,
        target=target,
        certain=manifest.agent == CLAUDE_CODE and not is_placeholder(written),
    )
    text = text_or_empty(tree, manifest.path)
    try:
        line, column = _document(manifest.path, text).position(place)
    except NotJson:
        return reference
    at = text.split("\n", line)[line - 1].find(f'"{written}"', column - 1)
    if at < 0:
        return replace(reference, line=line)
    return replace(reference, line=line, column=at + 2, end_column=at + 2 + len(written))


def _paths(values: Table, key: str, start: JsonPath) -> Iterator[tuple[JsonPath, str]]:
    value = values.get(key)
    found: Iterable[tuple[JsonPath, Any]] = [((), value)]
    if isinstance(value, list):
        found = (((index,), each) for index, each in enumerate(value))
    elif key == "commands" and isinstance(value, dict):
        found = (((name, "source"), as_dict(each).get("source")) for name, each in value.items())
    # A bundle of servers may be named by its URL.
    return (((*start, key, *at), each) for at, each in found if isinstance(each, str) and "://" not in each)


def _manifest_problems(
    tree: Tree, manifest: Manifest, flaws: Callable[[Tree, Manifest], Iterable[Flaw]], loss: str
) -> Iterator[Problem]:
    if manifest.agent != CLAUDE_CODE:
        dialect = Dialect("its agent", "manifest", lambda _: (), "may not read it")
        unread = () if manifest.values else read_config(tree, manifest.path, dialect).problems
        yield from (replace(problem, certain=False) for problem in unread)
        return
    dialect = Dialect(
        "Claude Code", "manifest", lambda values: flaws(tree, replace(manifest, values=values)), loss
    )
    file = read_config(tree, manifest.path, dialect)
    yield from map(_by_its_cause, file.problems)
    if not file.problems and not file.text.strip():
        yield Problem(
            kind="invalid",
            path=manifest.path,
            message=f"The file is empty, so Claude Code {loss}.",
            fix="Write the manifest, or delete the file.",
            certain=True,
            identity="empty manifest",
        )


def _by_its_cause(problem: Problem) -> Problem:
    """An old fault stays old when the rest of its entry is edited, as every release does to a version."""
    is_unread = problem.identity.endswith(" unread")
    return problem if is_unread else replace(problem, identity=re.sub(r"\[\d+\]", "", problem.message))


def _absent(values: Table, *keys: str) -> Iterator[Flaw]:
    for key in keys:
        if key not in values:
            yield Flaw(Mismatch((), f"The file has no `{key}`", f"Add `{key}`."))


def _marketplace_flaws(tree: Tree, marketplace: Manifest) -> Iterator[Flaw]:
    yield from _absent(marketplace.values, *_MARKETPLACE.fields)
    yield from map(Flaw, mismatches(marketplace.values, _MARKETPLACE))
    effect = "cannot install this plugin"
    allows_bare_names = bool(as_text(marketplace.values, "metadata", "pluginRoot"))
    for index, entry in entries(marketplace):
        place, source = ("plugins", index), entry.get("source")
        if source is None:
            fix = 'Add its folder: `"source": "./plugins/NAME"`.'
            at = (*place, "source") if "source" in entry else place
            yield Flaw(Mismatch(at, f"`{dotted_name(place)}` has no `source`", fix), effect)
        elif isinstance(source, str) and not (_is_relative(source) or allows_bare_names):
            yield Flaw(_not_relative((*place, "source")), effect)
        root = local_source(marketplace, entry)
        if root is not None:
            listing = replace(marketplace, root=root, values=entry, place=place)
            yield from _path_flaws(tree, listing, effect)


def _plugin_flaws(tree: Tree, manifest: Manifest) -> Iterator[Flaw]:
    values = manifest.values
    yield from _absent(values, "name")
    yield from map(Flaw, mismatches(values, _ESSENTIALS))
    if " " in as_text(values, "name") or values.get("name") == "":
        yield Flaw(Mismatch(("name",), "`name` is not one word", "Write a name such as `my-plugin`."))
    yield from (Flaw(mismatch, _REJECTED, certain=False) for mismatch in mismatches(values, _LABELS))
    yield from _path_flaws(tree, manifest, None)
    # Written in the manifest, either may have a wrapper or none, so a fault may be our misreading.
    inline = [
        *(hook_flaws({"hooks": values["hooks"]}) if _is_inline(values, "hooks") else ()),
        *(_server_file_flaws(values) if _is_inline(values, SERVERS) else ()),
    ]
    yield from (Flaw(flaw.mismatch, "may reject it", certain=False) for flaw in inline)


def _is_inline(values: Table, key: str) -> bool:
    return isinstance(values.get(key), dict) and key not in values[key]


def _path_flaws(tree: Tree, manifest: Manifest, effect: str | None) -> Iterator[Flaw]:
    for key in _PATH_KEYS:
        for place, written in _paths(manifest.values, key, manifest.place):
            name, target = f"`{dotted_name(place)}`", repo_path(manifest.root, written)
            if not _is_relative(written):
                yield Flaw(_not_relative(place), effect)
            elif key == "agents" and not written.endswith(".md"):
                yield Flaw(Mismatch(place, f"{name} is not a `.md` file", "List each agent's file."), effect)
            elif posixpath.normpath(written).split("/")[0] == "..":
                outside = Mismatch(place, f"{name} leaves the plugin's folder", "Move it into the plugin.")
                yield Flaw(outside, _REJECTED, certain=False)
            elif key == "skills" and tree.resolve_file(target or ""):
                # What lies in `skills/` is found without the manifest.
                is_lost = not posixpath.normpath(written).startswith("skills/")
                is_file = Mismatch(place, f"{name} is a file", "Name the skill's folder.")
                yield Flaw(is_file, "skips it" if is_lost else _REJECTED, certain=is_lost)


def _is_relative(written: str) -> bool:
    return written == "." or written.startswith("./")


def _not_relative(place: JsonPath) -> Mismatch:
    fix = "Write a path inside the folder, with `./` before it."
    return Mismatch(place, f"`{dotted_name(place)}` does not start with `./`", fix)


def _hook_file_flaws(values: Table) -> Iterator[Flaw]:
    if values and not {"hooks", "modules"} & values.keys():
        unwrapped = Mismatch((), "The file has no `hooks`", 'Put the events in `{"hooks": {…}}`.')
        yield Flaw(unwrapped, certain=any(map(as_dicts, values.values())))
        return
    for flaw in hook_flaws(values):
        # Rather than run without a guard, the agent drops the whole plugin.
        yield flaw if flaw.effect else replace(flaw, effect=_NO_PLUGIN)


def _server_file_flaws(values: Table) -> Iterator[Flaw]:
    """A plugin's file may list its servers with no wrapper."""
    start = (SERVERS,) if SERVERS in values else ()
    skipped = partial(Flaw, effect="skips this server")
    for name, entry in as_dict(values, *start).items():
        if start or isinstance(entry, dict):
            yield from map(skipped, entry_mismatches(entry, (*start, name)))
