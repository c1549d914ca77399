"""Adds what MCP servers tell the model to the context diff. Only a running server can say."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rerunner.common.masking import mask
from rerunner.context.change import Change
from rerunner.runs.engine import RunEngine
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Comparison
from rerunner.runs.probing import ProbeResult, probe_task, run_probes

_MOST_CHARACTERS = 2000


def with_server_tools(
    engine: RunEngine, options: RunOptions, comparisons: Sequence[Comparison]
) -> tuple[Change, ...]:
    """Returns the context diff with MCP tool changes. Probes each agent with servers once a side."""
    changes = engine.inputs.changes
    served = {change.agent for change in changes if change.kind == "mcp_server"}
    in_repository = [c for c in comparisons if c.head.agent.runner and not c.head.task.install]
    first_comparisons = {c.head.agent.name: c for c in reversed(in_repository)}
    pairs = {
        name: [
            replace(arm, task=probe_task(arm.task.cwd, arm.task.setup), check_files=None) for arm in c.arms
        ]
        for name, c in first_comparisons.items()
        if name in served
    }
    seen = run_probes(engine, options, [arm for pair in pairs.values() for arm in pair]) if pairs else {}
    probe_results = {name: (seen[base], seen[head]) for name, (base, head) in pairs.items()}
    return tuple(
        with_tool_changes(change, *probe_results[change.agent], engine.secrets)
        if change.agent in probe_results
        else change
        for change in changes
    )


def with_tool_changes(change: Change, base: ProbeResult, head: ProbeResult, secrets: Sequence[str]) -> Change:
    """Adds to an MCP server's row of the diff how its tools differ between two probes."""
    if change.kind != "mcp_server" or base.error or head.error:
        return change
    before, after = (side.offer.of_server(change.name) for side in (base, head))
    # A server that did not start on one side has not changed its tools.
    if change.when_base and change.when_head and not (before and after):
        stopped = before and not head.servers.get(change.name)
        return replace(change, detail="connected on base, but not on head") if stopped else change
    lines = list(_differences(before, after))
    if not lines:
        return change
    names = dict.fromkeys(name for _, name, _ in lines)
    patch = (
        f"{sign}{name}: {' '.join(mask(text, secrets).split())[:_MOST_CHARACTERS]}"
        for sign, name, text in lines
    )
    return replace(
        change,
        status="changed" if change.status == "unchanged" else change.status,
        lines_added=change.lines_added + sum(sign == "+" for sign, _, _ in lines),
        lines_removed=change.lines_removed + sum(sign == "-" for sign, _, _ in lines),
        detail=", ".join(filter(None, [change.detail, f"tools: {', '.join(list(names)[:5])}"])),
        patch="\n".join(filter(None, [change.patch, "@@ what the server tells the model @@", *patch])),
    )


def _differences(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Yields the sign, name and description of each tool that was removed, added or reworded."""
    for name in sorted({*before, *after}):
        if before.get(name) != after.get(name):
            yield from (
                (sign, name, side[name]) for sign, side in (("-", before), ("+", after)) if name in side
            )
