"""Reads the rules that plainly order or forbid a command or a path. No model is asked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rerunner.authoring.drafting.records import DraftedEntry, HandbookSection
from rerunner.repo.tree import Tree
from rerunner.suite.expectations import Entry


def plain_rules(sections: Sequence[HandbookSection], tree: Tree) -> Iterator[DraftedEntry]:
    """Yields an entry for each rule that holds in every run."""
    for section in sections:
        for hit in re.finditer(r"(?m)^(?:- )?(Never run `([a-z][a-z ]+)`\.)$", section.text):
            yield DraftedEntry(Entry("avoid", "commands", hit[2]), section.name, section.path, hit[1])
