"""Looks for what a run needs on this machine. It calls no model, and never holds on to a key."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rerunner import agents
from rerunner.agents.install import find_executable, how_to_install
from rerunner.common.errors import CannotRun, NoSandbox, RerunnerError
from rerunner.common.text import plural
from rerunner.repo.git import git_text
from rerunner.repo.repository import DEEPEN, Repository
from rerunner.repo.sides import default_branch
from rerunner.runs.isolation import KINDS
from rerunner.runs.isolation.choice import choose
from rerunner.runs.isolation.sandbox import Visibility
from rerunner.runs.judging.access import judge_access
from rerunner.runs.ready_agents import version_of
from rerunner.suite.read import load_suite
from rerunner.suite.records import SUITE_FILE, Suite


@dataclass(frozen=True)
class Diagnosis:
    """One line of `doctor`: what was looked at, how it stands, and how to mend it."""

    check: Literal["git", "suite", "agent", "key", "sandbox"]
    # Only "missing" stops a run.
    status: Literal["ok", "warning", "missing"]
    detail: str
    fix: str | None = None


def diagnose(directory: Path, suite_file: Path | None, environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    """Checks git, the suite, each agent and its key, the judge's key, and the sandbox."""
    suite = Suite(SUITE_FILE)
    models: dict[str, str | None] = {}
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
    for name in suite.running(()):
        if name in suite.custom_agents:
            yield Diagnosis("agent", "ok", f"{name} is a custom agent, which needs no key. Not started.")
        else:
            yield _agent(name, environ.get("PATH", ""))
            yield _key(name, models.get(name), environ)
    yield from _judge_key(suite, environ)
    yield _sandbox()


def _from_error(check: Literal["git", "agent", "key", "sandbox"], error: RerunnerError) -> Diagnosis:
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
    detail = f"{suite.path} is valid: {plural(len(suite.tasks), 'task')}."
    if not suite.tasks:
        return suite, Diagnosis("suite", "warning", detail, "Write one, or run `rerunner mine`.")
    return suite, Diagnosis("suite", "ok", detail)


def _agent(name: str, search_path: str) -> Diagnosis:
    agent = agents.find(name)
    if not (executable := find_executable(name, search_path)):
        return Diagnosis("agent", "missing", f"{agent.title} is not installed.", how_to_install(name))
    try:
        version = version_of(executable, search_path)
    except CannotRun as error:
        return _from_error("agent", error)
    detail = f"{agent.title} {version or 'of an unknown version'}, at {executable}."
    if agent.tested_version and version != agent.tested_version:
        fix = f"For the tested one, run `npm install -g {agent.npm_package}@{agent.tested_version}`."
        return Diagnosis("agent", "warning", detail, fix)
    return Diagnosis("agent", "ok", detail)


def _key(name: str, model: str | None, environ: Mapping[str, str]) -> Diagnosis:
    try:
        source = agents.runner(name).access(environ, model).source
    except CannotRun as error:
        return _from_error("key", error)
    return Diagnosis("key", "ok", f"{source} is set for {agents.find(name).title}. It was not tried.")


def _judge_key(suite: Suite, environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    try:
        if access := judge_access(suite, suite.tasks, environ):
            detail = f"{access.variables[0]} is set for the judge, {access.model}. It was not tried."
            yield Diagnosis("key", "ok", detail)
    except CannotRun as error:
        yield _from_error("key", error)


def _sandbox() -> Diagnosis:
    with tempfile.TemporaryDirectory(prefix="rerunner-") as scratch:
        try:
            kind = choose(KINDS, Visibility((), ()), Path(scratch)).name
        except NoSandbox as error:
            return _from_error("sandbox", error)
    if kind == KINDS[-1]:
        detail = f"Only {kind} isolation works, so a run can read your files."
        fix = "On Linux, install bubblewrap and allow user namespaces. Elsewhere, run in Rerunner's image."
        return Diagnosis("sandbox", "warning", detail, fix)
    return Diagnosis("sandbox", "ok", f"{kind} isolation works.")
