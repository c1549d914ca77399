"""Reads and merges each `.codex/config.toml` from the root to the starting directory."""

from __future__ import annotations

import json
import re
from functools import lru_cache, reduce

from rerunner.common.values import Table, as_dict, as_text, as_texts, merged
from rerunner.context.config_file import ConfigFile
from rerunner.context.files import Unreadable, read_text
from rerunner.context.json_document import plain_value
from rerunner.context.model import Problem
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, join, parents

DIRECTORY = ".codex"
CONFIG_FILE = f"{DIRECTORY}/config.toml"
DEFAULT_LIMIT = 32 * 1024
SYSTEM_PROMPT_KEY = "model_instructions_file"
_POSITION = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)")


class Settings:
    """Codex's merged settings for one starting directory."""

    def __init__(self, tree: Tree, cwd: str) -> None:
        self._tree = tree
        self.directories = [*parents(cwd), cwd]
        # By the directory that each is for, weakest first.
        self.files = {
            directory: read_toml(tree, path)
            for directory in self.directories
            if (path := tree.resolve_file(join(directory, CONFIG_FILE)))
        }
        self.values: Table = reduce(merged, (file.values for file in self.files.values()), {})

    def table(self, key: str) -> Table:
        return as_dict(self.values, key)

    @property
    def limit(self) -> int:
        """The most bytes of instruction files that Codex loads."""
        value = self.values.get("project_doc_max_bytes")
        return value if type(value) is int and value >= 0 else DEFAULT_LIMIT

    @property
    def fallback_names(self) -> list[str]:
        return [name.strip() for name in as_texts(self.values.get("project_doc_fallback_filenames"))]

    @property
    def system_prompt_target(self) -> str | None:
        """The path that `model_instructions_file` names, if it lies in the repository."""
        written = as_text(self.values, SYSTEM_PROMPT_KEY)
        if not written or written.startswith("~"):
            return None
        setters = [directory for directory, file in self.files.items() if SYSTEM_PROMPT_KEY in file.values]
        return repo_path(join(setters[-1], DIRECTORY), written)

    @property
    def system_prompt_file(self) -> str | None:
        target = self.system_prompt_target
        return self._tree.resolve_file(target) if target else None


def read_toml(tree: Tree, path: str) -> ConfigFile:
    try:
        return _parsed(path, read_text(tree, path))
    except Unreadable as error:
        return _unchecked_file(path, str(error))


@lru_cache(maxsize=256)
def _parsed(path: str, text: str) -> ConfigFile:
    import tomli

    try:
        # Through JSON, which turns dates into text and bounds the depth.
        return ConfigFile(path, text, plain_value(json.dumps(tomli.loads(text), default=str)))
    except tomli.TOMLDecodeError as error:
        at = _POSITION.search(str(error))
        cause = f"not valid TOML ({_POSITION.sub('', str(error))})"
        problem = Problem(
            kind="invalid",
            path=path,
            line=int(at[1]) if at and at[1] else text.rstrip().count("\n") + 1,
            column=int(at[2]) if at and at[2] else None,
            message=f"The file is {cause}, so Codex does not start.",
            fix="Correct the TOML at this place.",
            certain=True,
            identity="config.toml unread",
        )
        return ConfigFile(path, text, dropped=f"it is {cause}", problems=(problem,))
    except (RecursionError, ValueError):
        return _unchecked_file(path, "it is nested too deep, or holds a number that cannot be read")


def _unchecked_file(path: str, cause: str) -> ConfigFile:
    """Stands for a file that we cannot parse but Codex may, so it only warns."""
    problem = Problem(
        kind="invalid",
        path=path,
        message=f"The file was not checked: {cause}.",
        fix="Simplify it.",
        certain=False,
        identity="config.toml unchecked",
    )
    return ConfigFile(path, problems=(problem,))
