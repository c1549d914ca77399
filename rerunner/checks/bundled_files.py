"""Finds the files that a skill newly names as its own, and that were not committed with it."""

from __future__ import annotations

import posixpath
import re

from rerunner.checks.hedges import is_example, is_only_a_sample, may_be_left_out
from rerunner.checks.path_index import PathIndex
from rerunner.checks.published_references import TEACHES
from rerunner.checks.supplied_files import is_supplied
from rerunner.checks.texts import text_of
from rerunner.context.mentions import Mention, mentions, possible_targets
from rerunner.context.model import ContextItem, Reference
from rerunner.context.references import is_placeholder, repo_path
from rerunner.repo.tree import is_within, join, parent

_FILE = r".*\w\.[A-Za-z]\w{0,5}"
_RUNS = r"(?:^|\s)(?:python3?|bash|sh|node|bun|tsx|uv run|ruby) +$"
# A line that is labelled as examples, or that says what a skill would have.
_SUPPOSES = r"(?i)^\W*examples?\**:|\bwould\b"
_READ_OR_RUN = (".md", ".sh", ".py", ".js", ".mjs", ".ts")
_KEPT_AT_RUN_TIME = r"(?i)(?:^|/)\.?(?:state|cache|logs?|outputs?|tmp)/[^/]+$"
_SKILL_VARIABLE = r"SKILL_(?:DIR|ROOT)\}?/$"


def uncommitted_files(path_index: PathIndex, item: ContextItem) -> dict[str, Mention]:
    """By where each would lie. What base already named, or had, is left to other rules."""
    before, old_file = path_index.side.before, path_index.old_name(item.path)
    if item.kind != "skill" or item.when == "never" or before is None:
        return {}
    entry = path_index.tree.entries.get(item.path)
    if entry and entry.oid and entry == before.tree.entries.get(old_file):
        return {}
    old_text, found = text_of(before.tree, old_file), dict[str, Mention]()
    if old_text == item.text or TEACHES.search(item.text):
        return {}
    for mention in mentions(item.text):
        if mention.path in old_text or not re.fullmatch(_FILE, mention.path):
            continue
        is_whole = "/" in item.path and is_within(mention.path, parent(item.path))
        target = mention.path if is_whole else repo_path(parent(item.path), mention.written)
        if (
            not target
            or target in found
            or any(map(before.tree.resolve, possible_targets(mention, old_file)))
        ):
            continue
        if _is_absent(path_index, item, mention, target) and _is_meant(path_index, item, mention, target):
            found[target] = mention
    return found


def _is_absent(path_index: PathIndex, item: ContextItem, mention: Mention, target: str) -> bool:
    tree = path_index.tree
    if not is_within(target, parent(item.path)) or any(
        map(tree.resolve, possible_targets(mention, item.path))
    ):
        return False
    # Another skill's, or a package's.
    namesakes = tree.named(posixpath.basename(target)) if "/" in mention.path else ()
    is_elsewhere = any(path.endswith(f"/{mention.path}") for path in namesakes)
    return not is_elsewhere and not path_index.cannot_be_seen(target)


def _is_meant(path_index: PathIndex, item: ContextItem, mention: Mention, target: str) -> bool:
    """Whether the text takes the file to come with the skill."""
    place = Reference(
        kind="mention",
        path=item.path,
        line=mention.line,
        column=mention.column,
        written=mention.written,
        target=target,
    )
    line = path_index.line(place)
    lead = line[: mention.column - 1]
    if lead.endswith("/"):
        # `broken-import` judges the variables of a published skill.
        is_own = path_index.side.context.root is None and bool(re.search(_SKILL_VARIABLE, lead))
    elif mention.markup == "fence" and not re.search(_RUNS, lead):
        is_own = False
    elif target == mention.path and "/" in item.path:
        # A published skill's path in its own repository means nothing once it is installed.
        is_own = path_index.side.context.root is None and target.endswith(_READ_OR_RUN)
    else:
        folder, _, rest = mention.path.partition("/")
        is_own = bool(rest) and _is_own_folder(path_index, parent(item.path), folder)
    if (
        not is_own
        or is_placeholder(mention.written)
        or re.search(_KEPT_AT_RUN_TIME, mention.path)
        or may_be_left_out(mention, line)
        or is_example(place, line)
        or re.search(_SUPPOSES, line)
    ):
        return False
    return not is_only_a_sample(place, item.text) and not is_supplied(item, target)


def _is_own_folder(path_index: PathIndex, skill: str, name: str) -> bool:
    tree = path_index.tree
    if skill and tree.is_dir(join(skill, name)):
        return True
    # A published skill may mean the `scripts/` of its user's project.
    is_published = path_index.side.context.root is not None
    customary = ("references",) if is_published else ("references", "scripts", "assets")
    return name in customary and (not skill or not tree.is_dir(name))
