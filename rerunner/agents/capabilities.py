"""What an agent's settings let it do, looked up by each setting's dotted name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from rerunner.common.values import as_texts
from rerunner.context.model import Capability


@dataclass(frozen=True)
class SettingCapabilities:
    # Settings whose text, or each entry of whose list, is the subject of a power.
    by_entry: Mapping[str, Capability]
    # Settings that give a power when they have one value.
    by_value: Mapping[tuple[str, str | bool], Capability] = field(default_factory=dict)

    def __call__(self, name: str, value: object) -> Iterator[Capability]:
        if name in self.by_entry:
            yield from (self.by_entry[name]._replace(subject=entry) for entry in as_texts(value))
        elif isinstance(value, str | bool) and (name, value) in self.by_value:
            yield self.by_value[name, value]
