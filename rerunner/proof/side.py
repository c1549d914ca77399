"""Runs the setup and the test in a clean checkout of one commit."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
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
from rerunner.repo.names import Names, names_at
from rerunner.repo.repository import Repository
from rerunner.repo.tree import EXECUTABLE, FILE, Entry, Tree
from rerunner.repo.workspace import Snapshot, build_workspace, overlay


def run_side(
    repro: Repro, plan: ProofPlan, ref: str, sha: str, tree: Tree, cancelled: Callable[[], bool]
) -> SideResult:
    """Checks out one commit, runs the setup, and runs the test as often as asked."""
    with Repository(tree.root) as repository:
        # Base's on both sides, so that only the files differ.
        names = names_at(repository, repro.base)
    with scratch_folder() as scratch:
        checkout = scratch / "checkout" / (tree.root.name or "repo")
        with waiting_for(f"on {sha[:7]}, building the workspace"):
            build_workspace(_snapshot(tree, plan.files, names), checkout)
        env = _environment(tree.root, checkout, scratch, repro.withheld)
        if repro.setup:
            env["PATH"] = with_venv(env.get("PATH", os.defpath), checkout)

        def run(name: str, script: str, *, end_group: bool) -> Finished:
            command = Command(shell(script), checkout)
            with waiting_for(f"on {sha[:7]}, {name}") as wait:
                return execute(
                    command,
                    env,
                    repro.timeout_s,
                    cancelled,
                    limit=MAX_REPORT_BYTES,
                    end_group=end_group,
                    on_output=wait.hear,
                )

        started = time.monotonic()
        attempts: list[CommandRun] = []
        # A server that the setup starts lives until the side is done.
        setup = run("setup", repro.setup, end_group=False) if repro.setup else None
        if setup and setup.exit_code != 0:
            attempts.append(failed_setup(setup, repro.timeout_s))
        while _should_repeat(attempts, repro.repeats):
            reporting = with_reports(plan.command, Path(tempfile.mkdtemp(dir=scratch)))
            finished = run("test", reporting.script, end_group=True)
            attempts.append(read_test_result(plan.command, finished, repro.timeout_s, reporting))
        duration_ms = round((time.monotonic() - started) * 1000)
        return SideResult(ref, sha, tuple(attempts), setup.exit_code if setup else None, duration_ms)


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
