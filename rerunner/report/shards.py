"""Reads the shards' folders, makes sure that they are one whole review, and gathers their files."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.report.record import Report
from rerunner.report.store import read, replacing_output
from rerunner.runs.records import Shard

_AGAIN = "Run every shard again, on the same commits and with the same options."


@dataclass(frozen=True)
class Part:
    folder: Path
    report: Report
    shard: Shard


def read_parts(paths: Iterable[Path]) -> list[Part]:
    """Every shard once, in order. A path is a shard's folder or report, or a folder of such folders."""
    found = (each for path in paths for each in _reports_in(path))
    parts = sorted(map(_part, found), key=lambda part: part.shard.index)
    _require_alike(parts)
    _require_each_once(parts)
    return parts


def gather_files(parts: Sequence[Part], out: Path) -> None:
    for part in parts:
        folder = part.folder.resolve()
        if folder == out.resolve() or folder.is_relative_to(out.resolve() / "runs"):
            raise RerunnerError(f"merging into {out} would overwrite a shard. Choose another --out.")
    with replacing_output(out):
        for part in parts:
            folder = part.folder.resolve()
            for file in folder.glob("runs/**/*"):
                # A link would bring one of this machine's files into the artifact.
                if file.is_file() and file.resolve() == file:
                    _copy(file, out / file.relative_to(folder))


def _copy(file: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    except OSError as error:
        raise RerunnerError(
            f"cannot copy {file} to {target}: {error.strerror}. Choose another --out."
        ) from None


def _reports_in(path: Path) -> list[Path]:
    if (path / "report.json").exists():
        return [path]
    return sorted(path.glob("*/report.json")) or [path]


def _part(path: Path) -> Part:
    report = read(path)
    if not (shard := report.shard):
        raise RerunnerError(f"{path} is not a shard's report. Merge only those of `run --shard I/N`.")
    if report.plan:
        raise RerunnerError(f"{path} is the report of a dry run. Run that shard without --dry-run.")
    if not 1 <= shard.index <= shard.of <= 999 or len(report.tasks) not in (0, len(shard.places)):
        raise RerunnerError(f"{path} is damaged: its `shard` does not fit it. Run that shard again.")
    return Part(path if path.is_dir() else path.parent, report, shard)


def _require_alike(parts: Sequence[Part]) -> None:
    # A shard that CI held back, or could not start, never came to have a plan.
    first = next((part for part in parts if part.shard.plan), parts[0])
    for part in parts:
        ours, theirs = first.report, part.report
        differences = {
            "the number of shards": first.shard.of != part.shard.of,
            "their commits": (ours.base.sha, ours.head.sha) != (theirs.base.sha, theirs.head.sha),
            "Rerunner's version": ours.rerunner_version != theirs.rerunner_version,
            "their files, suite, agents or options": part.shard.plan not in ("", first.shard.plan),
        }
        if what := next((what for what, differs in differences.items() if differs), None):
            raise RerunnerError(f"the shards in {first.folder} and {part.folder} differ in {what}. {_AGAIN}")


def _require_each_once(parts: Sequence[Part]) -> None:
    total = parts[0].shard.of
    seen: dict[int, Path] = {}
    for part in parts:
        if (index := part.shard.index) in seen:
            raise RerunnerError(
                f"shard {index}/{total} is repeated, in {seen[index]} and {part.folder}. Give it once."
            )
        seen[index] = part.folder
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if index not in seen]:
        raise RerunnerError(f"missing shard {', '.join(missing)}. Run what is missing, then merge again.")
    places = [place for part in parts for place in part.shard.places]
    if len(set(places)) < len(places):
        raise RerunnerError(f"the shards do not match: two of them ran the same task. {_AGAIN}")
