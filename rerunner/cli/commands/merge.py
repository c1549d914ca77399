"""`rerunner merge`: the shards of a review as one report."""

from __future__ import annotations

import argparse
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.output import INTERRUPTED, say
from rerunner.cli.show import show
from rerunner.common.errors import CannotRun
from rerunner.common.files import user_cache
from rerunner.report.places import remember
from rerunner.report.shards import gather_files, merge, read_shards
from rerunner.report.store import save

EXAMPLES = ("rerunner merge shards/1 shards/2 --out report",)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="a shard's --out, or a folder of those"
    )
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    out = (args.out or user_cache("reports", "merged")).absolute()
    parts = read_shards(args.folders)
    report = merge(parts)
    gather_files(parts, out)
    save(report, out)
    remember(out, None)
    if refused := next((part for part in parts if part.shard.refused), None):
        raise CannotRun(f"shard {refused.shard.index}/{refused.shard.of}: {refused.report.reason}")
    code = show(report, args.json)
    say(f"Report and transcripts: {out}")
    return INTERRUPTED if report.stop_reason == "interrupted" else code
