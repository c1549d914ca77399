"""Compares one agent's context on base and head, item by item."""

from __future__ import annotations

import codecs
from collections.abc import Collection, Iterator
from dataclasses import replace

from rerunner.common.masking import mask, mask_settings
from rerunner.context.change import Change, ChangeStatus
from rerunner.context.model import Capability, Context, ContextItem, Reference
from rerunner.context.patch import Patch, patch
from rerunner.context.references import is_file_shaped
from rerunner.repo.patterns import is_ignored
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree

_MOST_NAMED = 5
_LONGEST_SUBJECT = 160
_LONGEST_GLIMPSE = 70


_Key = tuple[str, ...]


def diff(sides: Sides, base: Context, head: Context) -> tuple[Change, ...]:
    """One row for each item of either side, in head's order, and one for each import that leads nowhere."""
    old, new = ({_key(item, item.path): item for item in context.items} for context in (base, head))
    for key, item in list(old.items()):
        moved = _key(item, sides.renames.get(item.path, item.path))
        if key not in new and moved in new and moved not in old:
            old[moved] = old.pop(key)
    callouts = _Callouts(base, head)
    rows = {key: _row(head.agent, old.get(key), new.get(key), sides, callouts) for key in {**new, **old}}
    for target, reference in missing_imports(sides.head.tree, head, {item.path for item in base.items}):
        row = rows.get(("file", target)) or Change(head.agent, "import", target, target, "missing")
        if row.detail is None or row.status != "missing":
            why = f"imported by {reference.path}:{reference.line}"
            moved_to = sides.renames.get(target)
            rows["file", target] = replace(
                row, status="missing", renamed_to=moved_to, detail=why, imported_by=reference.path
            )
    return tuple(rows.values())


def missing_imports(
    tree: Tree, context: Context, had: Collection[str] = ()
) -> Iterator[tuple[str, Reference]]:
    """Yields imports of a missing file that existed before (`had`) or is plainly meant to."""
    for reference in context.references:
        target = reference.target
        if reference.kind != "import" or not target or tree.resolve(target) or tree.in_submodule(target):
            continue
        meant = is_file_shaped(reference.written) and not reference.incidental
        if target in had or (meant and not is_ignored(tree, target)):
            yield target, reference


def _key(item: ContextItem, path: str) -> _Key:
    """Identifies an item across sides. A file keeps its key when it is reached in another way."""
    if not item.is_file:
        return (item.kind, path, item.name)
    return ("file" if item.kind in ("instructions", "import", "rule") else item.kind, path)


def _row(
    agent: str, old: ContextItem | None, new: ContextItem | None, sides: Sides, callouts: _Callouts
) -> Change:
    item = new or old
    assert item
    status = _status(old, new, sides)
    comparable = status != "unchanged" and not _is_unread(old) and not _is_unread(new)
    # In configuration, a name such as `DB_PASSWORD` marks a secret whatever its shape.
    hide = str if item.is_file else mask_settings
    detail = _detail(old, new)
    lines = patch(_compared(old), _compared(new)) if comparable else Patch()
    if status == "changed" and not detail and item.is_script:
        detail = _first_new_line(lines.text and hide(lines.text))
    resaved = status == "unchanged" and _was_resaved(item, sides)
    return Change(
        agent=agent,
        kind=item.kind,
        name=mask(item.name),
        path=item.path,
        status=status,
        when_base=old.when if old else None,
        when_head=new.when if new else None,
        lines_added=lines.added,
        lines_removed=lines.removed,
        start_tokens_delta=(new.start_tokens if new else 0) - (old.start_tokens if old else 0),
        renamed_from=old.path if old and status == "renamed" else None,
        renamed_to=sides.renames.get(item.path) if new is None else None,
        detail="only its line endings or encoding changed" if resaved else detail and hide(detail),
        patch=lines.text and hide(lines.text),
        callout=callouts.of(old, new),
        imported_by=item.imported_by[0] if item.imported_by else None,
        tokens_base=_loadable_tokens(old),
        tokens_head=_loadable_tokens(new),
        start_tokens=new.start_tokens if new else 0,
    )


def _first_new_line(difference: str | None) -> str | None:
    """A script has no value to show in a table, so this gives a glimpse of its edit."""
    added = (line[1:].strip() for line in (difference or "").split("\n") if line.startswith("+"))
    code = next((line for line in added if line and not line.startswith(("#", "//", "++"))), None)
    return code and f"adds: {code[:_LONGEST_GLIMPSE]}{'…' * (len(code) > _LONGEST_GLIMPSE)}"


def _loadable_tokens(item: ContextItem | None) -> int | None:
    return item.tokens if item and item.is_file and item.when != "never" else None


def _status(old: ContextItem | None, new: ContextItem | None, sides: Sides) -> ChangeStatus:
    if old is None or new is None:
        return "added" if new else "removed"
    if old.path != new.path:
        return "renamed"
    before, after = (
        (item.name, item.text.removesuffix("\n"), item.when, set(item.triggers), item.truncated)
        for item in (old, new)
    )
    unknown = (_is_unread(old) or _is_unread(new)) and new.path in sides.changed
    return "unchanged" if before == after and not unknown else "changed"


def _is_unread(item: ContextItem | None) -> bool:
    """Whether an item has content but no text to compare, as when it is too large to read."""
    return item is not None and not item.text and item.bytes > len(codecs.BOM_UTF8)


def _was_resaved(item: ContextItem, sides: Sides) -> bool:
    if not item.is_file or item.path not in sides.changed:
        return False
    return sides.base.tree.read(item.path) != sides.head.tree.read(item.path)


def _compared(item: ContextItem | None) -> str:
    if item is None or item.is_file or item.name == item.path:
        return item.text if item else ""
    # With its key a secret can be told; without commas, one more entry in a list is one more line.
    return f'"{item.name}": {item.text}'.replace(",\n", "\n")


def _detail(old: ContextItem | None, new: ContextItem | None) -> str | None:
    if new and new.when == "never":
        return mask(new.why)
    before, after = (item.detail if item else None for item in (old, new))
    if new and before and not after:
        return mask(f"was {before}")
    return mask(" → ".join(dict.fromkeys(filter(None, (before, after))))) or None


class _Callouts:
    """Describes the capabilities that a change gains. A rule that only moved between files is no gain."""

    def __init__(self, base: Context, head: Context) -> None:
        self._before, self._after = (
            {
                (capability.words, capability.subject)
                for item in context.items
                for capability in item.capabilities
            }
            for context in (base, head)
        )

    def of(self, old: ContextItem | None, new: ContextItem | None) -> str | None:
        gained = [
            capability for capability in (new.capabilities if new else ()) if self._is_gained(capability)
        ]
        lifted = [
            capability for capability in (old.capabilities if old else ()) if self._is_lifted(capability)
        ]
        subjects: dict[str, list[str]] = {}
        for capability in dict.fromkeys(gained + lifted):
            subjects.setdefault(capability.words, []).append(capability.subject)
        return " ".join(_sentence(words, named) for words, named in subjects.items()) or None

    def _is_gained(self, capability: Capability) -> bool:
        return not capability.restricts and (capability.words, capability.subject) not in self._before

    def _is_lifted(self, capability: Capability) -> bool:
        heirs = {(capability.words, capability.subject), (capability.outdone_by, capability.subject)}
        return capability.restricts and heirs.isdisjoint(self._after)


def _sentence(words: str, subjects: list[str]) -> str:
    named = ", ".join(f"`{_short(subject)}`" for subject in subjects[:_MOST_NAMED] if subject)
    rest = f" and {len(subjects) - _MOST_NAMED:,} more" if len(subjects) > _MOST_NAMED else ""
    return f"{mask(words)} {named}".rstrip() + f"{rest}."


def _short(subject: str) -> str:
    # A backtick would end the code span early.
    line = " ".join(mask(subject).replace("`", "'").split())
    return line if len(line) <= _LONGEST_SUBJECT else f"{line[:_LONGEST_SUBJECT]}…"
