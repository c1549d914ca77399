"""Finds changed settings whose effect a run cannot show: it approves prompts or overrides them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from rerunner.common.records import record
from rerunner.context.model import Context, ContextItem

# "hidden": runs do not show it. "seen": they do, as for a deny rule that takes the place of an allow rule.
# "assumed": they behave as if it were set, so only its loss is hidden.
Effect = Literal["hidden", "seen", "assumed"]


@record
class HiddenSetting:
    """One setting or permission rule whose effect a run may hide."""

    path: str
    name: str
    value: Any
    # Why every run overrides it, as a clause. None: it is hidden only while prompts are approved.
    overridden: str | None = None
    effect: Effect = "hidden"
    # What the two sides are compared by, where that is not the name: one rule of a list, say.
    key: str | None = None
    # It belongs to a skill or a server, and is no change of its own when that comes or goes.
    needs_both_sides: bool = False


def changed(base: Iterable[HiddenSetting], head: Iterable[HiddenSetting]) -> Iterator[HiddenSetting]:
    """The settings that differ between the sides in a way that the runs do not show."""
    before, after = _by_key(base), _by_key(head)
    for key in before | after:
        old, new = before.get(key, []), after.get(key, [])
        if _values(old) == _values(new) or any(setting.effect != "hidden" for setting in new):
            continue
        if any(setting.effect == "seen" for setting in old):
            continue
        setting = old[0] if old and old[0].effect == "assumed" else (new or old)[0]
        if (old and new) or not setting.needs_both_sides:
            yield setting


def _by_key(settings: Iterable[HiddenSetting]) -> dict[str, list[HiddenSetting]]:
    found: dict[str, list[HiddenSetting]] = {}
    for setting in settings:
        found.setdefault(setting.key or setting.name, []).append(setting)
    return found


def _values(settings: list[HiddenSetting]) -> set[str]:
    """Returns the settings' values in a form that ignores the order of a list's entries."""
    values = (s.value if isinstance(s.value, list) else [s.value] for s in settings)
    return {json.dumps(entry, sort_keys=True) for entries in values for entry in entries}


def in_effect(context: Context, kind: str) -> Iterator[tuple[ContextItem, Any]]:
    """Each setting, hook or MCP server that applies, with its value. A whole file has none."""
    for item in context.items:
        if item.kind == kind and item.when != "never" and item.name != item.path:
            yield item, json.loads(item.text)


def hidden_by_name(context: Context, approval: str, overridden: Mapping[str, str]) -> Iterator[HiddenSetting]:
    """Yields the settings that approving prompts hides, and those that a run overrides.

    `approval` and the keys of `overridden` are regular expressions for a setting's dotted name.
    """
    for item, value in in_effect(context, "setting"):
        why = next((why for names, why in overridden.items() if re.fullmatch(names, item.name)), None)
        if why or re.fullmatch(approval, item.name):
            yield HiddenSetting(item.path, item.name, value, why)


def prompt_hooks(context: Context, *events: str) -> Iterator[HiddenSetting]:
    """The hooks of events that happen only when the agent would ask."""
    for item, value in in_effect(context, "hook"):
        if item.name.partition("(")[0] in events:
            yield HiddenSetting(item.path, f"hooks.{item.name}", value)
