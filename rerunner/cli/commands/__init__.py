"""One module a command, with `EXAMPLES`, `configure(parser)`, `run(args)` and its own helpers."""

from __future__ import annotations

import argparse
from collections.abc import Iterable


def add_command(
    commands: argparse._SubParsersAction[argparse.ArgumentParser],
    words: str,
    summary: str,
    examples: Iterable[str],
) -> argparse.ArgumentParser:
    """Adds a command, or one of its actions ("repro run"). Its help ends with the examples that use it."""
    own = (line for line in examples if line.startswith(f"rerunner {words}"))
    command = commands.add_parser(
        words.split()[-1],
        help=summary,
        description=summary,
        epilog="\n  ".join(["examples:", *own]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    # argparse would answer an unknown flag with the usage of `rerunner` itself.
    command.set_defaults(refuse=command.error)
    return command
