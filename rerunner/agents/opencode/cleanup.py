"""Prevents or undoes what OpenCode itself writes into a checkout."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from shlex import quote

from rerunner.agents.interface import LaunchInputs
from rerunner.agents.opencode.settings import Settings

_LOCK = "package-lock.json"
_INSTALLED = ("node_modules", "package.json", _LOCK)
_CODE_FOLDERS = ("plugin", "plugins", "tool", "tools")
_OPENING = '{\n  "$schema": "https://opencode.ai/config.json",'


def placeholder_packages(spec: LaunchInputs, config: Settings) -> dict[PurePosixPath, str]:
    """Returns files that stop OpenCode installing its plugin library into configuration folders."""
    tree, run_paths = spec.tree, spec.run_paths
    folders = [run_paths.home / ".config/opencode"]
    for folder in filter(None, map(tree.resolve, config.folders)):
        if not config.values.get("plugin") and not {*_CODE_FOLDERS, *_INSTALLED} & {*tree.children(folder)}:
            folders.append(run_paths.workspace / folder)
    lock = json.dumps({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
    stoppers = {_LOCK: lock, "node_modules/.keep": ""}
    return {folder / name: text for folder in folders for name, text in stoppers.items()}


def cleanup_script(spec: LaunchInputs, config: Settings) -> tuple[str, dict[PurePosixPath, str]]:
    """Returns a script that undoes OpenCode's own writes after the run, and the files that it reads."""
    commands, files = list(_deletions(spec, config)), {}
    for number, file in enumerate(config.files):
        if "$schema" not in file.values:
            ours, theirs = (spec.run_paths.notes / f"{name}-{number}" for name in ("original", "edited"))
            files[ours] = spec.tree.read(file.path).decode(errors="replace")
            files[theirs] = re.sub(r"\A\ufeff?\s*\{", _OPENING, files[ours])
            path = quote(f"./{file.path}")
            # A file that the model has edited too stays as it is.
            commands.append(f"cmp -s {quote(str(theirs))} {path} && cat {quote(str(ours))} > {path}")
    return "\n".join(commands), files


def _deletions(spec: LaunchInputs, config: Settings) -> Iterator[str]:
    for folder in config.folders:
        for path in (f"{folder}/{name}" for name in (".gitignore", *_INSTALLED)):
            if spec.tree.resolve(path) is None:
                yield f"rm -rf -- {quote(path)}"
