"""A candidate's check must fail before its change and pass after it, every time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from rerunner.agents import AGENTS
from rerunner.authoring.mining.candidates import Candidate, Unfit
from rerunner.common.errors import RerunnerError
from rerunner.common.text import last_lines
from rerunner.proof.detection import runner_of, test_command
from rerunner.proof.records import Proof, ProofPlan, Repro, SideResult
from rerunner.proof.repro import prove
from rerunner.proof.side import run_side
from rerunner.repo.tree import Tree
from rerunner.suite.variables import why_refused

_REPEATS = 2
# An old commit may well fail today's set-up, or lack a package. When this many do before any test
# has passed, the command or the machine is at fault.
_MOST_SETUP_FAILURES = 3
_MOST_FAILURES = 10
_REASONS = {
    "STILL-FAILING": "its tests still fail after the change",
    "BROKEN-BY-HEAD": "its tests passed before the change and fail after it",
    "ERROR": "its tests could not be run",
}


@dataclass
class Prover:
    """Proves candidates' checks, and keeps count of how the proofs go."""

    setup: str | None
    timeout_s: float
    environ: Mapping[str, str]
    proofs: int = 0
    setup_failures: int = 0
    has_seen_a_pass: bool = False

    @property
    def is_hopeless(self) -> bool:
        """Whether so many proofs have failed that the setup or the machine must be at fault."""
        never_set_up = self.proofs == self.setup_failures >= _MOST_SETUP_FAILURES
        return never_set_up or (self.proofs >= _MOST_FAILURES and not self.has_seen_a_pass)

    def prove_check(self, candidate: Candidate, after: Tree) -> tuple[str, Mapping[str, object]]:
        """Proves that the tests fail before the change and pass after it, or raises Unfit.

        Returns the check's command and its receipt.
        """
        try:
            check = _check(candidate, after)
            files = {path: after.read(path) for path in candidate.check_files}
            proof = prove(
                replace(self._repro(candidate, after), command=check, files=files, repeats=_REPEATS)
            )
        except RerunnerError as error:
            raise Unfit(f"{_REASONS['ERROR']}: {error}") from None
        self.proofs += 1
        self.has_seen_a_pass |= "pass" in (proof.base.last.outcome, proof.head.last.outcome)
        self._refuse_unproved(proof)
        return check, proof.receipt()

    def passes_before(self, command: str, candidate: Candidate, before: Tree) -> bool:
        """Whether a command passes in the files that a run starts from, which lack the new tests."""
        repro = self._repro(candidate, before)
        side = run_side(repro, ProofPlan(command, {}, None), repro.base, repro.base, before, lambda: False)
        return side.last.exit_code == 0

    def _repro(self, candidate: Candidate, tree: Tree) -> Repro:
        # A run gets no key or token either. A test that has one could spend it, and pass only here.
        keys = frozenset(name for name in self.environ if why_refused(name, AGENTS)) - {"HOME"}
        change, setup = candidate.change, self.setup or None
        return Repro(
            tree.root, change.before, change.commit, setup=setup, timeout_s=self.timeout_s, withheld=keys
        )

    def _refuse_unproved(self, proof: Proof) -> None:
        if proof.flaky:
            raise Unfit(f"its tests are flaky: {proof.detail}")
        for side in (proof.base, proof.head):
            if self.setup and side.setup_exit_code != 0:
                self.setup_failures += 1
                raise Unfit(f"the setup command failed: {_with_output(proof.detail, side)}")
        if proof.verdict == "NOT-REPRODUCED":
            raise Unfit("its tests passed before the change too")
        if proof.verdict != "VERIFIED":
            side = proof.base if proof.base.last.problem else proof.head
            raise Unfit(f"{_REASONS[proof.verdict]}: {_with_output(proof.detail, side)}")


def _with_output(detail: str, side: SideResult) -> str:
    return f"{detail}\n{last_lines(side.last.output_tail, 5)[-600:]}".strip()


def _check(candidate: Candidate, after: Tree) -> str:
    by_runner: dict[str, list[str]] = {}
    for path in candidate.tests:
        if runner := runner_of(path):
            by_runner.setdefault(runner, []).append(path)
    commands = [test_command(runner, files, after.read) for runner, files in by_runner.items()]
    return commands[0] if len(commands) == 1 else " && ".join(f"({command})" for command in commands)
