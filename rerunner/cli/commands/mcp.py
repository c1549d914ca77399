"""`rerunner mcp`: proof, triage, the context diff and a review's result, as MCP tools on stdio."""

from __future__ import annotations

import argparse

from rerunner.cli.output import PASSED

EXAMPLES = ("rerunner mcp",)


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(args: argparse.Namespace) -> int:
    from rerunner.mcp_tools import server

    server().run("stdio")
    return PASSED
