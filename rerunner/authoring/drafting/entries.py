"""The suite-wide entries that wait in the file of proposals, and their way into the suite."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

import tomlkit

from rerunner.authoring.drafting.records import DraftedEntry
from rerunner.authoring.mining.proposals import Proposals
from rerunner.authoring.suite_file import readable
from rerunner.common.masking import mask
from rerunner.common.text import printable
from rerunner.suite.expectations import Entry

_DECLINED = "# declined entry: "


class EntryProposals:
    """The proposed `expect` and `avoid` entries. Each has its rule in a comment on its own line."""

    def __init__(self, proposals: Proposals) -> None:
        self._waiting, self._accepted = proposals.waiting, proposals.accepted

    def waiting(self) -> list[Entry]:
        return list(self._waiting.suite().entries)

    def add(self, rules: Iterable[DraftedEntry]) -> list[DraftedEntry]:
        """Saves and returns the entries that are not in the suite, waiting or declined."""
        known = {*self._accepted.suite().entries, *self.waiting()}
        notes = set(self._waiting.text().splitlines())
        document, saved = self._waiting.document(), []
        for rule in rules:
            if rule.entry not in known and _declined_line(rule.entry).strip() not in notes:
                _append(document, rule.entry, printable(mask(f"{rule.at}: {rule.quote}")))
                known.add(rule.entry)
                saved.append(rule)
        if saved:
            self._waiting.save(document)
        return saved

    def rule(self, entry: Entry) -> str:
        """The comment beside an entry. Empty if it has none."""
        document: Any = self._waiting.document()
        written = document.get(entry.table, {}).get(entry.key, ())
        value = next((each for each in written if each == entry.pattern), None)
        found = value and re.search(rf"{re.escape(value.as_string())},? *# (.*)", written.as_string())
        return found[1].strip() if found else ""

    def shown(self, entry: Entry) -> str:
        """The entry as a suite has it, below its rule."""
        table = tomlkit.dumps({entry.table: {entry.key: [readable(entry.pattern)]}})
        return f"# {rule}\n{table}" if (rule := self.rule(entry)) else table

    def accept(self, entry: Entry) -> None:
        """Moves an entry from the proposals to the suite."""
        if entry not in self._accepted.suite().entries:
            # A line's number goes stale in a file that is kept.
            comment = re.sub(r":\d+: ", ": ", self.rule(entry), count=1)
            document = self._accepted.document()
            _append(document, entry, comment)
            self._accepted.save(document)
        self._remove(entry)

    def decline(self, entry: Entry) -> None:
        """Removes an entry, and notes it so that it is not proposed again."""
        self._remove(entry, _declined_line(entry))

    def _remove(self, entry: Entry, first_line: str = "") -> None:
        document: Any = self._waiting.document()
        table = document[entry.table]
        while entry.pattern in table[entry.key]:
            table[entry.key].remove(entry.pattern)
        if not table[entry.key]:
            del table[entry.key]
        if not document[entry.table]:
            del document[entry.table]
        self._waiting.save(document, first_line)


def _declined_line(entry: Entry) -> str:
    return f"{_DECLINED}{json.dumps(entry.name)}\n"


def _append(document: Any, entry: Entry, comment: str) -> None:
    if entry.table not in document:
        document[entry.table] = tomlkit.table()
    if entry.key not in document[entry.table]:
        document[entry.table][entry.key] = tomlkit.array()
    written = document[entry.table][entry.key]
    written.add_line(readable(entry.pattern), comment=comment or None)
    written.multiline(True)
