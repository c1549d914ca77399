"""`rerunner repro`: prove a fix red first, or list a repository's test runners."""

from __future__ import annotations

import argparse
import json
import os
import signal
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.commands import add_command
from rerunner.cli.output import BLOCKED, CANNOT_START, PASSED, emit, emit_json
from rerunner.common.errors import RerunnerError
from rerunner.common.text import printable
from rerunner.proof.detection import detect_in, detection_json
from rerunner.proof.planning import AUTO
from rerunner.proof.repro import Proof, Repro, prove
from rerunner.proof.runners import RUNNERS

EXAMPLES = ("rerunner repro run --base main --test-file tests/test_dates.py", "rerunner repro detect")

_EXITS = {"VERIFIED": PASSED, "ERROR": CANNOT_START}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    proving = add_command(actions, "repro run", "run a test before and after a fix", EXAMPLES)
    detecting = add_command(actions, "repro detect", "list the test runners; runs nothing", EXAMPLES)
    for action, function in ((proving, _prove), (detecting, _detect)):
        options.add_repo(action)
        options.add_json(action)
        action.set_defaults(action=function)
    add = proving.add_argument
    add("--base", required=True, metavar="REF", help="before the fix: the test must fail here")
    add("--head", default="HEAD", metavar="REF", help="after the fix: it must pass here (default: HEAD)")
    add("--cmd", metavar="COMMAND", help="the test, as a shell command")
    add("--runner", metavar="NAME", help=f"{', '.join(RUNNERS)} or {AUTO} (the default without --cmd)")
    add(
        "--test-file",
        action="append",
        default=[],
        metavar="FILE",
        help="copied from the working tree to both sides",
    )
    add("--test-name", metavar="NAME", help="run only this test")
    add("--setup", metavar="COMMAND", help="runs first in each checkout")
    add(
        "--timeout",
        type=float,
        default=Repro.timeout_s,
        metavar="SECONDS",
        help="for each command (default: 300)",
    )
    add(
        "--repeats", type=options.positive, default=1, metavar="N", help="runs on each side, which must agree"
    )
    add("--receipt", type=Path, metavar="FILE", help="write the receipt here")


def run(args: argparse.Namespace) -> int:
    return int(args.action(args))


def _detect(args: argparse.Namespace) -> int:
    if args.json:
        emit_json(detection_json(args.repo))
    else:
        lines = [f"{found.id}: {', '.join(found.evidence)}" for found in detect_in(args.repo)]
        emit("\n".join(map(printable, lines)) or "No test runners found.")
    return PASSED


def _prove(args: argparse.Namespace) -> int:
    if len(args.test_file) > 1:
        raise RerunnerError("--test-file takes one file. Prove each file on its own.")
    if args.receipt:
        _check_writable(args.receipt)
    # So that we end only when the checkouts are gone.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    proof = prove(
        Repro(
            args.repo,
            args.base,
            args.head,
            command=args.cmd,
            runner=args.runner,
            test_file=next(iter(args.test_file), None),
            test_name=args.test_name,
            setup=args.setup,
            timeout_s=args.timeout,
            repeats=args.repeats,
        )
    )
    if args.json:
        emit_json(proof.as_json())
    else:
        emit(_describe(proof))
    if args.receipt:
        _write_receipt(proof, args.receipt)
    return _EXITS.get(proof.verdict, BLOCKED)


def _check_writable(file: Path) -> None:
    nearest = next(path for path in (file, *file.absolute().parents) if os.path.exists(path))
    is_right_kind = not nearest.is_dir() if nearest == file else nearest.is_dir()
    if not is_right_kind or not os.access(nearest, os.W_OK):
        raise RerunnerError(f"the receipt cannot be written to {file}. Give --receipt another file.")


def _write_receipt(proof: Proof, file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(proof.receipt(), indent=2) + "\n")
    except OSError as error:
        raise RerunnerError(f"the receipt cannot be written to {file} ({error.strerror}).") from None


def _describe(proof: Proof) -> str:
    lines = [f"test  {proof.command}"]
    for name, side in (("base", proof.base), ("head", proof.head)):
        code = "" if side.last.exit_code is None else f", exit {side.last.exit_code}"
        lines.append(
            f"{name}  {side.ref} ({side.sha[:7]}): {side.last.outcome}{code}, {side.duration_ms / 1000:.1f} s"
        )
        # Base's failure is always shown: the reader must see that it is the fault they meant.
        if side.last.outcome != "pass":
            lines += [f"    | {line}" for line in side.last.output_tail.splitlines()]
    return "\n".join(map(printable, [*lines, f"{proof.verdict}: {proof.detail}"]))
