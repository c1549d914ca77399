"""`rerunner run`: the checks, then the tasks with the real agent on both sides."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.reviewing import review_and_show
from rerunner.common.errors import RerunnerError
from rerunner.common.files import user_cache
from rerunner.gateway.script import read_script
from rerunner.report.places import default_out
from rerunner.review import Request
from rerunner.runs.options import RunOptions
from rerunner.runs.shards import read_shard

EXAMPLES = ("rerunner run --dry-run", "rerunner run --task account-export --runs 6 --root-cause")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_sides(parser)
    options.add_agents(parser)
    options.add_suite(parser)
    parser.add_argument(
        "--path",
        action="append",
        default=[],
        dest="paths",
        metavar="GLOB",
        help="more paths whose change starts a review",
    )
    parser.add_argument(
        "--untrusted",
        action="store_true",
        help="take variables and budgets from base's suite; require a sandbox",
    )
    add_run_flags(parser)


def add_run_flags(parser: argparse.ArgumentParser, has_verdicts: bool = True) -> None:
    """The flags that `read_run_flags` reads. Some are only for a command that judges head against base."""
    parser.add_argument(
        "--task",
        action="append",
        default=[],
        dest="tasks",
        metavar="ID",
        help=f"only this task{', or trigger:SKILL' if has_verdicts else ''}; may be repeated",
    )
    parser.set_defaults(runs=None, root_cause=False, shard=None)
    if has_verdicts:
        parser.add_argument(
            "--runs", type=options.positive, metavar="N", help="runs per task and side (default: the suite's)"
        )
        parser.add_argument("--root-cause", action="store_true", help="find the edit behind each regression")
        parser.add_argument("--shard", metavar="I/N", help="run one of N parts, for `merge` to join")
    parser.add_argument("--no-cache", action="store_true", help="reuse no earlier run, and keep none")
    parser.add_argument(
        "--cache-dir", type=Path, metavar="DIR", help="for reusable runs (default: in your cache folder)"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the plan and its cost; run nothing")
    parser.add_argument(
        "--try-model",
        action="store_true",
        help="with --dry-run: send each model one tiny request with the key",
    )
    options.add_running(parser)
    parser.add_argument("--script", type=Path, metavar="FILE", help="play the model from this rule file")
    options.add_json(parser)


def read_run_flags(args: argparse.Namespace, untrusted: bool = False) -> RunOptions:
    kinds = options.isolation_kinds(args)
    if untrusted and not (kinds := tuple(kind for kind in kinds if kind != "process")):
        raise RerunnerError("--untrusted needs a sandbox, which `--isolation process` is not.")
    if args.try_model and not args.dry_run:
        raise RerunnerError("--try-model goes with --dry-run. A real run tries the model anyway.")
    return RunOptions(
        out=(args.out or default_out(args.repo)).absolute(),
        environ=os.environ,
        task_ids=tuple(args.tasks),
        runs=args.runs,
        jobs=args.jobs,
        isolation=kinds,
        root_cause=args.root_cause,
        cache=None if args.no_cache else (args.cache_dir or user_cache("runs")).absolute(),
        shard=None if args.shard is None else read_shard(args.shard, "--shard"),
        dry_run=args.dry_run,
        try_model=args.try_model,
        script=read_script(args.script) if args.script else None,
    )


def run(args: argparse.Namespace) -> int:
    run_options = read_run_flags(args, args.untrusted)
    request = Request(
        repo=args.repo,
        base=args.base,
        head=args.head,
        agents=tuple(args.agents),
        suite=args.suite,
        paths=tuple(args.paths),
        untrusted=args.untrusted,
    )
    code, _ = review_and_show(request, run_options, args.json, owner=args.repo, out_is_default=not args.out)
    return code
