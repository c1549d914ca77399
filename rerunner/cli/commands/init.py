"""`rerunner init`: a suite and a workflow to start from."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict

from rerunner.authoring.project import FORGES, Project, examine
from rerunner.authoring.starter import StarterFiles, write_starter_files
from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, emit_json
from rerunner.common.text import printable
from rerunner.repo.repository import Repository

EXAMPLES = ("rerunner init", "rerunner init --forge gitlab")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    parser.add_argument(
        "--forge",
        choices=FORGES,
        help="whose workflow to write (default: from the remote, or else the CI files)",
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    with Repository.open(args.repo) as repository:
        tree = repository.working_tree()
        project = examine(tree, args.forge)
        done = write_starter_files(tree, project)
    if args.json:
        found = {
            "agents": project.running,
            "runners": project.runners,
            "setup": " && ".join(project.setup_commands) or None,
            "smoke": project.smoke,
            "forge": project.forge,
        }
        emit_json({"schema_version": 1, **found, **asdict(done)})
    else:
        emit("\n".join(map(printable, _lines(project, done))))
    return PASSED


def _lines(project: Project, done: StarterFiles) -> Iterator[str]:
    others = f" (not run: {', '.join(project.other_agents)})" if project.other_agents else ""
    setup = ", ".join(f"{step.tool} ({step.evidence})" for step in project.setup)
    yield f"Agents  {', '.join(project.running)}{others}"
    yield f"Tests   {', '.join(project.runners) or 'none found'}"
    yield f"Set-up  {setup or 'nothing found to install'}"
    yield f"Forge   {project.forge} ({project.forge_evidence})"
    yield ""
    yield from (f"Wrote {path}" for path in done.written)
    yield from (f"Left {path} as it is: it already exists" for path in done.left)
    yield from ("", "Next")
    yield from (f"  {number}. {step}" for number, step in enumerate(done.next_steps, 1))
