"""What the caller decides about the runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rerunner.runs.isolation import KINDS
from rerunner.runs.records import Progress
from rerunner.runs.site import Site

if TYPE_CHECKING:
    from rerunner.gateway.script import Script


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    # Where each run's transcript, diff and check output go.
    out: Path
    # The caller's variables: credentials, PATH, and whatever the suite passes on.
    environ: Mapping[str, str] = field(repr=False)
    task_ids: tuple[str, ...] = ()
    runs: int | None = None
    jobs: int | None = None
    # The kinds that will do, best first.
    isolation: tuple[str, ...] = KINDS
    script: Script | None = None
    # Entered by the caller, which leaves it once the report is safe.
    site: Site = field(default_factory=Site)
    progress: Callable[[Progress], None] = lambda _: None
