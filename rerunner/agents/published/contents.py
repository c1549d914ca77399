"""Reads what a plugin, a lone skill or a marketplace holds into a context."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rerunner.agents.claude_code.configuration import hook_capabilities, server_capabilities
from rerunner.agents.claude_code.hooks import working_hooks
from rerunner.agents.files import body_of, file_item, files_under
from rerunner.agents.published import Manifest, Published
from rerunner.agents.published.discovery import entries
from rerunner.agents.published.faults import marketplace_with_faults
from rerunner.common.values import Table, as_dict, as_dicts, as_text, as_texts, json_object
from rerunner.context.change import PUBLISHED, ItemKind
from rerunner.context.config_items import config_item, mcp_capabilities
from rerunner.context.files import text_or_empty
from rerunner.context.model import Capability, Context, ContextItem, estimate_tokens
from rerunner.context.references import repo_path, symlinks
from rerunner.context.skill_files import SKILL_FILE, read_frontmatter, read_skill
from rerunner.repo.tree import Tree, join, parent

_ON_USE = "once installed, its description is listed at start and its body loads on use"
# Where bundled files are kept by custom.
_BUNDLES = ("scripts", "references", "reference", "assets", "templates", "resources", "hooks", "bin")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb")
_ABOUT_THE_PROJECT = re.compile(
    r"(?:README|LICENSE|CHANGELOG|CONTRIBUTING|CLAUDE|AGENTS)[^/]*|package\.json|\..*"
)
_FROM_THE_ROOT = re.compile(r"(?:PLUGIN_ROOT|extensionPath)\}?\\?\"?/([\w./@-]+)")
_CLIMBING = re.compile(r"\.\./[\w./@-]+")
_FILE_NAME = re.compile(r"[\w.@-][\w./@-]*")


def lone_skill(tree: Tree, path: str) -> Published:
    """Reads the skill whose SKILL.md is at `path`."""
    root = parent(path)
    return Published(root, None, _context(tree, root, [_skill(tree, path)]))


def plugin(tree: Tree, root: str, name: str, manifests: tuple[Manifest, ...]) -> Published:
    """Reads the plugin in `root`: all that any of its manifests gives to any agent."""
    items = [
        *(_skill(tree, path) for path in _skill_files(tree, root, manifests)),
        *_documents(tree, manifests, "command", "commands"),
        *_documents(tree, manifests, "subagent", "agents"),
        *_instructions(tree, manifests),
        *_hooks(tree, root, manifests),
        *_servers(tree, root, manifests),
        *(_manifest_item(tree, each) for each in manifests if not each.place),
    ]
    usual = () if _lists_its_skills(manifests) else ("skills", "commands", "agents")
    return Published(root, name, _context(tree, root, items, usual), manifests)


def marketplace(tree: Tree, manifest: Manifest) -> Context:
    """Reads a marketplace into an item for each plugin that it lists, and one for the rest of its file."""
    rest = {key: value for key, value in manifest.values.items() if key != "plugins"}
    items = [config_item("setting", manifest.path, manifest.path, rest)]
    for index, entry in entries(manifest):
        items.append(
            config_item("setting", f"plugins.{as_text(entry, 'name') or index}", manifest.path, entry)
        )
    return marketplace_with_faults(tree, Context(agent=PUBLISHED, items=tuple(items)), manifest)


def _context(tree: Tree, root: str, found: Iterable[ContextItem], usual: Sequence[str] = ()) -> Context:
    items = tuple({(item.kind, item.path, item.is_file or item.name): item for item in found}.values())
    folders = [parent(item.path) for item in items if item.kind == "skill"]
    folders += [root] if root else [*filter(tree.is_dir, (*_BUNDLES, *usual)), *_named_at_root(tree, items)]
    folders = list(dict.fromkeys(filter(None, folders)))
    links = [path for folder in folders for path in tree.under(folder) if tree.is_symlink(path)]
    return Context(
        agent=PUBLISHED, items=items, references=tuple(symlinks(tree, links)), folders=tuple(folders)
    )


def _named_at_root(tree: Tree, items: Sequence[ContextItem]) -> list[str]:
    """What a product at the root names of its repository's other files, also by way of a document."""
    found: dict[str, None] = {}
    pending = [(item.path, item.text) for item in items if item.kind != "setting"]
    while pending:
        holder, text = pending.pop()
        for path in _places_named(tree, holder, text):
            if path not in found:
                found[path] = None
                if path.endswith(".md") and tree.is_file(path):
                    pending.append((path, text_or_empty(tree, path)))
    # A script imports its neighbours.
    return [parent(path) or path if path.endswith(_SCRIPTS) else path for path in found]


def _places_named(tree: Tree, holder: str, text: str) -> Iterator[str]:
    paths = {repo_path("", written.rstrip(".")) for written in _FROM_THE_ROOT.findall(text)}
    # Below the root, only `../` leaves the folder, which counts whole already.
    words = set((_CLIMBING if "/" in holder else _FILE_NAME).findall(text))
    for path in filter(None, (repo_path(parent(holder), word.rstrip(".")) for word in words)):
        if path in tree.entries and not _ABOUT_THE_PROJECT.fullmatch(path):
            paths.add(path)
    return filter(tree.resolve, sorted(filter(None, paths)))


def _skill(tree: Tree, path: str) -> ContextItem:
    item = read_skill(tree, path)[0]
    return replace(item, name=item.name or "skill", why=_ON_USE)


def _manifest_item(tree: Tree, manifest: Manifest) -> ContextItem:
    item = config_item("setting", manifest.path, manifest.path, manifest.values)
    # One that cannot be parsed is compared as text.
    text = item.text if manifest.values else text_or_empty(tree, manifest.path)
    return replace(item, text=text, why="the plugin's manifest")


def _named_paths(manifest: Manifest, key: str) -> list[str]:
    value = manifest.values.get(key)
    # `commands` may be a table of names, each with its `source`.
    written = [as_text(each, "source") for each in value.values()] if isinstance(value, dict) else value
    paths = (repo_path(manifest.root, path) for path in as_texts(written) if path)
    return [path for path in paths if path is not None]


def _skill_files(tree: Tree, root: str, manifests: Sequence[Manifest]) -> list[str]:
    places = [path for manifest in manifests for path in _named_paths(manifest, "skills")]
    if not _lists_its_skills(manifests):
        places.insert(0, join(root, "skills"))
    found = [path for place in places for path in _skills_in(tree, place)]
    return list(dict.fromkeys(found or filter(None, [tree.resolve_file(join(root, SKILL_FILE))])))


def _lists_its_skills(manifests: Sequence[Manifest]) -> bool:
    """Plugins that share their marketplace's own folder have only the skills that each lists."""
    return any(each.values.get("source") in (".", "./") and each.values.get("skills") for each in manifests)


def _skills_in(tree: Tree, place: str) -> list[str]:
    """`place` is a skill's file, a skill's folder, or a folder of skills."""
    real = tree.resolve(place)
    if real is None or tree.is_file(real):
        return [real] if real and real.endswith(SKILL_FILE) else []
    if itself := tree.resolve_file(join(real, SKILL_FILE)):
        return [itself]
    below = (tree.resolve_file(join(real, f"{name}/{SKILL_FILE}")) for name in tree.children(real))
    return list(filter(None, below))


def _documents(tree: Tree, manifests: Sequence[Manifest], kind: ItemKind, key: str) -> Iterator[ContextItem]:
    """Commands or subagents. Paths in a manifest take the place of the usual folder."""
    for agent in dict.fromkeys(each.agent for each in manifests):
        own = [each for each in manifests if each.agent == agent]
        places = [path for each in own for path in _named_paths(each, key)] or [join(own[0].root, key)]
        ending = ".toml" if (agent, kind) == ("gemini", "command") else ".md"
        for name, path in (file for place in places for file in _files_at(tree, place, ending)):
            item = file_item(tree, kind, path, _ON_USE, "use", sent=body_of)
            header = read_frontmatter(item.text)
            called = (kind == "subagent" and header.text("name")) or name.replace("/", ":")
            listed = estimate_tokens(f"- {called}: {header.text('description')}")
            yield replace(item, name=called.removesuffix(".agent"), start_tokens=listed)


def _files_at(tree: Tree, place: str, ending: str) -> Iterable[tuple[str, str]]:
    if path := tree.resolve_file(place):
        return [(place.rpartition("/")[2].removesuffix(ending), path)]
    return files_under(tree, place, ending) if place else ()


def _instructions(tree: Tree, manifests: Sequence[Manifest]) -> Iterator[ContextItem]:
    """A Gemini extension's context file, and a Cursor plugin's rules."""
    for manifest in manifests:
        if manifest.agent == "gemini":
            places = _named_paths(manifest, "contextFileName") or [join(manifest.root, "GEMINI.md")]
            for path in filter(None, map(tree.resolve_file, places)):
                yield file_item(tree, "instructions", path, "once installed, Gemini CLI loads it at start")
        elif manifest.agent == "cursor":
            for place in _named_paths(manifest, "rules") or [join(manifest.root, "rules")]:
                for _, path in _files_at(tree, place, ".mdc"):
                    yield file_item(tree, "rule", path, "once installed, a rule of Cursor's", "use", body_of)


def _tables(
    tree: Tree, manifests: Sequence[Manifest], key: str, usual: Sequence[str]
) -> Iterator[tuple[str, Table]]:
    """Each table of hooks or servers, with its file: from usual files, named ones and manifests."""
    named = [
        repo_path(each.root, path) or "" for each in manifests for path in as_texts(each.values.get(key))
    ]
    for path in dict.fromkeys(filter(None, map(tree.resolve_file, [*usual, *named]))):
        values = json_object(text_or_empty(tree, path)) or {}
        yield path, as_dict(values, key) if key in values else values
    for manifest in manifests:
        value = manifest.values.get(key)
        for table in filter(None, as_dicts(value if isinstance(value, list) else [value])):
            yield manifest.path, as_dict(table, key) or table


def _hooks(tree: Tree, root: str, manifests: Sequence[Manifest]) -> Iterator[ContextItem]:
    usual = [join(root, "hooks/hooks.json")]
    if any(each.agent == "copilot" for each in manifests):
        usual.append(join(root, "hooks.json"))
    for path, events in _tables(tree, manifests, "hooks", usual):
        working = working_hooks({"hooks": events})
        for name, hooks in working.items():
            yield config_item("hook", name, path, hooks, hook_capabilities(name, hooks))
        # Cursor and Copilot list an event's commands directly.
        for event in sorted(events.keys() - {name.partition("(")[0] for name in working}):
            commands = (as_text(each, "command") or as_text(each, "bash") for each in as_dicts(events[event]))
            runs = [Capability(f"On `{event}`, runs", command) for command in commands if command]
            yield config_item("hook", event, path, events[event], runs)
        if not events:
            yield _unread(tree, "hook", path)


def _servers(tree: Tree, root: str, manifests: Sequence[Manifest]) -> Iterator[ContextItem]:
    usual = [join(root, ".mcp.json")]
    if any(each.agent in ("cursor", "copilot") for each in manifests):
        usual.append(join(root, "mcp.json"))
    if any(each.agent == "copilot" for each in manifests):
        usual.append(join(root, ".github/mcp.json"))
    for path, servers in _tables(tree, manifests, "mcpServers", usual):
        for name, entry in servers.items():
            yield config_item("mcp_server", name, path, entry, _server_capabilities(name, entry))
        if not servers:
            yield _unread(tree, "mcp_server", path)


def _server_capabilities(name: str, entry: object) -> Iterable[Capability]:
    if url := as_text(entry, "url") or as_text(entry, "httpUrl"):
        return mcp_capabilities(name, (), url, as_dict(entry, "headers"))
    return server_capabilities(name, as_dict(entry) | {"type": "stdio", "env": as_dict(entry, "env")})


def _unread(tree: Tree, kind: ItemKind, path: str) -> ContextItem:
    item = file_item(tree, kind, path, "")
    return item.never("nothing can be read from it")
