"""`rerunner init`: a suite and a workflow to start from."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict

from rerunner.authoring.project import FORGES, Project, examine
from rerunner.authoring.starter import StarterFiles, write_starter_files
from rerunner.authoring.starter_tasks import MAX_BUDGET_USD, MAX_TOTAL_USD, ReviewCost
from rerunner.cli import options
from rerunner.cli.output import PASSED, emit, emit_json
from rerunner.common.text import plural, printable
from rerunner.repo.repository import Repository
from rerunner.suite.records import SUITE_FILE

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
            "models": project.models,
            "runners": project.runners,
            "setup": " && ".join(project.setup_commands) or None,
            "smoke": project.smoke,
            "forge": project.forge,
            "evals": project.evals.patterns,
        }
        emit_json({"schema_version": 1, **found, **asdict(done)})
    else:
        emit("\n".join(map(printable, _lines(project, done))))
    return PASSED


def _lines(project: Project, done: StarterFiles) -> Iterator[str]:
    others = f" (not run: {', '.join(project.other_agents)})" if project.other_agents else ""
    setup = ", ".join(f"{step.tool} ({step.evidence})" for step in project.setup)
    yield f"Agents  {', '.join(project.running)}{others}"
    if SUITE_FILE in done.written:
        yield f"Models  {', '.join(project.models.values()) or 'none known to pin'}"
    yield f"Tests   {', '.join(project.runners) or 'none found'}"
    yield f"Set-up  {setup or 'nothing found to install'}"
    if (evals := project.evals).patterns:
        counts = f"{plural(evals.cases, 'case')} and {plural(evals.trigger_lists, 'trigger list')}"
        yield f"Evals   {counts}, each run only when its skill or its own file changes"
        yield from (f"        {path} cannot be read, so the suite excludes it" for path in evals.unreadable)
    yield f"Forge   {project.forge} ({project.forge_evidence})"
    yield ""
    yield from (f"Wrote {path}" for path in done.written)
    yield from (f"Left {path} as it is: it already exists" for path in done.left)
    if done.cost:
        yield from ("", f"Tasks   {', '.join(done.tasks)}")
        yield "        They are watched: a review compares what the agent does on each side."
        yield from _cost_lines(done.cost)
    yield from ("", "Next")
    yield from (f"  {number}. {step}" for number, step in enumerate(done.next_steps, 1))


def _cost_lines(cost: ReviewCost) -> Iterator[str]:
    if cost.likely_usd is None:
        yield f"Cost    {cost.runs} runs a review, at a price that Rerunner does not know."
        yield "        The suite's budgets cannot stop a run of unknown cost."
        return
    yield f"Cost    About ${cost.likely_usd:.0f} for a review's {cost.runs} runs, less once base is cached."
    start = round(cost.start_tokens, -2)
    yield f"        That assumes {cost.turns} turns a run, starting from about {start:,} tokens,"
    yield f"        at the list price of {' and '.join(cost.priced_as)}."
    yield (
        f"        The ceiling is ${cost.ceiling_usd:.0f}: "
        f"the suite allows ${MAX_BUDGET_USD:.0f} a run and ${MAX_TOTAL_USD:.0f} a review."
    )
