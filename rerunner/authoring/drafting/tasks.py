"""Has a model draft a task for each section, within a budget, and saves each as soon as it is sound."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

from rerunner.authoring.drafting.question import ANSWER_SCHEMA, INSTRUCTIONS, Dropped, question, task_in
from rerunner.authoring.drafting.records import DraftedTask, HandbookSection
from rerunner.authoring.mining.edits import text_of
from rerunner.authoring.mining.proposals import Proposals
from rerunner.common.errors import CannotRun, RerunnerError
from rerunner.common.masking import mask
from rerunner.common.text import printable
from rerunner.gateway.prices import Price, price_of
from rerunner.gateway.script import Script, read_script
from rerunner.gateway.server import Gateway
from rerunner.model_client.client import ModelClient, NoAnswer
from rerunner.model_client.protocols import ModelAnswer
from rerunner.model_client.providers import DEFAULT_PROVIDER, PROVIDERS, Access, find_access
from rerunner.model_client.scripted import scripted_client
from rerunner.repo.tree import Tree

# A reasoning model's thinking counts towards it.
_MAX_REPLY_TOKENS = 4000
# Few enough to overrate a question's cost in any script.
_BYTES_PER_TOKEN = 2.5
# High, so that the budget also binds a model with no known price.
ASSUMED_PRICE = Price(15, 75)
_NO_RULE = "# no rule to test: "


@dataclass
class Drafts:
    """What came of asking. It is filled as the work goes on, so that an interruption loses nothing."""

    model: str
    is_priced: bool
    tasks: list[DraftedTask] = field(default_factory=list)
    # From a section's name to the reason.
    dropped: dict[str, str] = field(default_factory=dict)
    without_rule: list[str] = field(default_factory=list)
    not_asked: list[str] = field(default_factory=list)
    cost_usd: float = 0.0
    is_over_budget: bool = False
    # What the provider said, if that ended the asking.
    failure: str | None = None


class TaskDrafter:
    """Asks one model, or a script that plays it, about one section at a time."""

    def __init__(
        self, source: Access | Script, model: str, proposals: Proposals, environ: Mapping[str, str]
    ) -> None:
        suite = proposals.accepted.suite()
        self._source, self._proposals = source, proposals
        price = price_of(model, suite.prices)
        self._price = price or ASSUMED_PRICE
        self._secrets = [
            *(source.secrets if isinstance(source, Access) else ()),
            *(environ.get(name, "") for name in (*suite.pass_env, *suite.setup_env)),
        ]
        self.drafts = Drafts(model, is_priced=price is not None)

    def draft(
        self, sections: Sequence[HandbookSection], tree: Tree, budget_usd: float, tell: Callable[[str], None]
    ) -> None:
        """Asks about each new section, until the next answer could cost more than is left."""
        drafts, new = self.drafts, self._new(sections)
        paths = [path for path in tree.entries if not path.startswith("rerunner.")]
        drafts.not_asked = [section.name for section in new]
        if new:
            tell(f"Asking {drafts.model} for tasks, for at most ${budget_usd:.2f}. --no-model asks nothing.")
        for number, section in enumerate(new, 1):
            text = question(section, text_of(tree, section.path), paths, self._secrets)
            length = len(f"{INSTRUCTIONS}{ANSWER_SCHEMA}{text}".encode(errors="replace"))
            most_usd = self._price.of({"input": int(length / _BYTES_PER_TOKEN), "output": _MAX_REPLY_TOKENS})
            if drafts.cost_usd + most_usd > budget_usd:
                drafts.is_over_budget = True
                return
            tell(printable(mask(f"[{number}/{len(new)}] {section.name}", self._secrets)))
            try:
                answer = self._ask(text, section)
            except NoAnswer as error:
                drafts.failure = mask(str(error), self._secrets)
                return
            drafts.cost_usd += self._price.of(answer.usage) if answer.tokens else most_usd
            self._keep(answer, section)
            drafts.not_asked.remove(section.name)

    def _new(self, sections: Sequence[HandbookSection]) -> list[HandbookSection]:
        """The sections with a body that, as they now read, have not been answered before."""
        proposals = self._proposals
        known = {
            *(task.id for file in (proposals.accepted, proposals.waiting) for task in file.suite().tasks),
            *proposals.declined(),
            *re.findall(rf"(?m)^{_NO_RULE}(\S+)", proposals.waiting.text()),
        }
        by_id = {_task_id(each): each for each in sections if re.sub(r"\A\s*#+ .*", "", each.text).strip()}
        return [section for task_id, section in by_id.items() if task_id not in known]

    def _ask(self, text: str, section: HandbookSection) -> ModelAnswer:
        if isinstance(self._source, Access):
            return ModelClient(self._source).ask(INSTRUCTIONS, text, _MAX_REPLY_TOKENS, ANSWER_SCHEMA)
        with (
            Gateway() as gateway,
            scripted_client(gateway, self._source, self.drafts.model, _task_id(section)) as client,
        ):
            return client.ask(INSTRUCTIONS, text, _MAX_REPLY_TOKENS, ANSWER_SCHEMA)

    def _keep(self, answer: ModelAnswer, section: HandbookSection) -> None:
        """Saves the answer's task, or records why there is none."""
        waiting = self._proposals.waiting
        try:
            if not answer.is_complete:
                raise Dropped("the answer was cut short or refused")
            drafted = task_in(mask(answer.text, self._secrets), section, _task_id(section))
        except Dropped as reason:
            self.drafts.dropped[section.name] = str(reason)
            return
        if drafted:
            covers = tomlkit.item([section.name]).comment(printable(drafted.quote))
            receipt = {"section": section.name, "quote": drafted.quote}
            self._proposals.add({**drafted.task, "covers": covers}, receipt)
            self.drafts.tasks.append(drafted)
            return
        self.drafts.without_rule.append(section.name)
        if isinstance(self._source, Access):
            waiting.save(waiting.document(), f"{_NO_RULE}{_task_id(section)}\n")


def find_drafter(
    model: str | None, script_file: Path | None, proposals: Proposals, environ: Mapping[str, str]
) -> TaskDrafter | None:
    """The drafter for a script or a key. None if there is neither, and no model was asked for."""
    name = model or proposals.accepted.suite().judge_model
    if script_file:
        if not (script := read_script(script_file)).judge_rules:
            raise RerunnerError(f"{script_file} has no rule with `judge = true`, which is what answers here.")
        return TaskDrafter(script, name or PROVIDERS[DEFAULT_PROVIDER].default_model, proposals, environ)
    try:
        access = find_access(environ, name)
    except CannotRun:
        if model:
            raise
        return None
    return TaskDrafter(access, access.model, proposals, environ)


def _task_id(section: HandbookSection) -> str:
    """An id from the section's title, which changes with its words."""
    title = re.findall("[a-z0-9]+", mask(section.name).rpartition("§")[2].lower())[:4]
    digest = hashlib.sha256(ascii([section.name, section.text.split()]).encode()).hexdigest()
    return "-".join([*(word[:12] for word in title or ["rule"]), digest[:7]])
