"""A candidate's check must fail before its change and pass after it, every time."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from dataclasses import replace

from rerunner.agents import AGENTS
from rerunner.authoring.mining.candidates import Candidate, Unfit
from rerunner.authoring.mining.checkouts import CheckoutPool, SharedCheckout, dependencies_of
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.common.text import last_lines, plain_output
from rerunner.proof.detection import runner_of, test_command
from rerunner.proof.records import Proof, ProofPlan, Repro, SideResult
from rerunner.proof.repro import proof_of
from rerunner.repo.repository import Repository
from rerunner.repo.tree import Tree
from rerunner.runs.ports import taken_in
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


@record
class Trial:
    """What running one candidate's tests showed."""

    proof: Proof
    # The tests passed only once the setup had run on the changed code, which a run never does.
    needs_setup_again: bool = False
    # The suite's `smoke` fails before the change.
    smoke_fails: bool = False

    @property
    def found_port_taken(self) -> bool:
        """Whether a test failed on a port in use, which another proof may have held."""
        runs = (*self.proof.base.attempts, *self.proof.head.attempts)
        return any(run.outcome != "pass" and taken_in(run.output_tail) for run in runs)


class Prover:
    """Proves candidates' checks, and keeps count of how the proofs go.

    Threads may call `try_candidate` at once. The rest is for the main thread.
    """

    def __init__(
        self, setup: str | None, smoke: str | None, timeout_s: float, environ: Mapping[str, str], jobs: int
    ) -> None:
        self.setup = setup
        self.environ = environ
        self.jobs = jobs
        self.proofs = 0
        self.setup_failures = 0
        self.has_seen_a_pass = False
        self.stopping = threading.Event()
        self.checkouts = CheckoutPool(jobs, self.stopping.is_set)
        self._smoke = smoke
        self._timeout_s = timeout_s
        # Set once a fix has turned tests green with no setup in between. Until then the tests may be
        # reading a build or an installed copy, which would be stale for any other commit.
        self._tests_read_sources = False

    @property
    def is_hopeless(self) -> bool:
        """Whether so many proofs have failed that the setup or the machine must be at fault."""
        never_set_up = self.proofs == self.setup_failures >= _MOST_SETUP_FAILURES
        return never_set_up or (self.proofs >= _MOST_FAILURES and not self.has_seen_a_pass)

    def try_candidate(self, source: Repository, candidate: Candidate) -> Trial:
        """Runs the candidate's tests before and after its change. Raises Unfit if they cannot start."""
        try:
            # A repository's reader of objects serves one thread.
            with Repository(source.root) as repository:
                return self._try(repository, candidate)
        except (RerunnerError, OSError) as error:
            raise Unfit(f"{_REASONS['ERROR']}: {error}") from None

    def _try(self, repository: Repository, candidate: Candidate) -> Trial:
        """Follows the steps of a run: set up the old code, then lay the tests and the fix over it."""
        change, started = candidate.change, time.monotonic()
        before, after = repository.tree(change.before), repository.tree(change.commit)
        check, repro = _check(candidate, after), self._repro(before, change.before)
        tests = {path: after.entries[path] for path in candidate.check_files}

        def side(shared: SharedCheckout, sha: str, since: float) -> SideResult:
            attempts = shared.checkout.test(check, _REPEATS, until_pass=sha == change.before)
            return shared.checkout.result(sha, sha, attempts, since)

        def prove(head: SideResult) -> Proof:
            return proof_of(repro, ProofPlan(check, {}, None), base, head)

        with self.checkouts.lend(repro, change.before[:7], before, reuse=self._tests_read_sources) as shared:
            smoke_fails = self._smoke_failure(shared) is not None
            shared.lay(change.before[:7], tests)
            base = side(shared, change.before, started)
            if base.last.outcome != "fail" or base.flaky:
                # Nothing that head could show would make it a task.
                return Trial(_settled_on_base(prove(base)))
            since = time.monotonic()
            shared.move_to(change.commit[:7], after.entries)
            proof = prove(side(shared, change.commit, since))
        may_be_stale = not self._tests_read_sources or dependencies_of(before) != dependencies_of(after)
        again = bool(self.setup) and may_be_stale and proof.head.last.outcome != "pass" and not proof.flaky
        if again:
            since = time.monotonic()
            with self.checkouts.lend(repro, change.commit[:7], after, reuse=False) as shared:
                proof = prove(side(shared, change.commit, since))
        elif proof.verdict == "VERIFIED":
            self._tests_read_sources = True
        return Trial(proof, again, smoke_fails)

    def judge(self, trial: Trial) -> None:
        """Counts a trial, and raises Unfit unless its tests failed before the change and passed after."""
        proof = trial.proof
        self.proofs += 1
        self.has_seen_a_pass |= "pass" in (proof.base.last.outcome, proof.head.last.outcome)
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

    def smoke_failure_today(self, source: Repository) -> str | None:
        """Tries the suite's `smoke` on the working tree's files, and says how it failed, if it did."""
        with Repository(source.root) as repository:
            tree = repository.working_tree()
            with self.checkouts.lend(self._repro(tree, "HEAD"), "today's files", tree, reuse=False) as shared:
                if shared.checkout.setup_failed:
                    return "the setup before it failed"
                return self._smoke_failure(shared)

    def _smoke_failure(self, shared: SharedCheckout) -> str | None:
        if not self._smoke or shared.checkout.setup_failed:
            return None
        finished = shared.checkout.run("smoke", self._smoke)
        if finished.exit_code == 0:
            return None
        how = "it timed out" if finished.exit_code is None else f"exit {finished.exit_code}"
        return f"{how}\n{last_lines(mask(plain_output(finished.stdout)), 5)[-600:]}".strip()

    def _repro(self, tree: Tree, ref: str) -> Repro:
        # A run gets no key or token either. A test that has one could spend it, and pass only here.
        keys = frozenset(name for name in self.environ if why_refused(name, AGENTS)) - {"HOME"}
        return Repro(tree.root, ref, ref, setup=self.setup or None, timeout_s=self._timeout_s, withheld=keys)


def _settled_on_base(proof: Proof) -> Proof:
    """Takes what is said of head out of a proof in which base's result stands in for it."""
    return replace(proof, detail=proof.detail.partition(" On head, ")[0])


def _with_output(detail: str, side: SideResult) -> str:
    return f"{detail}\n{last_lines(side.last.output_tail, 5)[-600:]}".strip()


def _check(candidate: Candidate, after: Tree) -> str:
    by_runner: dict[str, list[str]] = {}
    for path in candidate.tests:
        if runner := runner_of(path):
            by_runner.setdefault(runner, []).append(path)
    commands = [test_command(runner, files, after.read) for runner, files in by_runner.items()]
    return commands[0] if len(commands) == 1 else " && ".join(f"({command})" for command in commands)
