"""Looks for what a run needs on this machine. It calls a model only if asked to."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from rerunner import agents
from rerunner.agents.install import find_executable, how_to_install
from rerunner.common.errors import CannotRun, NoSandbox, RerunnerError
from rerunner.common.files import user_cache
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.common.text import plural
from rerunner.repo.git import git_text
from rerunner.repo.repository import DEEPEN, Repository
from rerunner.repo.sides import default_branch
from rerunner.report.places import default_out
from rerunner.runs.engine import worker_config
from rerunner.runs.isolation import KINDS
from rerunner.runs.isolation.choice import choose
from rerunner.runs.isolation.sandbox import Visibility
from rerunner.runs.judging.access import NoJudgeForCases, judge_access
from rerunner.runs.model_trial import ModelTrial, try_agent_model, try_judge_model
from rerunner.runs.options import RunOptions
from rerunner.runs.programs import program_problems
from rerunner.runs.ready_agents import version_of
from rerunner.suite.read import load_suite
from rerunner.suite.records import SUITE_FILE, Suite

Check = Literal["git", "suite", "agent", "key", "model", "sandbox", "programs"]
Status = Literal["ok", "warning", "missing"]


@record
class Diagnosis:
    """One line of `doctor`: what was looked at, how it stands, and how to mend it."""

    check: Check
    # Only "missing" stops a run.
    status: Status
    detail: str
    fix: str | None = None


def diagnose(
    directory: Path,
    suite_file: Path | None,
    environ: Mapping[str, str],
    isolation: tuple[str, ...] = KINDS,
    try_model: bool = False,
) -> Iterator[Diagnosis]:
    """Checks git, the suite, each agent and its key, the judge's key, the sandbox and the programs in it."""
    suite = Suite(SUITE_FILE)
    models: dict[str, str | None] = {}
    sandbox = _sandbox(isolation)
    programs: list[Diagnosis] = []
    try:
        repository = Repository.open(directory)
    except RerunnerError as error:
        yield _from_error("git", error)
        yield Diagnosis("suite", "warning", "Not looked for.", "Mend git first.")
    else:
        with repository:
            yield _git(repository)
            found, observation = _suite(repository, suite_file)
            yield observation
            suite = found or suite
            models = suite.built_in_agents((), repository.working_tree())
            if suite.tasks and sandbox.status != "missing":
                programs = _programs(repository, suite, environ, isolation)
    for name in suite.running(()):
        if name in suite.custom_agents:
            yield Diagnosis("agent", "ok", f"{name} is a custom agent, which needs no key. Not started.")
        else:
            yield _agent(name, environ.get("PATH", ""))
            yield from _key(name, models.get(name), environ, try_model)
    yield from _judge_key(suite, environ, try_model)
    yield sandbox
    yield from programs


def _from_error(check: Check, error: RerunnerError) -> Diagnosis:
    """Splits one of our errors into what is wrong and what to do."""
    detail, _, fix = str(error).partition(". ")
    return Diagnosis(check, "missing", f"{detail.rstrip('.')}.", fix or "Mend that, then try again.")


def _git(repository: Repository) -> Diagnosis:
    version = git_text(repository.root, "--version")
    if not repository.find_commit("HEAD"):
        return Diagnosis("git", "warning", f"{version}; there is no commit to compare with.", "Commit.")
    if repository.is_shallow():
        return Diagnosis("git", "warning", f"{version}; this clone is shallow.", DEEPEN)
    try:
        return Diagnosis("git", "ok", f"{version}; the default branch is {default_branch(repository)}.")
    except RerunnerError:
        return Diagnosis("git", "warning", f"{version}; no default branch is known.", "Give `run` --base.")


def _suite(repository: Repository, file: Path | None) -> tuple[Suite | None, Diagnosis]:
    try:
        suite = load_suite(repository.root, repository.working_tree(), file)
    except RerunnerError as error:
        return None, Diagnosis("suite", "missing", str(error), "Mend it, then run `rerunner validate`.")
    if suite is None:
        detail = f"There is no {SUITE_FILE}, or git ignores it."
        return None, Diagnosis("suite", "missing", detail, "Run `rerunner init`.")
    triggers = f" and {plural(len(suite.triggers), 'trigger')}" if suite.triggers else ""
    detail = f"{suite.path} is valid: {plural(len(suite.tasks), 'task')}{triggers}."
    if not suite.has_runs:
        return suite, Diagnosis("suite", "warning", detail, "Write one, or run `rerunner mine`.")
    return suite, Diagnosis("suite", "ok", detail)


def _agent(name: str, search_path: str) -> Diagnosis:
    agent = agents.find(name)
    if not (executable := find_executable(name, search_path)):
        return Diagnosis("agent", "missing", f"{agent.title} is not installed.", how_to_install(name))
    try:
        version = version_of(name, executable, search_path)
    except CannotRun as error:
        return _from_error("agent", error)
    detail = f"{agent.title} {version or 'of an unknown version'}, at {executable}."
    if agent.tested_version and version != agent.tested_version:
        fix = f"For the tested one, run `npm install -g {agent.npm_package}@{agent.tested_version}`."
        return Diagnosis("agent", "warning", detail, fix)
    return Diagnosis("agent", "ok", detail)


def _key(name: str, model: str | None, environ: Mapping[str, str], try_model: bool) -> Iterator[Diagnosis]:
    try:
        access = agents.runner(name).access(environ, model)
    except CannotRun as error:
        yield _from_error("key", error)
        return
    yield _key_is_set(access.source, agents.find(name).title, try_model)
    if try_model:
        yield _from_trial(try_agent_model(name, model, access))


def _judge_key(suite: Suite, environ: Mapping[str, str], try_model: bool) -> Iterator[Diagnosis]:
    try:
        if access := judge_access(suite, suite.tasks, environ):
            yield _key_is_set(access.variables[0], f"the judge, {access.model}", try_model)
            if try_model:
                yield _from_trial(try_judge_model(access))
    except NoJudgeForCases as error:
        yield replace(_from_error("key", error), status="warning")
    except CannotRun as error:
        yield _from_error("key", error)


def _key_is_set(variable: str, user: str, is_tried: bool) -> Diagnosis:
    untried = "" if is_tried else " It was not tried: `--try-model` does that."
    return Diagnosis("key", "ok", f"{variable} is set for {user}.{untried}")


def _from_trial(trial: ModelTrial) -> Diagnosis:
    statuses: dict[str, Status] = {"works": "ok", "unknown": "warning", "refused": "missing"}
    return Diagnosis("model", statuses[trial.outcome], trial.detail, trial.fix)


def _programs(
    repository: Repository, suite: Suite, environ: Mapping[str, str], isolation: tuple[str, ...]
) -> list[Diagnosis]:
    """Looks for the programs that the suite's commands start, in the sandbox that `run` would make."""
    pairs = [(task, agent) for task in suite.tasks for agent in suite.running(())]
    options = RunOptions(
        out=default_out(repository.root), environ=environ, isolation=isolation, cache=user_cache("runs")
    )
    try:
        with options.cleanup:
            scratch = options.cleanup.make_scratch()
            config = worker_config(suite, repository.root, (), options, scratch, None)
            with config.sandbox.guard(scratch):
                problems = program_problems(suite, pairs, repository.working_tree(), config, scratch)
    except CannotRun as error:
        return [_from_error("programs", error)]
    return [
        Diagnosis(
            "programs",
            "missing" if each.is_certain else "warning",
            mask(each.detail, config.secrets),
            each.fix,
        )
        for each in problems
    ] or [Diagnosis("programs", "ok", "The runs would find each program that the suite's commands name.")]


def _sandbox(isolation: tuple[str, ...]) -> Diagnosis:
    with tempfile.TemporaryDirectory(prefix="rerunner-") as scratch:
        try:
            kind = choose(isolation, Visibility((), ()), Path(scratch)).name
        except NoSandbox as error:
            return _from_error("sandbox", error)
    if kind == KINDS[-1] and isolation == KINDS:
        detail = f"Only {kind} isolation works, so a run can read your files."
        fix = "On Linux, install bubblewrap and allow user namespaces. Elsewhere, run in Rerunner's image."
        return Diagnosis("sandbox", "warning", detail, fix)
    return Diagnosis("sandbox", "ok", f"{kind} isolation works.")
