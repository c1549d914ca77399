"""Runs the setup and the test in a clean checkout of one commit."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from rerunner.common.processes import Command, Finished, execute, shell, with_venv
from rerunner.common.waits import waiting_for
from rerunner.proof import python_startup
from rerunner.proof.outcome import failed_setup, read_test_result
from rerunner.proof.records import CommandRun, ProofPlan, Repro, SideResult
from rerunner.proof.reporting import with_reports
from rerunner.proof.reports import MAX_REPORT_BYTES
from rerunner.proof.scratch import MARK, scratch_folder
from rerunner.repo.git import git_text
from rerunner.repo.listing import EXECUTABLE, FILE, Entry
from rerunner.repo.names import Names, names_at
from rerunner.repo.repository import Repository
from rerunner.repo.tree import Tree
from rerunner.repo.workspace import Snapshot, build_workspace, overlay


class Checkout:
    """A commit's files in a scratch folder, and the commands that run there."""

    def __init__(self, repro: Repro, scratch: Path, cancelled: Callable[[], bool]) -> None:
        self.folder = scratch / "checkout" / (repro.repo.name or "repo")
        self.setup: Finished | None = None
        # What the log calls the files that it holds.
        self.label = ""
        self._repro = repro
        self._scratch = scratch
        self._cancelled = cancelled
        self._env: dict[str, str] = {}

    def prepare(self, label: str, tree: Tree, files: Mapping[str, bytes]) -> None:
        """Checks out `tree` with `files` laid over it, and runs the setup."""
        repro, self.label = self._repro, label
        with Repository(tree.root) as repository:
            # Base's on both sides, so that only the files differ.
            names = names_at(repository, repro.base)
        with waiting_for(f"on {label}, building the workspace"):
            build_workspace(_snapshot(tree, files, names), self.folder)
        self._env = _environment(tree.root, self.folder, self._scratch, repro.withheld)
        if repro.setup:
            self._env["PATH"] = with_venv(self._env.get("PATH", os.defpath), self.folder)
            # A server that the setup starts lives as long as the checkout.
            self.setup = self.run("setup", repro.setup, end_group=False)

    @property
    def setup_failed(self) -> bool:
        return self.setup is not None and self.setup.exit_code != 0

    def run(self, name: str, script: str, *, end_group: bool = True) -> Finished:
        """Runs a shell command at the root. `name` is what the log calls it."""
        with waiting_for(f"on {self.label}, {name}") as wait:
            return execute(
                Command(shell(script), self.folder),
                self._env,
                self._repro.timeout_s,
                self._cancelled,
                limit=MAX_REPORT_BYTES,
                end_group=end_group,
                on_output=wait.hear,
            )

    def test(self, command: str, repeats: int, *, until_pass: bool = False) -> tuple[CommandRun, ...]:
        """Runs the test `repeats` times, or until the repeats disagree."""
        timeout_s = self._repro.timeout_s
        if self.setup and self.setup_failed:
            return (failed_setup(self.setup, timeout_s),)
        attempts: list[CommandRun] = []
        while _should_repeat(attempts, repeats):
            reporting = with_reports(command, Path(tempfile.mkdtemp(dir=self._scratch)))
            attempts.append(
                read_test_result(command, self.run("test", reporting.script), timeout_s, reporting)
            )
            if until_pass and attempts[-1].outcome == "pass":
                break
        return tuple(attempts)

    def result(self, ref: str, sha: str, attempts: tuple[CommandRun, ...], started: float) -> SideResult:
        """The record of a side whose work began at the monotonic time `started`."""
        duration_ms = round((time.monotonic() - started) * 1000)
        return SideResult(ref, sha, attempts, self.setup.exit_code if self.setup else None, duration_ms)


def run_side(
    repro: Repro, plan: ProofPlan, ref: str, sha: str, tree: Tree, cancelled: Callable[[], bool]
) -> SideResult:
    """Checks out one commit, runs the setup, and runs the test as often as asked."""
    with scratch_folder() as scratch:
        started = time.monotonic()
        checkout = Checkout(replace(repro, repo=tree.root), scratch, cancelled)
        checkout.prepare(sha[:7], tree, plan.files)
        return checkout.result(ref, sha, checkout.test(plan.command, repro.repeats), started)


def _should_repeat(attempts: list[CommandRun], repeats: int) -> bool:
    outcomes = {attempt.outcome for attempt in attempts}
    return len(attempts) < repeats and len(outcomes) < 2 and "did-not-run" not in outcomes


def _snapshot(tree: Tree, files: Mapping[str, bytes], names: Names) -> Snapshot:
    def mode(path: str) -> str:
        is_program = files[path].startswith(b"#!") or os.access(tree.root / path, os.X_OK)
        return EXECUTABLE if is_program else FILE

    laid = {path: Entry(mode(path), None) for path in files}
    return Snapshot(tree.root, overlay(tree.entries, laid, laid.__contains__), files, names=names)


def _environment(source: Path, checkout: Path, scratch: Path, withheld: frozenset[str]) -> dict[str, str]:
    """Returns the caller's variables, without whatever leads to their working tree or to the other side."""
    startup = scratch / "python"
    startup.mkdir()
    shutil.copy(python_startup.__file__, startup / "sitecustomize.py")
    # A git hook exports these, and a test's own git would then write to the user's repository.
    left_out = {*git_text(checkout, "rev-parse", "--local-env-vars").split(), *withheld}
    return {
        **{name: value for name, value in os.environ.items() if name not in left_out},
        MARK: str(scratch),
        "PWD": str(checkout),
        "RERUNNER_REPRO_SOURCE": str(source),
        "RERUNNER_REPRO_CHECKOUT": str(checkout),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(startup), os.environ.get("PYTHONPATH")])),
        # cargo goes by file times, so in a shared folder head would run base's build.
        "CARGO_TARGET_DIR": str(checkout / "target"),
    }
