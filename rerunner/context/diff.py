"""How one agent's context differs between the two sides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rerunner.context.change import Change, Status
from rerunner.context.model import Context, Item
from rerunner.context.references import is_file_shaped
from rerunner.masking import mask
from rerunner.repo.patterns import is_ignored
from rerunner.repo.sides import Sides

MAX_PATCH_LINES = 200
MAX_PATCH_LINE_CHARACTERS = 500
# Aligning lines can take quadratic time. Past this, the stretch that differs counts as replaced whole.
MAX_ALIGNED_LINES = 3000

_Key = tuple[str, ...]


def diff(sides: Sides, base: Context, head: Context) -> tuple[Change, ...]:
    """One row for each item of either side, in head's order, and one for each import that leads nowhere."""
    old, new = ({_key(item, item.path): item for item in context.items} for context in (base, head))
    for key, item in list(old.items()):
        moved = _key(item, sides.renames.get(item.path, item.path))
        if key not in new and moved in new and moved not in old:
            old[moved] = old.pop(key)
    rows = [_row(head.agent, old.get(key), item, sides) for key, item in new.items()]
    gone = {key: _row(head.agent, item, None, sides) for key, item in old.items() if key not in new}
    for target, why in _dead_imports(sides, base, head):
        row = gone.get(("file", target)) or Change(head.agent, "import", target, target, "missing")
        gone["file", target] = replace(
            row, status="missing", renamed_to=sides.renames.get(target), detail=why
        )
    return (*rows, *gone.values())


def _key(item: Item, path: str) -> _Key:
    """A file stays the same item when it is reached in another way: AGENTS.md, once imported."""
    if not item.is_file:
        return (item.kind, path, item.name)
    return ("file" if item.kind in ("instructions", "import", "rule") else item.kind, path)


def _dead_imports(sides: Sides, base: Context, head: Context) -> Iterator[tuple[str, str]]:
    tree = sides.head.tree
    had = {item.path for item in base.items}
    for reference in reversed(head.references):
        target = reference.target
        if reference.kind != "import" or not target or tree.resolve(target) or tree.in_submodule(target):
            continue
        meant = is_file_shaped(reference.written) and not reference.incidental
        if target in had or (meant and not is_ignored(tree, target)):
            yield target, f"imported by {reference.path}:{reference.line}"


def _row(agent: str, old: Item | None, new: Item | None, sides: Sides) -> Change:
    item = new or old
    assert item
    status = _status(old, new, sides)
    patch = _patch(old.text if old else "", new.text if new else "")
    return Change(
        agent=agent,
        kind=item.kind,
        name=item.name,
        path=item.path,
        status=status,
        when_base=old.when if old else None,
        when_head=new.when if new else None,
        lines_added=sum(line.startswith("+") for line in patch),
        lines_removed=sum(line.startswith("-") for line in patch),
        start_tokens_delta=(new.start_tokens if new else 0) - (old.start_tokens if old else 0),
        renamed_from=old.path if old and status == "renamed" else None,
        renamed_to=sides.renames.get(item.path) if new is None else None,
        detail=_detail(old, new),
        patch=_shown(patch),
    )


def _status(old: Item | None, new: Item | None, sides: Sides) -> Status:
    if old is None or new is None:
        return "added" if new else "removed"
    if old.path != new.path:
        return "renamed"
    same = (old.name, old.text, old.when, set(old.triggers)) == (
        new.name,
        new.text,
        new.when,
        set(new.triggers),
    )
    # A file too large to read has no text to compare.
    unread = new.is_file and not new.text and new.path in sides.changed
    return "unchanged" if same and not unread else "changed"


def _detail(old: Item | None, new: Item | None) -> str | None:
    if new and new.when == "never":
        return mask(new.why)
    details = dict.fromkeys(item.detail for item in (old, new) if item and item.detail)
    return mask(" → ".join(details)) or None


def _patch(old: str, new: str) -> list[str]:
    """Unified hunks, without file headers."""
    if old == new:
        return []
    import difflib

    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if max(len(before), len(after)) <= MAX_ALIGNED_LINES:
        return list(difflib.unified_diff(before, after, lineterm=""))[2:]
    start = _common_length(before, after)
    end = _common_length(before[start:][::-1], after[start:][::-1])
    removed, added = before[start : len(before) - end], after[start : len(after) - end]
    header = f"@@ -{start + 1},{len(removed)} +{start + 1},{len(added)} @@"
    return [header, *(f"-{line}" for line in removed), *(f"+{line}" for line in added)]


def _common_length(left: list[str], right: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    return next(differing, min(len(left), len(right)))


def _shown(patch: list[str]) -> str | None:
    # Masked before it is cut, so that no half of a secret is left.
    lines = mask("\n".join(patch[:MAX_PATCH_LINES])).split("\n")
    lines = [
        line if len(line) <= MAX_PATCH_LINE_CHARACTERS else f"{line[:MAX_PATCH_LINE_CHARACTERS]}…"
        for line in lines
    ]
    if len(patch) > MAX_PATCH_LINES:
        lines.append(f"… {len(patch) - MAX_PATCH_LINES:,} more lines")
    return "\n".join(lines) or None
