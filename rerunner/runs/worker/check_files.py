"""A task's `check_files`: packed once, and unpacked over the agent's work just before the check."""

from __future__ import annotations

import os
import shlex
from dataclasses import field

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.repo.listing import SUBMODULE
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.tree import Tree, is_within, parents
from rerunner.runs.worker.archive import archive
from rerunner.suite.records import Task


@record
class CheckFiles:
    # A script that makes way for the files. Run inside the sandbox, where the agent's links do no harm.
    clearing: bytes = field(repr=False)
    archive: bytes = field(repr=False)


def pack(task: Task, tree: Tree, suite_path: str) -> CheckFiles | None:
    if not task.check_files:
        return None
    files: dict[str, None] = {}
    for pattern in task.check_files:
        found = [
            path
            for path, entry in tree.entries.items()
            if entry.mode != SUBMODULE and matches_from_root(pattern, path)
        ]
        if not found:
            raise RerunnerError(
                f"{suite_path}:{task.line}: task {task.id!r}: check_files names {pattern!r}, "
                f"which is not in {task.check_files_from or 'head'}."
            )
        files |= dict.fromkeys(found)
    packed = archive((_in_project(task, path), tree.entries[path].mode, tree.read(path)) for path in files)
    files = dict.fromkeys(_in_project(task, path) for path in files)
    # A whole folder is replaced, so that nothing the agent added to it takes part.
    named = (pattern.strip("/") for pattern in task.check_files)
    folders = [_in_project(task, name) for name in named if tree.is_dir(name)]
    above = sorted({folder for path in files for folder in parents(path)[1:]})
    lines = [f"[ -d {name} -a ! -L {name} ] || rm -f {name}" for name in map(_quoted, above)]
    single = [path for path in files if not any(is_within(path, folder) for folder in folders)]
    lines += [f"rm -rf {name}" for name in map(_quoted, folders)]
    # tar replaces a file or a link by itself, but not a folder.
    lines += [f"[ ! -d {name} ] || rm -rf {name}" for name in map(_quoted, single)]
    return CheckFiles(os.fsencode("\n".join(lines)), packed)


def _in_project(task: Task, path: str) -> str:
    """Where a path of the repository is for the agent, whose project may be the task's `workspace`."""
    return path.removeprefix(f"{task.workspace}/") if task.workspace else path


def _quoted(path: str) -> str:
    return shlex.quote(f"./{path}")
