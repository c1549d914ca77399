"""OpenCode's permission rules: what they denied in a run, and which settings a run cannot show."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from rerunner.agents.calls import Call, denial
from rerunner.agents.guards import Guards, join_rules, read_guards
from rerunner.agents.hidden_settings import Effect, HiddenSetting, hidden_by_name, in_effect
from rerunner.agents.observation import Denial
from rerunner.agents.opencode.settings import Settings, read_settings
from rerunner.agents.opencode.skills import markdown_files, readable_header
from rerunner.agents.output import AgentOutput, in_workspace
from rerunner.agents.shell import simple_commands
from rerunner.common.values import Table, as_dict, as_dicts, as_text, at, json_object
from rerunner.context.files import text_or_empty
from rerunner.context.model import Context
from rerunner.repo.tree import Tree

_OVERRIDDEN = {
    r"provider\..*\.(npm|api|baseURL|apiKey|whitelist|blacklist)|(en|dis)abled_providers": (
        "the address of the model and its credentials are Rerunner's"
    ),
    "small_model": "a run has one model",
    r"autoupdate|share|snapshot|experimental\.openTelemetry": "a run keeps and shares nothing",
}
_RULE_NAME = re.compile(r"(agent\.[^.]+\.)?permission(\..*)?")
# Without any rule, these ask.
_ASKS_BY_DEFAULT = re.compile(r"external_directory|doom_loop|\.env")
_BY_RULE = "prevents you from using this specific tool call. Here are some of the relevant rules "
_REJECTED = "rejected permission"
_UNAVAILABLE = "Model tried to call unavailable tool"
_WRITERS = ("write", "edit", "apply_patch", "patch", "multiedit")


def guards(config: Settings) -> Guards:
    """Collects the tools that a permission rule denies outright."""
    rules = config.table("permission")
    return Guards([name for name, rule in rules.items() if rule in ("deny", {"*": "deny"})])


def hidden_settings(tree: Tree, context: Context, cwd: str) -> Iterator[HiddenSetting]:
    """Yields the settings whose effect a run may not show."""
    yield from hidden_by_name(context, r"experimental\.continue_loop_on_deny", _OVERRIDDEN)
    rules = [
        (item.path, item.name, item.name, action)
        for item, action in in_effect(context, "setting")
        if _RULE_NAME.fullmatch(item.name)
    ]
    for name, path in markdown_files(tree, read_settings(tree, cwd), "agent"):
        header = readable_header(text_or_empty(tree, path))
        for rule, action in _actions("permission", at(header and header.fields, "permission")):
            rules.append((path, rule, f"agent.{name}.{rule}", action))
    for path, name, key, action in rules:
        # Where nothing would ask, `allow` is what happens anyway, or an exception to a `deny`.
        scope = [each for _, other, _, each in rules if _overlap(name, other)]
        if action != "allow" or "ask" in scope or _ASKS_BY_DEFAULT.search(name):
            effect: Effect = "seen" if action == "deny" else "hidden"
            yield HiddenSetting(path, name, action, effect=effect, key=key)


def _actions(name: str, rule: object, depth: int = 2) -> Iterator[tuple[str, str]]:
    if isinstance(rule, str):
        yield name, rule
    elif isinstance(rule, dict) and depth:
        for key, inner in rule.items():
            yield from _actions(f"{name}.{key}", inner, depth - 1)


def _overlap(one: str, other: str) -> bool:
    """Whether two rules can be about the same tool."""
    tools = {name.partition("permission")[2].removeprefix(".").partition(".")[0] for name in (one, other)}
    return len(tools) == 1 or any(not tool or "*" in tool for tool in tools)


def denials(output: AgentOutput, uses: list[Table]) -> Iterator[Denial]:
    """Yields the denied calls among the stream's tool uses."""
    withheld = read_guards(output).deny
    for use in uses:
        call = Call(as_text(use, "tool"), as_dict(use, "state", "input"), worked=False)
        said, wanted = as_text(use, "state", "error"), call.argument("tool", "invalid")
        name = "edit" if wanted in _WRITERS else wanted
        if _BY_RULE in said:
            told, _, listed = said.partition(" Here are some of the relevant rules ")
            rules = as_dicts(at(json_object(f'{{"rules": {listed}}}'), "rules"))
            yield denial(output, call, "rule", _denying_rules(rules, call, output), told)
        elif _REJECTED in said:
            yield denial(output, call, "approval", None, said)
        elif _UNAVAILABLE in call.argument("error", "invalid") and name in withheld:
            told = f"{_UNAVAILABLE} '{wanted}'."
            yield denial(output, Call(wanted, {}, worked=False), "rule", f"permission.{name}", told)


def _denying_rules(rules: list[Table], call: Call, output: AgentOutput) -> str | None:
    """Finds the rules that denied a call. For each subject, the last rule that matches decides."""
    commands = simple_commands(call.argument("command", "bash")) or ()
    subjects = [" ".join(command.words) for command in commands] or [
        in_workspace(call.arguments.get("filePath"), output.run_paths.workspace, output.cwd)
        or as_text(call.arguments, "name")
        or as_text(call.arguments, "subagent_type")
    ]
    deciding = [
        next((rule for rule in reversed(rules) if _matches(as_text(rule, "pattern"), subject)), {})
        for subject in filter(None, subjects)
    ]
    return join_rules(
        [
            f"permission.{as_text(rule, 'permission')}: {as_text(rule, 'pattern')}"
            for rule in deciding
            if rule.get("action") == "deny"
        ]
    )


def _matches(pattern: str, subject: str) -> bool:
    return fnmatchcase(subject, pattern.replace("[", "[[]")) or subject == pattern.removesuffix(" *")
