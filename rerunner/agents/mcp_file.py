"""Validates the `{"mcpServers": {…}}` file that several agents read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from rerunner.common.values import Table, as_dict
from rerunner.context.config_file import Flaw
from rerunner.context.json_document import JsonPath
from rerunner.context.shapes import OBJECT, Mismatch, mismatches

SERVERS = "mcpServers"


def server_file_flaws(
    values: Table, entry_mismatches: Callable[[Any, JsonPath], list[Mismatch]], effect: str
) -> Iterator[Flaw]:
    """Yields an MCP file's flaws. `effect` is what the agent does about a malformed server."""
    if values and SERVERS not in values and "PLUGIN_ROOT" not in str(values):
        # Right for a plugin's file, and for another tool's of the same name.
        fix = 'Put the servers in `{"mcpServers": {…}}`, unless the file is for a plugin or another tool.'
        yield Flaw(Mismatch((), f"The file has no `{SERVERS}`", fix), certain=False)
    yield from map(Flaw, mismatches(values.get(SERVERS, {}), OBJECT, (SERVERS,)))
    for name, entry in as_dict(values, SERVERS).items():
        yield from (Flaw(fault, effect) for fault in entry_mismatches(entry, (SERVERS, name)))
