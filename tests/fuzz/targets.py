"""The parsers to fuzz. Each takes any bytes, and may refuse them only with a RerunnerError."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from rerunner import agents
from rerunner.agents import custom
from rerunner.agents.interface import RunPaths
from rerunner.agents.output import AgentOutput
from rerunner.checks.pipeline import review_context
from rerunner.common.errors import RerunnerError
from rerunner.common.values import as_text, json_object
from rerunner.repo.sides import Side, Sides
from rerunner.report.render import json_format
from rerunner.runs.records import Run
from rerunner.suite.read import read_suite
from tests.fuzz import seeds
from tests.report.samples import report, task
from tests.support.blobs import tree_of

# An input's first byte chooses the agent and the file. The rest is that file.
IMPORTERS = [
    ("claude-code", "CLAUDE.md"),
    ("gemini", "GEMINI.md"),
    ("claude-code", ".claude/skills/s/SKILL.md"),
    ("gemini", "src/GEMINI.md"),
    ("claude-code", ".claude/rules/r.md"),
    ("cursor", ".cursor/rules/r.mdc"),
]
WITH_FRONTMATTER = [
    *(("claude-code", f".claude/{name}.md") for name in ("rules/r", "skills/s/SKILL", "agents/a")),
    ("codex", ".codex/skills/s/SKILL.md"),
    *(("gemini", f".gemini/{name}.md") for name in ("skills/s/SKILL", "agents/a")),
    *(("opencode", f".opencode/{name}.md") for name in ("skills/s/SKILL", "agents/a")),
    *(("cursor", f".cursor/{name}") for name in ("skills/s/SKILL.md", "rules/r.mdc")),
]
SETTINGS = [
    *(("claude-code", name) for name in (".claude/settings.json", ".mcp.json")),
    *(("codex", f".codex/{name}") for name in ("config.toml", "hooks.json")),
    ("gemini", ".gemini/settings.json"),
    ("opencode", "opencode.json"),
    *(("cursor", f".cursor/{name}.json") for name in ("mcp", "cli", "hooks")),
]
_NEIGHBOURS = {"AGENTS.md": b"Text.\n", "a.md": b"@docs/b.md\n", "docs/b.md": b"@../a.md\n", "src/x.ts": b""}
_TASK = task("t", 0, 0)
_LOGS = {
    "claude-code": ("notes/loaded.jsonl", "home/.claude/projects/p/s.jsonl"),
    "gemini": ("home/.gemini/tmp/p/chats/s.jsonl",),
    "copilot": ("home/.copilot/session-state/s/events.jsonl",),
    "custom": ("notes/result.json",),
}


@dataclass(frozen=True)
class Target:
    read: Callable[[bytes], object]
    seeds: Callable[[], list[bytes]]

    def run(self, data):
        with suppress(RerunnerError):
            self.read(data)


def _check(run_paths, data):
    """Runs the checks on a change that adds the file."""
    agent, path = run_paths[sum(data[:1]) % len(run_paths)]
    base, head = (
        Side("ref", None, tree_of(files)) for files in (_NEIGHBOURS, {**_NEIGHBOURS, path: data[1:]})
    )
    agents.loader(agent).load(head.tree, touch=["src/x.ts"])
    review = review_context(Sides(None, base, head, frozenset([path]), {}), None, [agent])
    return _saved(report(context=review.changes, findings=review.findings, notes=review.notes))


def _suite(data):
    # The commands' lines are keyed by pairs, and are in no JSON.
    return _strict_json(json_format.as_json(replace(read_suite(data, "rerunner.toml"), command_lines={})))


def _stream(agent, data):
    """The first line has the exit code and stderr. The rest is stdout, and each of the agent's logs."""
    first, _, stream = data.partition(b"\n")
    process = json_object(first.decode(errors="replace")) or {}
    code = process.get("exit_code")
    directory = Path(_scratch().name, agent)
    for name in _LOGS.get(agent, ()):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(stream)
    output = AgentOutput(
        exit_code=code if type(code) is int and abs(code) < 256 else None,
        stdout=stream.decode(errors="replace"),
        stderr=as_text(process.get("stderr")),
        run_paths=RunPaths(PurePosixPath("/sandbox")),
        cwd="",
        directory=directory,
    )
    seen = (custom if agent == "custom" else agents.runner(agent)).observe(output)
    # A custom agent that ended well may still have written a result that cannot be read.
    if seen.ending not in ("finished", "limit") or agent != "custom":
        assert (seen.ending in ("finished", "limit")) == (seen.error is None)
    assert (seen.cost_usd or 0) >= 0 and (seen.turns or 0) >= 0
    for path in (*(file.path for file in seen.loaded or ()), *(seen.touched or ()), *(seen.opened or ())):
        assert b"\0" not in os.fsencode(path)
    observed = {field.name: getattr(seen, field.name) for field in fields(Run) if hasattr(seen, field.name)}
    return _saved(report(tasks=(replace(_TASK, runs=(Run("head", "failed", True, **observed),)),)))


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="rerunner-fuzz-")


def _saved(original):
    text = json_format.render(original)
    try:
        again = json_format.render(json_format.load(text.encode(), "report.json"))
    except RerunnerError as error:
        raise AssertionError("the report cannot be read back") from error
    assert _strict_json(again) == _strict_json(text)
    return text


def _strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


TARGETS = {
    "imports": Target(partial(_check, IMPORTERS), partial(seeds.imports, IMPORTERS)),
    "frontmatter": Target(partial(_check, WITH_FRONTMATTER), partial(seeds.frontmatter, WITH_FRONTMATTER)),
    "settings": Target(partial(_check, SETTINGS), partial(seeds.settings, SETTINGS)),
    "suite": Target(_suite, seeds.suites),
    **{
        f"{agent}-stream": Target(partial(_stream, agent), partial(seeds.streams, agent))
        for agent in (*agents.AGENTS, "custom")
    },
}
