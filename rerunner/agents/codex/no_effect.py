"""Finds the hooks and keys that Codex accepts and never acts on."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.agents.codex.schema import line_of
from rerunner.agents.dead_hooks import HookNames, dead_hooks
from rerunner.common.values import Table
from rerunner.context.config_file import ConfigFile, Flaw
from rerunner.context.ignored import code, ignored, misspelled_keys
from rerunner.context.model import Problem

_HOOK_NAMES = HookNames(
    events=(
        *("PreToolUse", "PostToolUse", "PermissionRequest", "UserPromptSubmit", "SessionStart", "SessionEnd"),
        *("Stop", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact"),
    ),
    tool_events=("PreToolUse", "PostToolUse", "PermissionRequest"),
    tools=("Bash", "apply_patch", "Edit", "Write"),
    foreign_events={"BeforeTool": "PreToolUse", "AfterTool": "PostToolUse"},
    # A hook is told `Bash`, whatever the model calls its shell.
    foreign_tools=dict.fromkeys(("shell", "exec_command"), "Bash"),
    keys=("type", "command", "timeout"),
)
_KEYS = {
    "": (
        *("model", "model_reasoning_effort", "model_instructions_file", "developer_instructions", "hooks"),
        *("sandbox_mode", "sandbox_workspace_write", "approval_policy", "shell_environment_policy"),
        *("project_doc_max_bytes", "project_doc_fallback_filenames", "mcp_servers", "features", "agents"),
        *("web_search", "model_context_window"),
    ),
    "sandbox_workspace_write": ("network_access", "writable_roots"),
    "mcp_servers.*": (
        *("command", "args", "env", "env_vars", "enabled", "enabled_tools", "disabled_tools", "required"),
        *("http_headers", "bearer_token_env_var", "startup_timeout_sec", "tool_timeout_sec"),
    ),
}


def hook_file_flaws(values: Table) -> Iterator[Flaw]:
    """Yields what keeps the hooks of a `hooks.json` from running."""
    for key in values:
        if key not in ("hooks", "description"):
            clause = f"{code(key)} is neither `hooks` nor `description`"
            fix = "Remove it." if "hooks" in values else 'Put the events in `{"hooks": {…}}`.'
            yield ignored((key,), clause, "runs none of the file's hooks", fix)
            break
    yield from dead_hooks(values, _HOOK_NAMES)


def config_problems(file: ConfigFile) -> Iterator[Problem]:
    """Yields what a `config.toml` says in vain."""
    for flaw in (*misspelled_keys(file.values, _KEYS), *dead_hooks(file.values, _HOOK_NAMES)):
        message = f"{flaw.mismatch.clause}, so Codex {flaw.effect}."
        yield Problem(
            kind="no-effect",
            path=file.path,
            line=line_of(file, tuple(step for step in flaw.mismatch.place if isinstance(step, str))),
            message=message,
            fix=flaw.mismatch.fix,
            certain=False,
            identity=message,
            misspelled=flaw.misspelled,
        )
