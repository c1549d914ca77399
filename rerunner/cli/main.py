"""Picks the command, and is the one place where an error becomes an exit code."""

from __future__ import annotations

import argparse
import atexit
import gc
import sys
from collections.abc import Collection, Iterable, Sequence
from importlib import import_module

from rerunner import __version__
from rerunner.cli.commands import add_command
from rerunner.cli.output import BUG, CANNOT_START, INTERRUPTED, prepare_streams, say
from rerunner.cli.waits import waits_logged
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.text import nearest, printable

# Each has a module of that name in commands/. Only the chosen one is imported.
COMMANDS = {
    "init": "write a suite and a workflow to start from",
    "doctor": "check that this machine has what a run needs",
    "mine": "propose tasks from merged pull requests",
    "draft": "propose tests from the handbook's own rules",
    "context": "show what an agent loads, when and why",
    "check": "diff the context of two sides and check it (no model, no network)",
    "run": "check, then run the suite's tasks with the real agent on both sides",
    "compare": "run the suite under two models or agent versions, or without a piece",
    "ablate": "find which sections of the handbook the suite's tasks need",
    "probe": "ask the real agent what it loads on both sides (no key)",
    "demo": "review the worked example with a scripted model (no key)",
    "ci": "review the pull request of a GitHub or GitLab job, and post the result",
    "merge": "join the shards of a review into one report",
    "report": "render a saved report in another format",
    "view": "open a report's page in the browser",
    "triage": "say whether a failed check should be run again or fixed",
    "mcp": "serve proof, triage and the context diff over MCP, on stdio",
    "repro": "prove that a test fails before a fix and passes after it",
    "validate": "check a suite file",
    "install": "install the tested versions of agents from npm",
    "completion": "print a completion script for bash, zsh or fish",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # Listing a big repository makes many small objects and no garbage. By default each 700 start a search.
    gc.set_threshold(100_000)
    # Nor is a last search worth its time, when the process is about to end.
    atexit.register(gc.freeze)
    prepare_streams()
    try:
        args = _parse(words)
        with waits_logged():
            return int(args.run(args))
    except RerunnerError as error:
        say(f"error: {error}")
        return CANNOT_START
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # The reader left (`| head`), and needs no message.
        return CANNOT_START
    except Exception as error:
        from rerunner.cli.crash import report_bug

        report_bug(error, words)
        return BUG


def _parse(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    chosen = [word for word in words if not word.startswith("-")][:1]
    parser = build_parser(chosen, chosen if words and words[0] in COMMANDS else COMMANDS)
    if not words:
        parser.exit(CANNOT_START, parser.format_help())
    if words[0] not in COMMANDS and not words[0].startswith("-"):
        guess = nearest(words[0], COMMANDS)
        advice = f"Did you mean `{guess}`?" if guess else "`rerunner --help` lists them."
        raise RerunnerError(f"there is no command `{words[0]}`. {advice}")
    args, unknown = parser.parse_known_args(words)
    if unknown:
        args.refuse(printable(mask(f"unrecognized arguments: {' '.join(unknown)}")))
    return args


def build_parser(chosen: Collection[str], listed: Iterable[str] = COMMANDS) -> argparse.ArgumentParser:
    """Builds a parser for the listed commands, which knows the arguments of the chosen ones."""
    parser = argparse.ArgumentParser(
        prog="rerunner",
        description="CI for a coding agent's handbook: will the agent behave differently?",
        epilog="Start with `rerunner demo`. `rerunner COMMAND --help` has examples.",
    )
    parser.add_argument("--version", action="version", version=f"rerunner {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in listed:
        module = import_module(f"rerunner.cli.commands.{name}") if name in chosen else None
        command = add_command(commands, name, COMMANDS[name], module.EXAMPLES if module else ())
        if module:
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser
