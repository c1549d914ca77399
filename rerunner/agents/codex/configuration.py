"""Turns Codex's settings, hooks and MCP servers into context items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.capabilities import SettingCapabilities
from rerunner.agents.codex.no_effect import config_problems, hook_file_flaws
from rerunner.agents.codex.roles import roles
from rerunner.agents.codex.rules import rule_items, rule_problems
from rerunner.agents.codex.schema import REFUSED_KEYS, fatal_problems, file_setting_key, line_of
from rerunner.agents.codex.settings import DIRECTORY, SYSTEM_PROMPT_KEY, Settings
from rerunner.agents.hook_scripts import HookScripts, guard_capabilities
from rerunner.common.values import Table, as_dict, as_dicts, as_text
from rerunner.context.commands import command_references
from rerunner.context.config_file import ConfigFile, Dialect, read_config
from rerunner.context.config_items import (
    command_words,
    config_item,
    dropped_item,
    mcp_capabilities,
    setting_items,
)
from rerunner.context.model import Capability, ContextItem, Problem, Reference, estimate_tokens
from rerunner.repo.tree import Tree, join

_HOOKS = Dialect("Codex", "hooks.json", hook_file_flaws, "runs none of its hooks")
_REFUSAL = "Codex takes it only from a user's own config"
_CAPABILITIES = SettingCapabilities(
    {
        "sandbox_mode": Capability("Sets the sandbox to"),
        "approval_policy": Capability("Sets the approval policy to"),
        "sandbox_workspace_write.writable_roots": Capability("Lets the sandbox write to"),
    },
    {("sandbox_workspace_write.network_access", True): Capability("Lets the sandbox reach the network")},
)


class Configuration:
    """The configuration's context items, the files that it names and its problems."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self._settings = settings
        files = list(settings.files.values())
        hook_paths = (
            tree.resolve_file(join(step, f"{DIRECTORY}/hooks.json")) for step in settings.directories
        )
        hook_files = [read_config(tree, path, _HOOKS) for path in hook_paths if path]
        self.references: list[Reference] = []
        self._scripts = HookScripts(tree, settings.directories[-1], "PWD")
        self.items = [
            *roles(tree, settings),
            *self._servers(),
            *(dropped_item(tree, "setting", file) for file in files if file.dropped),
            *(dropped_item(tree, "hook", file) for file in hook_files if file.dropped),
            *map(
                _in_effect, setting_items(files, _CAPABILITIES, ("mcp_servers", "hooks"), lists_add_up=False)
            ),
            *(item for file in (*files, *hook_files) for item in self._hooks(file)),
            *self._scripts.items,
            *rule_items(tree, settings),
        ]
        self.references += self._scripts.references
        self.fatal = list(fatal_problems(settings))
        self.problems = [
            *self.fatal,
            *rule_problems(tree, settings),
            *(problem for file in files if not file.dropped for problem in file.problems),
            *(problem for file in files for problem in config_problems(file)),
            *(problem for file in hook_files for problem in file.problems),
            *(
                _refused_key_problem(file, key)
                for file in files
                for key in REFUSED_KEYS
                if key in file.values
            ),
        ]
        if target := settings.system_prompt_target:
            file = file_setting_key(settings, (SYSTEM_PROMPT_KEY,))
            line, written = line_of(file, (SYSTEM_PROMPT_KEY,)), file.values[SYSTEM_PROMPT_KEY]
            self.references.append(
                Reference(kind="command", path=file.path, line=line, written=written, target=target)
            )

    def _servers(self) -> Iterator[ContextItem]:
        for name, value in self._settings.table("mcp_servers").items():
            server, file = as_dict(value), file_setting_key(self._settings, ("mcp_servers", name))
            given = [*as_dict(server, "env"), *as_dict(server, "http_headers")]
            capabilities = mcp_capabilities(
                name, command_words(server), as_text(server, "url") or None, given
            )
            off = "`enabled` is false" if server.get("enabled") is False else None
            # With a `cwd` of its own, we cannot be sure where its script is looked for.
            if not off and "cwd" not in server:
                self._note_scripts(file, server)
            yield config_item("mcp_server", name, file.path, value, capabilities, off)

    def _hooks(self, file: ConfigFile) -> Iterator[ContextItem]:
        for event, groups in as_dict(file.values.get("hooks")).items():
            capabilities: list[Capability] = []
            for group in as_dicts(groups):
                name = f"{event}({group['matcher']})" if group.get("matcher") else event
                for hook in as_dicts(group.get("hooks")):
                    command = " ".join(command_words(hook))
                    capabilities += [
                        Capability(f"On {event} runs", command),
                        *guard_capabilities(name, command),
                    ]
                    self._scripts.add(file.path, name, hook)
            item = config_item("hook", event, file.path, groups, capabilities)
            yield replace(item, why=f"{item.why}; each developer must first trust it")

    def _note_scripts(self, file: ConfigFile, entry: Table) -> None:
        cwd = self._settings.directories[-1]
        self.references += command_references(file.path, command_words(entry), cwd, "PWD")


def _in_effect(item: ContextItem) -> ContextItem:
    if item.name.partition(".")[0] in REFUSED_KEYS:
        return replace(item.never(_REFUSAL), detail=None)
    if item.name == "developer_instructions" and item.when == "start":
        tokens = estimate_tokens(item.text)
        return replace(item, tokens=tokens, start_tokens=tokens)
    # A variable's value may be a secret.
    return replace(item, detail=None) if item.name.startswith("shell_environment_policy.set.") else item


def _refused_key_problem(file: ConfigFile, key: str) -> Problem:
    return Problem(
        kind="invalid",
        path=file.path,
        line=line_of(file, (key,)),
        message=f"`{key}` has no effect here: {_REFUSAL}.",
        fix="Move it to `~/.codex/config.toml`.",
        certain=False,
        identity=f"config.toml refuses {key}",
    )
