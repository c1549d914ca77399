"""Turns an agent's settings into the capabilities that they grant or restrict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import field

from rerunner.common.records import record
from rerunner.common.values import as_texts
from rerunner.context.model import Capability


@record
class SettingCapabilities:
    """A table from dotted setting names to capabilities. Call it with a name and a value."""

    # Settings whose text, or each entry of whose list, is the subject of a capability.
    by_entry: Mapping[str, Capability]
    # Settings that give a capability when they have one value.
    by_value: Mapping[tuple[str, str | bool], Capability] = field(default_factory=dict)

    def __call__(self, name: str, value: object) -> Iterator[Capability]:
        if name in self.by_entry:
            yield from (self.by_entry[name]._replace(subject=entry) for entry in as_texts(value))
        elif isinstance(value, str | bool) and (name, value) in self.by_value:
            yield self.by_value[name, value]
