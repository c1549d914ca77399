"""Finds a tree's marketplaces, plugins and lone skills, by their manifests and by SKILL.md."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from rerunner.agents import AGENTS
from rerunner.agents.published import Catalogue, Manifest
from rerunner.common.values import Table, as_text, json_object
from rerunner.context.files import text_or_empty
from rerunner.context.references import repo_path
from rerunner.repo.patterns import is_ignored
from rerunner.repo.tree import Tree, is_within, join, parent, parents

# Each by its path from the folder that it describes, with the agent whose format it is.
MARKETPLACES = {
    ".claude-plugin/marketplace.json": "claude-code",
    ".agents/plugins/marketplace.json": "codex",
    ".cursor-plugin/marketplace.json": "cursor",
    ".github/plugin/marketplace.json": "copilot",
    ".plugin/marketplace.json": "copilot",
}
PLUGINS = {
    ".claude-plugin/plugin.json": "claude-code",
    ".codex-plugin/plugin.json": "codex",
    ".cursor-plugin/plugin.json": "cursor",
    "gemini-extension.json": "gemini",
    ".github/plugin/plugin.json": "copilot",
    ".plugin/plugin.json": "copilot",
    "plugin.json": "copilot",
}
# A skill in one of these is for the repository's own sessions, unless a manifest names it.
# `.github` is no one agent's, and teams publish from it too.
_AGENT_FOLDERS = {".agents", *(agent.folder for agent in AGENTS.values())} - {".github"}
_NOT_PUBLISHED = {
    *("test", "tests", "__tests__", "e2e", "evals", "testdata", "test-data", "test_data"),
    *("fixture", "fixtures", "__fixtures__", "test-fixtures", "test_fixtures", "__mocks__", "__snapshots__"),
    *("vendor", "vendored", "_vendor", "third_party", "third-party", "thirdparty"),
    *("node_modules", "site-packages", ".venv", "venv"),
}
# Inside a skill, these hold what it shows or copies.
_A_SKILLS_SAMPLES = {"assets", "examples", "references", "samples", "templates"}
# A translation in the manual is there to be read, and seldom has the original's other files.
_TRANSLATED = (
    r"(?:^|/)(?:docs?|i18n|locales?|translations?)/"
    r"(?:ar|de|es|fr|hi|id|it|ja|ko|nl|pl|pt|ru|th|tr|uk|vi|zh)(?:[-_][A-Za-z]{2,4})?/"
)


@dataclass
class _Plugin:
    root: str
    name: str
    manifests: list[Manifest] = field(default_factory=list)


def discover(tree: Tree, candidates: Sequence[str]) -> Catalogue:
    """`candidates` are the paths that have the name of a manifest or a skill."""
    paths = [path for path in candidates if _may_be_published(tree, path)]
    marketplaces = [manifest for path in paths if (manifest := _manifest(tree, path, MARKETPLACES))]
    plugins = _plugins(tree, paths, marketplaces)
    skills = [
        real
        for path in paths
        if path.endswith("SKILL.md")
        and _AGENT_FOLDERS.isdisjoint(path.split("/"))
        and (real := tree.resolve_file(path))
    ]
    if not (marketplaces or plugins or skills):
        return Catalogue()
    from rerunner.agents.published import contents

    tree.read_ahead(skills)
    published = [contents.plugin(tree, each.root, each.name, tuple(each.manifests)) for each in plugins]
    taken = {item.path for each in published for item in each.context.items}
    published += (contents.lone_skill(tree, path) for path in dict.fromkeys(skills) if path not in taken)
    return Catalogue(tuple(published), tuple(contents.marketplace(tree, each) for each in marketplaces))


def entries(marketplace: Manifest) -> Iterator[tuple[int, Table]]:
    """The plugins that a marketplace lists, each with its index."""
    listed = marketplace.values.get("plugins")
    for index, entry in enumerate(listed if isinstance(listed, list) else ()):
        if isinstance(entry, dict):
            yield index, entry


def local_source(marketplace: Manifest, entry: Table) -> str | None:
    """The folder that an entry names, whether or not it exists. None if that is not in the repository."""
    source = entry.get("source")
    if as_text(source, "source") == "local":
        source = as_text(source, "path")
    elif as_text(source, "url") in (".", "./"):
        source = "."
    if not isinstance(source, str) or not source or ":" in source:
        return None
    below = "" if source.startswith(".") else as_text(marketplace.values, "metadata", "pluginRoot")
    return repo_path(marketplace.root, join(below, source))


def _may_be_published(tree: Tree, path: str) -> bool:
    # Directly in `skills/` or `plugins/`, "test" is the name of a product.
    for outer, name in pairwise(("", *parent(path).lower().split("/"))):
        if name in _NOT_PUBLISHED and outer not in ("skills", "plugins"):
            return False
    holders = (parent(step) for step in parents(path) if step.rpartition("/")[2] in _A_SKILLS_SAMPLES)
    if re.search(_TRANSLATED, path) or any(tree.is_file(join(each, "SKILL.md")) for each in holders):
        return False
    entry = tree.entries.get(path)
    return entry is not None and bool(entry.oid or not is_ignored(tree, path))


def _manifest(tree: Tree, path: str, formats: dict[str, str]) -> Manifest | None:
    ending = next((ending for ending in formats if f"/{path}".endswith(f"/{ending}")), None)
    if ending is None or (real := tree.resolve_file(path)) is None:
        return None
    values = json_object(text_or_empty(tree, real)) or {}
    return Manifest(real, formats[ending], path.removesuffix(ending).rstrip("/"), values)


def _plugins(tree: Tree, paths: Sequence[str], marketplaces: Sequence[Manifest]) -> list[_Plugin]:
    by_root: dict[str, dict[str, _Plugin]] = {}
    for marketplace in marketplaces:
        for index, entry in entries(marketplace):
            source = local_source(marketplace, entry)
            root = None if source is None else tree.resolve(source)
            if root is not None and tree.is_dir(root):
                name = as_text(entry, "name") or _folder_name(root)
                listing = Manifest(marketplace.path, marketplace.agent, root, entry, ("plugins", index))
                by_root.setdefault(root, {}).setdefault(name, _Plugin(root, name)).manifests.append(listing)
    found = (_manifest(tree, path, PLUGINS) for path in paths)
    roots = [*by_root, *(each.root for each in found if each and _is_for_an_agent(tree, each))]
    for root in dict.fromkeys(roots):
        own = [each for ending in PLUGINS if (each := _manifest(tree, join(root, ending), PLUGINS))]
        own = list({each.path: each for each in reversed(own) if each.root == root}.values())[::-1]
        name = next(filter(None, (as_text(each.values, "name") for each in own)), _folder_name(root))
        for plugin in by_root.setdefault(root, {name: _Plugin(root, name)}).values():
            plugin.manifests[:0] = own
    return [plugin for root in sorted(by_root) for plugin in by_root[root].values()]


def _is_for_an_agent(tree: Tree, manifest: Manifest) -> bool:
    """Many other programs have a bare `plugin.json`."""
    if manifest.path != join(manifest.root, "plugin.json"):
        return True
    if "agent-plugins.org" in as_text(manifest.values, "$schema"):
        return True
    skills = join(manifest.root, "skills")
    return "name" in manifest.values and any(is_within(path, skills) for path in tree.named("SKILL.md"))


def _folder_name(root: str) -> str:
    return root.rpartition("/")[2] or "plugin"
