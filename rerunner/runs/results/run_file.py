"""Writes each run down as it ends, so that nothing paid for is lost if the review is killed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from rerunner.common.masking import mask
from rerunner.runs.records import Run


def keep(run: Run, out: Path, secrets: Sequence[str]) -> Run:
    """Writes a run's `run.json`, and returns the run with its secrets masked."""
    shown = masked(run, secrets)
    if run.files:
        with suppress(OSError):  # a full disk must not cost the report too
            (out / run.files / "run.json").write_text(json.dumps(asdict(shown), indent=1))
    return shown


def masked(run: Run, secrets: Sequence[str]) -> Run:
    """Masks secrets in a run. Call it after the rules are checked: a passed value can be part of a path."""

    def hide(text: str) -> str:
        return mask(text, secrets)

    return replace(
        run,
        error=run.error and hide(run.error),
        loaded=run.loaded and tuple(replace(file, path=hide(file.path)) for file in run.loaded),
        tools=run.tools and {hide(name): count for name, count in run.tools.items()},
        touched=run.touched and tuple(map(hide, run.touched)),
        opened=run.opened and tuple(map(hide, run.opened)),
        glimpsed=run.glimpsed and tuple(map(hide, run.glimpsed)),
    )


def masked_for_cache(run: Run, secrets: Sequence[str]) -> Run | None:
    """The run as it may be cached. None if a path is masked: the file would later seem not to have loaded."""
    shown = masked(run, secrets)
    is_intact = (shown.loaded, shown.opened, shown.glimpsed) == (run.loaded, run.opened, run.glimpsed)
    return shown if is_intact else None
