"""The examples that end each command's `--help`."""

from __future__ import annotations

import argparse

EXAMPLES = {
    "init": ("rerunner init", "rerunner init --forge gitlab"),
    "doctor": ("rerunner doctor",),
    "mine": ("rerunner mine --limit 5 --setup 'npm ci'", "rerunner mine --review"),
    "context": ("rerunner context", "rerunner context --cwd packages/api --touch src/api/health.ts"),
    "check": ("rerunner check --base main", "rerunner check --audit", "rerunner check --fix"),
    "run": ("rerunner run --dry-run", "rerunner run --task account-export --runs 6 --root-cause"),
    "probe": ("rerunner probe --touch src/api/health.ts",),
    "demo": ("rerunner demo", "rerunner demo --out demo-report"),
    "ci": ("rerunner ci --out rerunner-report",),
    "merge": ("rerunner merge shards/1 shards/2 --out report",),
    "report": ("rerunner report out/report.json --format junit",),
    "view": ("rerunner view", "rerunner view out"),
    "triage": ("rerunner triage --check unit --signature ECONNRESET --past history.json",),
    "mcp": ("rerunner mcp",),
    "repro": ("rerunner repro run --base main --test-file tests/test_dates.py", "rerunner repro detect"),
    "validate": ("rerunner validate", "rerunner validate ci/suite.toml --json"),
    "install": ("rerunner install", "rerunner install --dir .tools"),
    "completion": ("rerunner completion fish > ~/.config/fish/completions/rerunner.fish",),
}


def add_command(
    commands: argparse._SubParsersAction[argparse.ArgumentParser], words: str, summary: str
) -> argparse.ArgumentParser:
    """A command, or one of its actions ("repro run"), with the examples that start with those words."""
    examples = (line for line in EXAMPLES[words.split()[0]] if line.startswith(f"rerunner {words}"))
    command = commands.add_parser(
        words.split()[-1],
        help=summary,
        description=summary,
        epilog="\n  ".join(["examples:", *examples]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    # argparse would answer an unknown flag with the usage of `rerunner` itself.
    command.set_defaults(refuse=command.error)
    return command
