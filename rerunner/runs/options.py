"""What the caller decides about the runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING

from rerunner.common.records import record
from rerunner.runs.cleanup import CleanupScope
from rerunner.runs.isolation import KINDS
from rerunner.runs.records import Progress

if TYPE_CHECKING:
    from rerunner.gateway.script import Script


@record(kw_only=True)
class RunOptions:
    """The caller's choices for the runs: where output goes, which tasks run, and how."""

    # Where each run's transcript, diff and check output go.
    out: Path
    # The caller's variables: credentials, PATH, and whatever the suite passes on.
    environ: Mapping[str, str] = field(repr=False)
    task_ids: tuple[str, ...] = ()
    runs: int | None = None
    jobs: int | None = None
    # The kinds that will do, best first.
    isolation: tuple[str, ...] = KINDS
    root_cause: bool = False
    # The folder of earlier runs. None: use none and keep none.
    cache: Path | None = None
    # This review's place among those that share the work, from 1, and their number.
    shard: tuple[int, int] | None = None
    dry_run: bool = False
    # In a dry run: send each model one small request, to learn whether the key can use it.
    try_model: bool = False
    script: Script | None = None
    # Entered by the caller, which leaves it once the report is safe.
    cleanup: CleanupScope = field(default_factory=CleanupScope)
    progress: Callable[[Progress], None] = lambda _: None
