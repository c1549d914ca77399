"""Finds the roles that Codex drops. A role's file is a layer of config that may hold no unknown key."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.agents.codex.schema import CONFIG, line_of
from rerunner.agents.codex.settings import DIRECTORY, Settings, read_toml
from rerunner.agents.subagents import plain, quoted
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_dict, as_text
from rerunner.context.config_file import ConfigFile
from rerunner.context.model import Problem
from rerunner.context.references import repo_path
from rerunner.context.shapes import OBJECT, STRING, STRINGS, Shape, mismatches, object_with
from rerunner.repo.tree import Tree, join

_KEYS = """
    name description nickname_candidates
    agents allow_login_shell allow_symlinked_codex_home analytics approval_policy approvals_reviewer apps
    apps_mcp_product_sku audio auto_review background_terminal_max_timeout browser_use chatgpt_base_url
    check_for_update_on_startup cli_auth_credentials_store cloud code_mode compact_prompt computer_use
    daybreak default_permissions desktop developer_instructions disable_paste_burst
    experimental_compact_prompt_file experimental_realtime_start_instructions
    experimental_realtime_webrtc_call_base_url experimental_realtime_ws_backend_prompt
    experimental_realtime_ws_base_url experimental_realtime_ws_model
    experimental_realtime_ws_startup_context experimental_thread_store experimental_thread_store_endpoint
    experimental_use_unified_exec_tool features feedback file_opener forced_chatgpt_workspace_id
    forced_login_method ghost_snapshot goals hide_agent_reasoning history hooks include_apps_instructions
    include_collaboration_mode_instructions include_environment_context include_environment_context_time
    include_permissions_instructions instructions js_repl_node_module_dirs js_repl_node_path log_dir
    marketplaces mcp_enterprise_managed_auth mcp_oauth_callback_port mcp_oauth_callback_url
    mcp_oauth_credentials_store mcp_optional_startup_grace_ms mcp_servers memories model
    model_auto_compact_token_limit model_auto_compact_token_limit_scope model_catalog_json
    model_context_window model_instructions_file model_post_turn_compact_threshold_percent model_provider
    model_providers model_reasoning_effort model_reasoning_summary model_verbosity notice notify
    openai_base_url orchestrator oss_provider otel permissions personality plan_mode_reasoning_effort
    plugins profile profiles project_doc_fallback_filenames project_doc_max_bytes project_root_markers
    projects realtime responses responses_api_metadata review_model rollout_trace sandbox_mode
    sandbox_workspace_write service_tier shell_environment_policy show_raw_agent_reasoning skills
    sqlite_home suppress_unstable_features_warning thread_unload_delay_secs tool_output_token_limit
    tool_suggest tools tui web_search windows
"""
KEYS = frozenset(_KEYS.split())
_MEANT = {
    **dict.fromkeys(("prompt", "systemprompt"), "developer_instructions"),
    **dict.fromkeys(("reasoningeffort", "effort"), "model_reasoning_effort"),
    "sandbox": "sandbox_mode",
}
# A list of plain values, as other agents have it, is refused. Codex reads an empty list as a table.
_TABLE = Shape("a table, or remove it", lambda value: OBJECT.fits(value) or value == [])
_ROLE = object_with(
    {
        **CONFIG.fields,
        **dict.fromkeys(("name", "description"), STRING),
        **dict.fromkeys(("tools", "skills", "hooks", "permissions"), _TABLE),
        "nickname_candidates": STRINGS,
    }
)


def role_problems(tree: Tree, settings: Settings) -> Iterator[Problem]:
    """Yields a problem for each role that Codex drops, at the file that is at fault."""
    for directory in settings.directories:
        home, config = join(directory, DIRECTORY), settings.files.get(directory)
        declared: dict[str, Table] = {}
        for name, role in as_dict(config.values, "agents").items() if config else ():
            written = as_text(role, "config_file") if isinstance(role, dict) else ""
            if not (config and written) or written[0] in "~/" or not (target := repo_path(home, written)):
                continue
            if path := tree.resolve_file(target):
                declared[path] = {"name": name, **as_dict(settings.values, "agents", name)}
            elif not tree.in_submodule(target):
                cause, fix = f"`{target}` does not exist", "Correct `config_file`. It starts from `.codex/`."
                yield _problem(config, ("agents", name, "config_file"), name, cause, fix)
        found = (tree.resolve_file(name) for name in tree.walk(f"{home}/agents") if name.endswith(".toml"))
        names: dict[str, str] = {}
        for path in dict.fromkeys([*declared, *filter(None, found)]):
            file = read_toml(tree, path)
            name = as_text(file.values, "name") or path.rpartition("/")[2].removesuffix(".toml")
            if file.dropped:
                fix = "Correct the TOML at this place."
                yield _problem(file, (), name, file.dropped, fix, file.problems[0].line)
            elif file.problems:
                continue
            elif fault := _fault(file.values, declared.get(path)):
                yield _problem(file, fault[:1], name, *fault[1:])
            elif path not in declared and (first := names.setdefault(name, path)) != path:
                yield _problem(file, ("name",), name, f"`{first}` has the same name", "Rename one of them.")


def _fault(values: Table, declaration: Table | None) -> tuple[str, str, str] | None:
    """Returns the key at fault, the cause and the fix. A declaration in config.toml can supply fields."""
    if unknown := [key for key in values if key not in KEYS]:
        meant = _MEANT.get(plain(unknown[0])) or near_miss(unknown[0], KEYS)
        fix = f"Rename `{unknown[0]}` to `{meant}`." if meant else "Remove it, or make it a `#` comment."
        return unknown[0], f"it does not know {quoted(unknown)}", fix
    for mismatch in mismatches(values, _ROLE):
        return str(mismatch.place[0]), mismatch.clause, mismatch.fix
    for key in ("description",) if declaration else ("name", "description", "developer_instructions"):
        if not (as_text(values, key).strip() or as_text(declaration or {}, key)):
            return key, f"it has no `{key}`", f'Add `{key} = "..."` above the first table.'
    return None


def _problem(
    file: ConfigFile, keys: tuple[str, ...], name: str, cause: str, fix: str, line: int | None = None
) -> Problem:
    return Problem(
        kind="no-effect",
        path=file.path,
        line=line or line_of(file, keys),
        message=f"Codex drops the role `{name}`: {cause}.",
        fix=fix,
        # Another version may accept the file.
        certain=False,
        identity=f"role dropped {keys[1:2]}",
    )
