"""Gathers what only an eval case's assertions read: new files, files' contents and the transcript."""

from __future__ import annotations

import shlex
from dataclasses import replace

from rerunner.agents.observation import Observation
from rerunner.grading.diffs import LEFT_OUT
from rerunner.grading.evidence import RunEvidence
from rerunner.runs.worker.workdir import Workdir
from rerunner.suite.assertions import Needs

_LIST = "find . -name .git -prune -o ! -type d -print0 2>/dev/null"
_MISSING = 3
# Read in the sandbox, so that a link which the agent made leads nowhere that the agent could not go.
_READ = f"[ -f {{0}} ] || exit {_MISSING}; cat {{0}} 2>/dev/null"


def list_files(workdir: Workdir, needs: Needs | None, timeout_s: float) -> frozenset[str] | None:
    """The workspace's files, ignored ones too. None if nothing needs them, or if they cannot all be had."""
    if not (needs and needs.created):
        return None
    listed = workdir.step(_LIST, timeout_s)
    if listed.exit_code != 0 or LEFT_OUT.search(listed.stdout):
        return None
    return frozenset(path.removeprefix("./") for path in listed.stdout.split("\0")[:-1])


def with_needs_met(
    evidence: RunEvidence,
    needs: Needs,
    workdir: Workdir,
    seen: Observation,
    transcript: str,
    at_start: frozenset[str] | None,
    timeout_s: float,
) -> RunEvidence:
    """`at_start` is what `list_files` gave before the agent ran."""
    fits_plugin_evals = bool(seen.account and seen.account.guide.fits_plugin_evals)
    has_trace = needs.trace and fits_plugin_evals and not LEFT_OUT.search(transcript)
    files: dict[str, str | None] = {}
    for path in needs.files:
        read = workdir.step(_READ.format(shlex.quote(f"./{path}")), timeout_s)
        if read.exit_code == _MISSING:
            files[path] = None
        elif read.exit_code == 0 and not LEFT_OUT.search(read.stdout):
            files[path] = workdir.mask(read.stdout)
    now = list_files(workdir, needs, timeout_s)
    return replace(
        evidence,
        created=None if now is None or at_start is None else tuple(sorted(map(workdir.mask, now - at_start))),
        files=files,
        trace=workdir.mask(transcript) if has_trace else None,
        # A custom agent's tools are taken by the names that it gives them.
        has_other_tools=bool(seen.account) and not fits_plugin_evals,
    )
