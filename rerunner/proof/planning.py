"""Turns a request into a command and the files to lay over both sides, or refuses it."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.proof.detection import Detection, detect, test_command
from rerunner.proof.records import ProofPlan, Repro
from rerunner.proof.runners import RUNNERS
from rerunner.proof.runners.runner import ReadsFile, text_of
from rerunner.repo.tree import Tree

AUTO = "auto"


def check_request(repro: Repro) -> None:
    """Raises if the request's options are blank, out of range or at odds with each other."""
    texts = {
        "--cmd": repro.command,
        "--test-file": repro.test_file,
        "--test-name": repro.test_name,
        "--setup": repro.setup or None,
    }
    for flag, text in texts.items():
        if text is not None and (not text.strip() or "\0" in text):
            raise RerunnerError(f"{flag} is blank or holds a NUL. Give it a value, or leave it out.")
    if repro.command and repro.runner:
        raise RerunnerError("--cmd and --runner exclude each other. Give one of them.")
    if repro.command and repro.test_name:
        raise RerunnerError("--test-name needs --runner. With --cmd, name the test in the command.")
    if repro.runner not in (None, AUTO, *RUNNERS):
        raise RerunnerError(f"Unknown runner {repro.runner!r}. Choose from {', '.join([*RUNNERS, AUTO])}.")
    if not 0 < repro.timeout_s < math.inf:
        raise RerunnerError(f"--timeout is {repro.timeout_s:g}. Give a number of seconds above 0.")
    if repro.repeats < 1:
        raise RerunnerError(f"--repeats is {repro.repeats}. Give 1 or more.")
    for path in repro.files:
        if not {"", ".", "..", ".git"}.isdisjoint(path.split("/")):
            raise RerunnerError(f"{path!r} is not a file's path from the repository's root.")


def plan(repro: Repro, head: Tree, working: Tree) -> ProofPlan:
    """Chooses the runner, the test command and the files to copy into both sides."""
    files = dict(repro.files)
    test_file = repro.test_file
    if test_file and test_file not in files:
        test_file, content = _from_disk(test_file, repro.repo, working.root)
        files[test_file] = content
    if repro.command:
        return ProofPlan(repro.command, files, test_file)

    def read(path: str) -> bytes:
        return files[path] if path in files else (working if working.is_file(path) else head).read(path)

    # Head counts too: the branch that is checked out may be older than its tests.
    found = detect({*head.entries, *working.entries, *files}, read)
    wanted = None if repro.runner == AUTO else repro.runner
    fitting = (
        [_runner_for_file(test_file, wanted, found)]
        if test_file
        else _runners_with_tests(wanted, found, working.root)
    )
    if repro.test_name:
        detection, test_file = _find_test(repro.test_name, test_file, fitting, read)
        files[test_file] = read(test_file)
    elif len(fitting) > 1:
        raise RerunnerError(f"Ambiguous runner: found {_ids(fitting)}. Choose with --runner or --test-file.")
    else:
        detection = fitting[0]
    if test_file:
        _refuse_source_file(test_file, detection.id)
    command = test_command(detection.id, [test_file] if test_file else [], read, repro.test_name)
    return ProofPlan(command, files, test_file, detection)


def _from_disk(given: str, directory: Path, root: Path) -> tuple[str, bytes]:
    """Reads the user's test file, and returns its path from the root with its content."""
    named = directory / given if os.path.lexists(directory / given) else root / given
    file = Path(os.path.realpath(named))
    if not file.is_relative_to(root) or ".git" in file.relative_to(root).parts:
        raise RerunnerError(f"Test file {given} is outside the repository {root}. Name a file inside it.")
    if not os.path.isfile(file):
        raise RerunnerError(f"Test file not found: {given} is no file in the working tree of {root}.")
    try:
        return file.relative_to(root).as_posix(), file.read_bytes()
    except OSError as error:
        raise RerunnerError(f"Test file {given} cannot be read ({error.strerror}).") from None


def _runner_for_file(path: str, wanted: str | None, found: Sequence[Detection]) -> Detection:
    owner = next((runner.id for runner in RUNNERS.values() if path.endswith(runner.extensions)), None)
    if owner is None:
        raise RerunnerError(
            f"Wrong runner: {path} is no test file of {wanted or 'a known runner'}. Use --cmd."
        )
    if wanted not in (None, owner):
        raise RerunnerError(
            f"Wrong runner: {path} is a file for {owner}, not {wanted}. Use --runner {owner}."
        )
    return next((each for each in found if each.id == owner), Detection(owner, ("test files:1",), (path,)))


def _runners_with_tests(wanted: str | None, found: Sequence[Detection], root: Path) -> list[Detection]:
    usable = [each for each in found if each.test_files]
    if not usable:
        raise RerunnerError(
            f"No tests found in {root} for {wanted or ', '.join(RUNNERS)}. "
            "Name a test with --test-file, or give a command with --cmd."
        )
    if fitting := [each for each in usable if wanted in (None, each.id)]:
        return fitting
    raise RerunnerError(f"Wrong runner: {root} has no tests for {wanted}, but has for {_ids(usable)}.")


def _find_test(
    name: str, test_file: str | None, fitting: Sequence[Detection], read: ReadsFile
) -> tuple[Detection, str]:
    """Finds the one runner and file that define the test of this name."""
    places = [
        (each, path)
        for each in fitting
        for path in ([test_file] if test_file else each.test_files)
        if RUNNERS[each.id].defines(text_of(read, path), name)
    ]
    if not places:
        where = test_file or f"the test files for {_ids(fitting)}"
        raise RerunnerError(f"Test name not found: no test {name!r} in {where}. Check its spelling.")
    if len(places) > 1:
        paths = ", ".join(path for _, path in places[:5])
        raise RerunnerError(f"Ambiguous test name: {name!r} is in {paths}. Choose with --test-file.")
    return places[0]


def _refuse_source_file(path: str, runner_id: str) -> None:
    runner = RUNNERS[runner_id]
    if runner.inline_test and not runner.test_file.fullmatch(path):
        raise RerunnerError(
            f"{path} is no file of tests alone, so copying it could carry the fix to base. "
            "Move the test to a file in tests/."
        )


def _ids(detections: Sequence[Detection]) -> str:
    return " and ".join(each.id for each in detections)
