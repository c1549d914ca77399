"""Finds the chain of AGENTS.md files that Codex loads, and what its size limit cuts off."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.codex.settings import CONFIG_FILE, DEFAULT_LIMIT, DIRECTORY, SYSTEM_PROMPT_KEY, Settings
from rerunner.agents.files import file_item
from rerunner.common.records import record
from rerunner.context.files import MAX_FILE_BYTES, is_utf16
from rerunner.context.model import ContextItem, Problem, estimate_tokens
from rerunner.repo.tree import Tree, join, parent

FILE_NAMES = ("AGENTS.override.md", "AGENTS.md")
# Enough of a file's opening to know it again after a move.
_OPENING_BYTES = 1000
_OWN_ENTRIES = ("config.toml", "hooks.json", "agents", "environments", "prompts", "rules", "skills")


@record
class ChainFile:
    """One instruction file on the way from the root to the starting directory."""

    directory: str
    path: str
    size: int
    # The bytes of the files above it.
    offset: int


def instruction_items(tree: Tree, settings: Settings) -> list[ContextItem]:
    """Lists the instruction files: those that load, and the others with why they do not."""
    items: dict[str, ContextItem] = {}
    if path := settings.system_prompt_file:
        items[path] = file_item(
            tree, "instructions", path, f"`{SYSTEM_PROMPT_KEY}` makes it the system prompt"
        )
    for file in chain_files(tree, settings):
        items.setdefault(file.path, _item_within_limit(tree, file, settings.limit))
    looked_at = set()
    for start in (settings, *_start_settings(tree)):
        fallbacks = tuple(start.fallback_names)
        for directory in start.directories:
            if (directory, fallbacks) in looked_at:
                continue
            looked_at.add((directory, fallbacks))
            paths = candidates(tree, directory, start)
            for path in (path for path in paths if path not in items):
                if path != paths[0]:
                    why = f"{paths[0]} takes its place"
                elif directory in settings.directories:
                    why = "it is empty"
                else:
                    why = f"it loads only when Codex starts in {directory}/ or below"
                items[path] = file_item(tree, "instructions", path, why, "never")
    return list(items.values())


def _item_within_limit(tree: Tree, file: ChainFile, limit: int) -> ContextItem:
    item = file_item(tree, "instructions", file.path, "it is on the way from the root to where Codex starts")
    room = limit - file.offset
    if room <= 0:
        return item.never(f"no room is left for it in the limit of {limit:,} bytes")
    if is_utf16(item.text):
        return item.never("it is UTF-16, which reaches the model garbled")
    if file.size <= room:
        return item
    kept = tree.read(file.path)[:room].decode("utf-8-sig", errors="ignore").replace("\r\n", "\n")
    tokens = estimate_tokens(kept)
    return replace(item, truncated=True, cut_at=len(kept), tokens=tokens, start_tokens=tokens)


def candidates(tree: Tree, directory: str, settings: Settings) -> list[str]:
    """The real paths of a directory's instruction files. Codex takes the first, even an empty one."""
    paths = (tree.resolve_file(join(directory, name)) for name in (*FILE_NAMES, *settings.fallback_names))
    return list(dict.fromkeys(filter(None, paths)))


def chain_files(tree: Tree, settings: Settings) -> list[ChainFile]:
    """Lists the chain's non-empty files, whether or not the limit has room for them."""
    found, offset = [], 0
    for directory in settings.directories:
        for path in candidates(tree, directory, settings)[:1]:
            size = tree.size(path)
            if size > MAX_FILE_BYTES or tree.read(path).strip():
                found.append(ChainFile(directory, path, size, offset))
                offset += size
    return found


def _start_settings(tree: Tree) -> list[Settings]:
    """Each starting directory whose chain or limit can differ from its parent's."""
    configured = {parent(path) for path in tree.named(DIRECTORY)}
    fallbacks = {name for directory in configured for name in Settings(tree, directory).fallback_names}
    holders = {parent(path) for path in tree.named(*FILE_NAMES, *sorted(fallbacks))}
    return [Settings(tree, directory) for directory in sorted(configured | holders)]


def _may_pass_limit(tree: Tree) -> bool:
    """A quick test, which rules out a tree with no settings and only short chains."""
    if tree.named(DIRECTORY):
        return True
    sizes: Counter[str] = Counter()
    for name in tree.named(*FILE_NAMES):
        if path := tree.resolve_file(name):
            sizes[parent(name)] += tree.size(path)
    longest = max((directory.count("/") + 2 for directory in sizes), default=0)
    return sum(size for _, size in sizes.most_common(longest)) > DEFAULT_LIMIT


def size_problems(tree: Tree) -> Iterator[Problem]:
    """Each file that loses text to the limit, as from its worst starting directory.

    A problem is given twice, known by its directory and by its file's opening. Equal findings merge, and
    are old if either was: so a file that already lost text on base is no new fault, even after a move.
    """
    worst: dict[str, tuple[tuple[bool, bool, int], Problem]] = {}
    for settings in _start_settings(tree) if _may_pass_limit(tree) else ():
        chain = chain_files(tree, settings)
        # A raised limit holds only for a developer who has trusted the project.
        is_advice = sum(file.size for file in chain) <= settings.limit
        limit = DEFAULT_LIMIT if is_advice else settings.limit
        for count, file in enumerate(chain, 1):
            room = limit - file.offset
            # A limit of 0 is how a project turns the files off.
            if not settings.limit or file.size <= room or (is_advice and room < 0):
                continue
            rank = (is_advice, room < 0, room)
            if file.path not in worst or rank < worst[file.path][0]:
                problem = (
                    _truncation_problem(tree, settings, chain[:count], limit, is_advice)
                    if room >= 0
                    else _omission_problem(file)
                )
                worst[file.path] = rank, problem
    for (is_advice, _, _), problem in worst.values():
        for mark in (problem.identity, tree.read(problem.path)[:_OPENING_BYTES]):
            yield replace(problem, identity=f"past the {'default ' * is_advice}limit: {mark!r}")


def _omission_problem(file: ChainFile) -> Problem:
    """Reports a file that is left out whole. It only warns: the fault lies with the file above."""
    return Problem(
        kind="size",
        path=file.path,
        line=1,
        message=f"Codex loads none of `{file.path}`: the files above it use up its limit.",
        fix="Shorten the files above it.",
        certain=False,
        identity=file.directory,
        cause="left out by codex",
        across_files=True,
    )


def _truncation_problem(
    tree: Tree, settings: Settings, read: list[ChainFile], limit: int, is_advice: bool
) -> Problem:
    cut = read[-1]
    room = limit - cut.offset
    line = tree.read(cut.path).count(b"\n", 0, room) + 1
    files = " + ".join(f"`{file.path}`" for file in read)
    amount = "32 KiB" if limit == DEFAULT_LIMIT else f"{limit:,} bytes (`project_doc_max_bytes`)"
    proviso = f", which `{CONFIG_FILE}` raises only in a trusted project. Elsewhere" if is_advice else "."
    is_used = any(_is_set_up(tree, step) for step in settings.directories)
    return Problem(
        kind="size",
        path=cut.path,
        line=line,
        message=(
            f"{files} is {cut.offset + cut.size:,} bytes, past Codex's limit of {amount}{proviso} "
            f"Codex loses the last {cut.size - room:,} bytes of `{cut.path}`, from line {line} on, "
            "and any AGENTS.md below it."
        ),
        fix="Shorten the chain: move details to a skill, or to a document that it links to."
        + ("" if is_advice else f" Or raise `project_doc_max_bytes` in `{CONFIG_FILE}`."),
        certain=is_used and not is_advice,
        certain_if_declared=not is_advice,
        identity=cut.directory,
    )


def _is_set_up(tree: Tree, directory: str) -> bool:
    """Whether someone configured Codex here. A stray `.codex`, or one that holds only notes, is no sign."""
    places = (join(directory, f"{DIRECTORY}/{name}") for name in _OWN_ENTRIES)
    paths = (path for place in places for path in (place, *tree.walk(place)))
    return any(tree.resolve_file(path) for path in paths if not path.rpartition("/")[2].startswith("."))
