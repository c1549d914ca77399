"""A candidate's check must fail before its change and pass after it, every time."""

from __future__ import annotations

from collections.abc import Mapping

from rerunner.authoring.mining.candidates import Candidate, Unfit
from rerunner.errors import RerunnerError
from rerunner.proof.detection import runner_of, test_command
from rerunner.proof.records import Side
from rerunner.proof.repro import Repro, prove
from rerunner.repo.tree import Tree
from rerunner.text import last_lines

_REPEATS = 2
_REASONS = {
    "STILL-FAILING": "its tests still fail after the change",
    "BROKEN-BY-HEAD": "its tests passed before the change and fail after it",
    "ERROR": "its tests could not be run",
}


class SetupFailed(Unfit):
    pass


def prove_red_first(
    candidate: Candidate, after: Tree, setup: str | None, timeout_s: float
) -> tuple[str, Mapping[str, object]]:
    """The check, and its receipt."""
    try:
        check = _check(candidate, after)
        proof = prove(
            Repro(
                after.root,
                candidate.change.before,
                candidate.change.commit,
                command=check,
                setup=setup or None,
                timeout_s=timeout_s,
                files={path: after.read(path) for path in candidate.check_files},
                repeats=_REPEATS,
            )
        )
    except RerunnerError as error:
        raise Unfit(f"{_REASONS['ERROR']}: {error}") from None
    if proof.flaky:
        raise Unfit(f"its tests are flaky: {proof.detail}")
    for side in (proof.base, proof.head):
        if setup and side.setup_exit_code != 0:
            raise SetupFailed(f"the setup command failed: {_with_output(proof.detail, side)}")
    if proof.verdict == "NOT-REPRODUCED":
        raise Unfit("its tests passed before the change too")
    if proof.verdict != "VERIFIED":
        raise Unfit(f"{_REASONS[proof.verdict]}: {_with_output(proof.detail, proof.head)}")
    return check, proof.receipt()


def _with_output(detail: str, side: Side) -> str:
    return f"{detail}\n{last_lines(side.last.output_tail, 3)[-500:]}".strip()


def _check(candidate: Candidate, after: Tree) -> str:
    by_runner: dict[str, list[str]] = {}
    for path in candidate.tests:
        if runner := runner_of(path):
            by_runner.setdefault(runner, []).append(path)
    commands = [test_command(runner, files, after.read) for runner, files in by_runner.items()]
    return commands[0] if len(commands) == 1 else " && ".join(f"({command})" for command in commands)
