"""Reads OpenCode's own "agents": the default one, whose prompt loads at start, and subagents."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rerunner.agents.files import body_of, file_item
from rerunner.agents.opencode.agent_problems import ignored_fields, unread_frontmatter
from rerunner.agents.opencode.schema import AGENT, DIALECT
from rerunner.agents.opencode.settings import FILE_REFERENCE, Settings, denies
from rerunner.agents.opencode.skills import markdown_files, readable_header
from rerunner.common.values import Table, as_dict, merged
from rerunner.context.config_file import MAX_PROBLEMS
from rerunner.context.files import text_or_empty
from rerunner.context.model import ContextItem, Problem, estimate_tokens
from rerunner.context.references import repo_path
from rerunner.context.shapes import STRING, mismatches
from rerunner.repo.tree import Tree


class AgentDefinitions:
    """The agents defined in OpenCode's configuration and Markdown files."""

    def __init__(self, tree: Tree, config: Settings) -> None:
        self._tree, self._config = tree, config
        self._default = str(config.values.get("default_agent") or "build")
        self._settings: Table = {"build": {"mode": "primary"}, "plan": {"mode": "primary"}}
        self._settings = merged(self._settings, config.table("agent"))
        self._files: dict[str, str] = {}
        self.problems: list[Problem] = []
        for name, path in markdown_files(tree, config, "agent"):
            file = replace(file_item(tree, "subagent", path, ""), name=name)
            if header := readable_header(file.text):
                name = header.text("name") or name
                self._files[name] = path
                self._settings = merged(self._settings, {name: _well_formed(header.fields)})
                self.problems += _problems(path, header.fields)
                self.problems += ignored_fields(replace(file, name=name), header.fields)
            else:
                self.problems += unread_frontmatter(file)
                if name not in self._settings:
                    # It is still offered, without its fields.
                    self._files[name], self._settings[name] = path, {}

    @property
    def models(self) -> dict[str, str]:
        """The model that each agent pins, by the agent's name."""
        pins = {name: as_dict(self._settings, name).get("model") for name in self._settings}
        return {name: pin for name, pin in pins.items() if isinstance(pin, str)}

    @property
    def model(self) -> str | None:
        """The default agent's model, if the repository pins one."""
        pin = self.models.get(self._default) or self._config.values.get("model")
        # Only the developer's machine knows what a placeholder stands for.
        return pin if isinstance(pin, str) and pin and "{" not in pin else None

    def denies(self, tool: str, subject: str) -> bool:
        """Whether the default agent may not use `tool` on `subject`. Its own rules come last."""
        layers = [
            rules
            for source in (self._config.values, as_dict(self._settings, self._default))
            for rules in (
                {name: "allow" if on else "deny" for name, on in as_dict(source, "tools").items()},
                {"*": source["permission"]}
                if isinstance(source.get("permission"), str)
                else as_dict(source, "permission"),
            )
        ]
        return denies(layers, tool, subject)

    def prompt_files(self) -> Iterator[tuple[str, str]]:
        """Each file that the default agent's prompt is made of, with the text that it gives."""
        if path := self._files.get(self._default):
            texts = {path: body_of(text_or_empty(self._tree, path))}
        else:
            texts = {path: text_or_empty(self._tree, path) for path in self._referenced(self._default)}
        return ((path, text.strip()) for path, text in texts.items() if text.strip())

    def items(self) -> Iterator[ContextItem]:
        """Yields the default agent's prompt files, then the subagents."""
        prompts = dict(self.prompt_files())
        for path in prompts:
            yield file_item(self._tree, "instructions", path, f"the prompt of the agent `{self._default}`")
        for name in self._settings:
            paths = [self._files[name]] if name in self._files else self._referenced(name)
            yield from (self._subagent(name, path) for path in paths if path not in prompts)

    def _subagent(self, name: str, path: str) -> ContextItem:
        settings = as_dict(self._settings, name)
        item = file_item(
            self._tree, "subagent", path, "its description is listed at start, its body loads on use", "use"
        )
        item = replace(
            item, name=name, start_tokens=estimate_tokens(f"- {name}: {settings.get('description', '')}")
        )
        if settings.get("disable"):
            return item.never("it is disabled")
        if settings.get("mode") == "primary":
            return item.never("it is a primary agent, which only a person can switch to")
        return item.never("a `task` permission denies it") if self.denies("task", name) else item

    def _referenced(self, name: str) -> list[str]:
        for file in reversed(self._config.files):
            if isinstance(prompt := as_dict(file.values, "agent", name).get("prompt"), str):
                targets = (
                    repo_path(self._config.origins[file.path], each)
                    for each in FILE_REFERENCE.findall(prompt)
                )
                return [path for target in targets if target and (path := self._tree.resolve_file(target))]
        return []


def _well_formed(fields: Table) -> Table:
    """Keeps the known, valid fields. Any other value may be nested without bound, by YAML's aliases."""
    shapes = {**AGENT.fields, "model": STRING}
    return {
        key: value
        for key, value in fields.items()
        if key in shapes and not any(mismatches(value, shapes[key]))
    }


def _problems(path: str, fields: Table) -> Iterator[Problem]:
    # The body takes the place of `prompt`.
    for mismatch in islice(mismatches(fields | {"prompt": ""}, AGENT), MAX_PROBLEMS):
        yield Problem(
            kind="invalid",
            path=path,
            line=1,
            message=f"In the frontmatter, {mismatch.clause}, so OpenCode {DIALECT.loss}.",
            fix=mismatch.fix,
            certain=True,
            identity=mismatch.clause,
        )
