"""A review that several jobs share: each shard's report, and the last job's joining of them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.report.record import Report
from rerunner.report.shards import gather_files, read_parts
from rerunner.runs.records import Shard


def as_shard(report: Report, index: int, of: int) -> Report:
    """A report that no runs made has no plan, and must still be counted."""
    return report if report.shard else replace(report, shard=Shard(index, of, "", ()))


def merged(folder: Path, preview: Report, out: Path) -> Report:
    """`layer_one` is this job's own, and names the commits that the shards must have compared."""
    # It needs the packages of the runs, which a job that only checks does not install.
    from rerunner.report.merging import merge

    if not any(folder.glob("**/report.json")):
        raise RerunnerError(f"every shard is missing from {folder}. Download their folders there first.")
    parts = read_parts([folder])
    first = parts[0].report
    base, head = preview.base.sha, preview.head.sha
    if (first.base.sha, first.head.sha) != (base, head):
        raise RerunnerError(
            f"the shards compare {first.base.sha} with {first.head.sha}, and this job {base} "
            f"with {head}. Run every job again."
        )
    gather_files(parts, out)
    return merge(parts)
