"""The judge: asks a model about each statement of a rubric, and stores the judgments with the evidence."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.gateway.prices import Price, price_of
from rerunner.gateway.script import Script
from rerunner.gateway.server import Gateway
from rerunner.gateway.sockets import Sockets
from rerunner.grading.evidence import GRADED_ENDINGS, Judgment, RunEvidence, read_evidence, write_evidence
from rerunner.grading.judge_prompt import INSTRUCTIONS, REPLY_SCHEMA, parts_of, question, read_reply
from rerunner.model_client.client import ModelClient, NoAnswer
from rerunner.model_client.protocols import ModelAnswer
from rerunner.model_client.providers import PROVIDERS, Access
from rerunner.model_client.scripted import scripted_client
from rerunner.suite.records import Suite, Task

# A reasoning model's thinking counts towards it.
_MAX_REPLY_TOKENS = 4000
# Few enough to overrate a question's cost, also for code.
_CHARACTERS_PER_TOKEN = 2.5
# After this many statements in a row that got no reply, the rest are not asked.
_MOST_SILENCES = 8


@record
class Case:
    """One run to judge. Its folder holds its evidence and its diff."""

    task: Task
    number: int
    folder: Path
    evidence: RunEvidence


@record
class Ruling:
    """A run's evidence with this judge's judgments, failed ones included, and what the new ones cost."""

    evidence: RunEvidence
    # Those that the model answered, and how many of them have no price.
    replies: int = 0
    unpriced: int = 0
    cost_usd: float = 0.0


class Judge:
    """Judges runs with one model, or with a script's rules. Several threads may call `rule` at once."""

    def __init__(
        self, suite: Suite, source: Access | Script, gateway: Gateway, secrets: Sequence[str]
    ) -> None:
        self._source, self._gateway, self._secrets, self._prices = source, gateway, secrets, suite.prices
        self._sockets = Sockets()
        # Why no more questions are asked.
        self._given_up: str | None = None
        self._silences = 0
        # What the provider said, if it refused the key.
        self.refusal: str | None = None
        # `name` is what its judgments are stored under.
        if isinstance(source, Script):
            self.model = suite.judge_model or next(iter(PROVIDERS.values())).default_model
            rules = hashlib.sha256(ascii(source.judge_rules).encode()).hexdigest()[:16]
            self.name = f"{self.model}, scripted by {rules}"
            self._given_up = None if source.judge_rules else "the script has no rule with `judge = true`"
        else:
            self.model = self.name = source.model

    @property
    def is_scripted(self) -> bool:
        return isinstance(self._source, Script)

    def stop(self) -> None:
        """Ends the questions that are under way, and asks no more."""
        self._given_up = "the review was stopped"
        self._sockets.cut()

    def own(self, evidence: RunEvidence) -> RunEvidence:
        """The evidence without other judges' judgments."""
        return replace(evidence, judgments=tuple(j for j in evidence.judgments if j.judge == self.name))

    def unjudged(self, case: Case) -> list[str]:
        """The statements that this judge has yet to judge. A run that errored needs no judgment."""
        known = {judgment.statement for judgment in self.own(case.evidence).judgments}
        is_graded = case.evidence.ending in GRADED_ENDINGS
        return [statement for statement in case.task.rubric if is_graded and statement not in known]

    def most_usd(self, case: Case) -> float:
        """The most that judging a run can cost. 0 if the model has no known price."""
        parts = parts_of(case.evidence, _diff(case.folder), lambda text: text)
        lengths = (len(INSTRUCTIONS) + len(question(parts, each)) for each in self.unjudged(case))
        price = price_of(self.model, self._prices) or Price(0, 0)
        costs = [
            price.of({"input": int(length / _CHARACTERS_PER_TOKEN), "output": _MAX_REPLY_TOKENS})
            for length in lengths
        ]
        return min(sum(costs), case.task.max_budget_usd + max(costs, default=0))

    def declined(self, case: Case, why: str) -> Ruling:
        """The ruling on a run about which nothing is asked."""
        failed = (self._failed(each, f"the judge was not asked: {why}") for each in self.unjudged(case))
        known = self.own(case.evidence)
        return Ruling(replace(known, judgments=(*known.judgments, *failed)))

    def rule(self, case: Case) -> Ruling:
        """Asks about each statement that has no judgment, and stores the judgments that are sound."""
        parts = parts_of(case.evidence, _diff(case.folder), self._mask)
        sound, failed, costs = list[Judgment](), list[Judgment](), list[float | None]()
        for statement in self.unjudged(case):
            is_spent = sum(filter(None, costs)) >= case.task.max_budget_usd
            if why := self._given_up or (is_spent and "it has spent `max_budget_usd` on this run"):
                failed.append(self._failed(statement, f"the judge was not asked: {why}"))
                continue
            try:
                answer = self._ask(case, question(parts, statement))
                costs.append(self._cost(answer))
                if not answer.is_complete:
                    raise NoAnswer("its reply was cut short or refused")
                holds, detail = read_reply(self._mask(answer.text), parts)
            except NoAnswer as error:
                failed.append(self._failed(statement, f"the judge failed: {error}"))
            else:
                sound.append(Judgment(statement, self.name, holds, self._mask(detail)))
        _store(case, sound)
        known = self.own(case.evidence)
        evidence = replace(known, judgments=(*known.judgments, *sound, *failed))
        return Ruling(evidence, len(costs), costs.count(None), sum(filter(None, costs)))

    def _ask(self, case: Case, text: str) -> ModelAnswer:
        """Asks one question. A refused key, or a provider that stays silent, ends all asking."""
        try:
            with self._client(case) as client:
                answer = client.ask(INSTRUCTIONS, text, _MAX_REPLY_TOKENS, REPLY_SCHEMA)
        except NoAnswer as error:
            if self._sockets.were_cut.is_set():
                raise NoAnswer("the review was stopped") from None
            self._silences += error.cause == "transient"
            if error.cause == "account":
                self.refusal = str(error).rstrip(". ")
            if self.refusal or self._silences >= _MOST_SILENCES:
                self._given_up = self._given_up or f"it had already failed with {error}"
            raise
        self._silences = 0
        return answer

    @contextmanager
    def _client(self, case: Case) -> Iterator[ModelClient]:
        """A client for one question. A script plays from its first step for each."""
        if not isinstance(self._source, Script):
            yield ModelClient(self._source, self._sockets)
            return
        with scripted_client(
            self._gateway, self._source, self.model, case.task.id, case.number, self._sockets
        ) as client:
            yield client

    def _cost(self, answer: ModelAnswer) -> float | None:
        # An alias has no price, but the model that answered for it may.
        price = price_of(self.model, self._prices) or price_of(answer.model, self._prices)
        return price.of(answer.usage) if price and answer.tokens else None

    def _failed(self, statement: str, why: str) -> Judgment:
        return Judgment(statement, self.name, None, self._mask(why))

    def _mask(self, text: str) -> str:
        return mask(text, self._secrets)


def _diff(folder: Path) -> str | None:
    try:
        return (folder / "agent.diff").read_bytes().decode(errors="replace")
    except OSError:
        return None


def _store(case: Case, judgments: Sequence[Judgment]) -> None:
    """Adds judgments to a run's evidence file, unless another review has since put another run there."""
    stored = read_evidence(case.folder) if judgments else None
    if stored and replace(stored, judgments=()) == replace(case.evidence, judgments=()):
        with suppress(OSError):
            write_evidence(replace(stored, judgments=(*stored.judgments, *judgments)), case.folder)
