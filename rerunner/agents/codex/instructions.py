"""The instruction files as items: those of the chain, and those that Codex passes by."""

from __future__ import annotations

from dataclasses import replace

from rerunner.agents.codex import chain
from rerunner.agents.codex.settings import SYSTEM_PROMPT_KEY, Settings
from rerunner.agents.files import file_item
from rerunner.context.files import is_utf16
from rerunner.context.model import Item, estimate_tokens
from rerunner.repo.tree import Tree


def instructions(tree: Tree, settings: Settings) -> list[Item]:
    items: dict[str, Item] = {}
    if path := settings.system_prompt_file:
        items[path] = file_item(
            tree, "instructions", path, f"`{SYSTEM_PROMPT_KEY}` makes it the system prompt"
        )
    for link in chain.links(tree, settings):
        items.setdefault(link.path, _within(tree, link, settings.limit))
    for start in (settings, *chain.starts(tree)):
        for directory in start.directories:
            paths = chain.candidates(tree, directory, start)
            for path in (path for path in paths if path not in items):
                if path != paths[0]:
                    why = f"{paths[0]} takes its place"
                elif directory in settings.directories:
                    why = "it is empty"
                else:
                    why = f"it loads only when Codex starts in {directory}/ or below"
                items[path] = file_item(tree, "instructions", path, why).never(why)
    return list(items.values())


def _within(tree: Tree, link: chain.Link, limit: int) -> Item:
    item = file_item(tree, "instructions", link.path, "it is on the way from the root to where Codex starts")
    room = limit - link.offset
    if room <= 0:
        return item.never(f"no room is left for it in the limit of {limit:,} bytes")
    if is_utf16(item.text):
        return item.never("it is UTF-16, which reaches the model garbled")
    if link.size <= room:
        return item
    kept = tree.read(link.path)[:room].decode("utf-8-sig", errors="ignore").replace("\r\n", "\n")
    tokens = estimate_tokens(kept)
    return replace(item, truncated=True, cut_at=len(kept), tokens=tokens, start_tokens=tokens)
