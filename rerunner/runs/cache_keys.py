"""Digests of everything that could change a run."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from pathlib import Path

from rerunner.agents.packages import Installation
from rerunner.gateway.prices import Price
from rerunner.repo.listing import SUBMODULE, SYMLINK, Entry
from rerunner.repo.workspace import Snapshot
from rerunner.runs.engine import RunEngine
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.snapshots import submodule_states
from rerunner.suite.assertions import needs_of
from rerunner.suite.fields import in_cache_key

# Not our version, since an upgrade must find the runs that were paid for. Raise it with a change that can
# alter a run's outcome, such as what an agent is started with.
_WAY_OF_RUNNING = 1
# The same for the built-in agents alone. Raising it leaves custom agents' runs in use.
_WAY_OF_RUNNING_BUILT_IN = 2
# Ours, GitLab's, and a GitHub runner's.
_IMAGE_VARIABLES = ("RERUNNER_IMAGE_ID", "CI_JOB_IMAGE", "ImageOS", "ImageVersion")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def files_digest(root: Path, entries: Mapping[str, Entry]) -> str:
    """The same for a file on disk as for that file once committed."""
    return digest(
        sorted((path, mode, oid or _blob_id(root / path, mode)) for path, (mode, oid) in entries.items())
    )


def arm_key(arm: Arm, engine: RunEngine, options: RunOptions) -> str:
    suite = engine.inputs.suite
    return digest(
        _WAY_OF_RUNNING,
        # Equal sides must still not share their runs.
        arm.side,
        _snapshot_digest(arm.snapshot),
        # Stored keys have these two constants.
        sorted([("line", 0), ("runs", 0), *in_cache_key(arm.task)]),
        arm.check_files and hashlib.sha256(arm.check_files.archive).hexdigest(),
        _agent(arm.agent),
        arm.model,
        sorted((model, _given(price)) for model, price in suite.prices.items()),
        options.script,
        # A token for `setup` changes often and changes no run.
        suite.setup_env,
        [(name, options.environ.get(name)) for name in (*suite.pass_env, *_IMAGE_VARIABLES)],
        (engine.worker_config.sandbox.name, platform.system(), platform.machine()),
        # Each only where it applies, so that all other keys stay as they were.
        *([(_WAY_OF_RUNNING_BUILT_IN, suite.permissions)] if arm.agent.runner else []),
        *sorted(in_cache_key(suite)),
        *([_installation_digest(arm.installation)] if arm.installation else []),
        *([(arm.scaffold.script, hashlib.sha256(arm.scaffold.archive).hexdigest())] if arm.scaffold else []),
        # A run keeps only the files that its assertions read.
        *filter(None, [needs_of(arm.task.assertions)]),
    )


@lru_cache(maxsize=64)
def _installation_digest(installation: Installation) -> str:
    tree, files = installation.tree, installation.files
    return digest(
        tree and files_digest(tree.root, {path: tree.entries[path] for path in files.values()}),
        [sorted(each.items()) for each in (files, installation.links, installation.written)],
        installation.plugins,
    )


def _given(record: Price) -> list[tuple[str, object]]:
    """Without the fields at their defaults, so that a field which a later release adds changes no key."""
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return sorted((field.name, value) for field, value in values if value != field.default)


@lru_cache(maxsize=64)
def _snapshot_digest(snapshot: Snapshot) -> str:
    files, submodules = files_digest(snapshot.source, snapshot.entries), submodule_states(snapshot)
    if snapshot.contents:
        files = digest(files, sorted(snapshot.contents.items()))
    return digest(files, submodules) if submodules else files


def _agent(agent: ReadyAgent) -> object:
    if not agent.runner:
        return agent.name, agent.command, _outside_programs(agent.command)
    access = agent.access
    if access is None:
        return agent.name, agent.version
    settings = sorted((name, value) for name, value in access.env.items() if value not in access.secrets)
    return (
        agent.name,
        agent.version,
        access.source,
        access.forwarding and access.forwarding.base_url,
        settings,
    )


def _outside_programs(command: str) -> list[str | None]:
    """A custom agent has no version, but a script that its command names by full path stands for one."""
    with suppress(ValueError):
        programs = [
            word for word in shlex.split(command)[:2] if word.startswith("/") and os.path.isfile(word)
        ]
        return [_blob_id(Path(program), "") for program in programs]
    return []


def _blob_id(file: Path, mode: str) -> str | None:
    try:
        if mode == SYMLINK:
            data = os.fsencode(os.readlink(file))
        else:
            data = b"" if mode == SUBMODULE else file.read_bytes()
    except OSError:
        return None
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
