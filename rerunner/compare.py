"""Compares two setups on one commit: two models, two versions of an agent, or a handbook less some pieces."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from rerunner.agents import loader
from rerunner.agents.install import Installed, install_versions
from rerunner.checks.pipeline import ContextReview, agents_in, review_context
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.repo.repository import Repository
from rerunner.repo.sides import Sides, one_commit
from rerunner.report.build import assemble
from rerunner.report.coverage import untested_sections
from rerunner.report.headline import tone
from rerunner.report.record import Report
from rerunner.review import Request, Untested
from rerunner.runs.inputs import base_against_head, setup_against_setup
from rerunner.runs.options import RunOptions
from rerunner.runs.pairing import with_excerpts
from rerunner.runs.pipeline import review_runs
from rerunner.runs.plan import chosen_tasks
from rerunner.runs.records import Progress, RunsResult
from rerunner.runs.removal import Removal, find_piece, without
from rerunner.suite.read import load_suite
from rerunner.suite.records import SUITE_FILE, Suite

_MODEL = re.compile(r"[^\s`-][^\s`]{0,299}")
_MOST_NAMED = 3


@record
class Setups:
    """How the second setup differs from the first. A pair has the first setup's value first."""

    models: tuple[str, str] | None = None
    agent_versions: tuple[str, str] | None = None
    # The pieces that the second lacks, as `find_piece` reads them.
    without: tuple[str, ...] = ()


def compare(request: Request, options: RunOptions, setups: Setups) -> Report:
    """Runs the suite on `request.head` under both setups. Nothing in the report blocks."""
    with Repository.open(request.repo) as repository:
        sides = one_commit(repository, request.head)
        suite = load_suite(repository.root, sides.head.tree, request.suite)
        if not (suite and suite.has_runs):
            raise RerunnerError(
                f"{suite.path if suite else SUITE_FILE} has no task to compare the setups with. "
                "`rerunner init` writes a suite. `rerunner probe` needs none."
            )
        agents = suite.running(request.agents)
        _check(setups, suite, agents)
        # Before anything is installed.
        chosen_tasks(suite, options.task_ids, options.runs)
        pieces = _pieces(sides, suite, agents, setups.without)
        if pieces:
            cut = replace(sides.head, tree=without(repository, sides.head.tree, pieces))
            sides = replace(sides, head=cut, changed=frozenset(p for each in pieces for p in each.paths))
        installed = _install(agents, setups.agent_versions, options)
        context = review_context(sides, suite, request.agents)
        # A file that was asked about is tested even if no agent is known to load it.
        relevant = context.relevant | (sides.changed - context.published_changed)
        files = base_against_head(
            sides, suite, agents, context.changes, relevant, context.published_changed, context.opened
        )
        programs = [{each.agent: each.executable} for each in installed]
        inputs = setup_against_setup(files, setups.models, programs)
        runs = with_excerpts(review_runs(inputs, options), options.out)
        report = _report(sides, context, runs, *_names(setups.models, installed, pieces))
        # After a regression, what was left out has plainly been tested.
        if pieces and tone(report) != "warn":
            report = replace(report, untested_sections=untested_sections(report, sides, suite))
    if runs.refused:
        raise Untested(report)
    return report


def _report(
    sides: Sides, context: ContextReview, runs: RunsResult, names: tuple[str, str], short: tuple[str, str]
) -> Report:
    """Builds a report whose findings only warn. With no run due it is skipped, since nothing was compared."""
    named = replace(sides, base=replace(sides.base, ref=names[0]), head=replace(sides.head, ref=names[1]))
    why = "No task or trigger is reached by what is left out."
    if names[0] == names[1]:
        why = f"Both setups are {names[0]}, so there is nothing to compare."
    context = replace(
        context,
        skipped=not runs.due,
        named=frozenset(),
        findings=tuple(replace(each, blocking=False) for each in context.findings if each.new),
        loosened=(),
        notes=context.notes if runs.due else (why,),
    )
    runs = replace(runs, findings=tuple(replace(each, blocking=False) for each in runs.findings))
    return replace(assemble(named, context, runs), setups=short)


def _check(setups: Setups, suite: Suite, agents: Sequence[str]) -> None:
    if setups == Setups():
        raise RerunnerError("say what to compare: --model A B, --agent-version A B or --without PIECE.")
    if not setups.models:
        return
    for model in setups.models:
        if not (_MODEL.fullmatch(model) and model.isprintable()):
            raise RerunnerError(f"{model[:60]!r} is not a model's name. Write it as in the suite's `model`.")
    if setups.models[0] == setups.models[1]:
        raise RerunnerError(f"both models are {setups.models[0]!r}. Give --model two that differ.")
    if custom := [name for name in agents if name in suite.custom_agents]:
        raise RerunnerError(
            f"`{custom[0]}` is a custom agent, whose command chooses its model. "
            "Name a built-in agent with --agent."
        )


def _pieces(sides: Sides, suite: Suite, agents: Sequence[str], names: Sequence[str]) -> list[Removal]:
    """Finds the named pieces in the context of any agent, from any task's directory."""
    if not names:
        return []
    tree = sides.base.tree
    contexts = [
        loader(suite.loads_like(agent)).load(tree, cwd)
        for agent in dict.fromkeys([*agents, *agents_in(tree)])
        for cwd in {"", *(task.cwd for task in suite.tasks if not task.install)}
    ]
    pieces = list(dict.fromkeys(find_piece(tree, contexts, name) for name in names))
    if any(suite.path in piece.paths for piece in pieces):
        raise RerunnerError(f"{suite.path} is the suite, which no agent sees. Leave out another piece.")
    return pieces


def _install(agents: Sequence[str], versions: Sequence[str] | None, options: RunOptions) -> list[Installed]:
    def say(notice: str) -> None:
        options.progress(Progress("Installing", 0, 0, None, None, notice=notice))

    return install_versions(agents, versions, say) if versions else []


def _names(
    models: tuple[str, str] | None, installed: Sequence[Installed], pieces: Sequence[Removal]
) -> tuple[tuple[str, str], tuple[str, str]]:
    """The two setups' names in full, and short enough for a column's heading."""
    full, short = list[Sequence[str]](), list[Sequence[str]]()
    if installed:
        full.append([each.title for each in installed])
        short.append([each.version for each in installed])
    if models:
        full.append(models)
        short.append(models)
    if pieces:
        more = f" and {len(pieces) - _MOST_NAMED} more" if pieces[_MOST_NAMED:] else ""
        names = ", ".join(piece.name for piece in pieces[:_MOST_NAMED]).replace("`", "'")
        full.append(("full handbook", f"trimmed, without {names}{more}"))
        short.append(("full", "trimmed"))
    first, second = (", ".join(parts) for parts in zip(*full, strict=True))
    short_first, short_second = (mask("+".join(parts)) for parts in zip(*short, strict=True))
    return (first, second), (short_first, short_second)
