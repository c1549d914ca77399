"""A task's `check_files`: packed once, and unpacked over the agent's work just before the check."""

from __future__ import annotations

import io
import shlex
import tarfile
from dataclasses import dataclass, field

from rerunner.errors import RerunnerError
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.tree import SUBMODULE, SYMLINK, Tree, parents
from rerunner.suite.records import Task


@dataclass(frozen=True)
class CheckFiles:
    # Runs inside the sandbox, where a link that the agent left can lead nowhere that matters.
    script: str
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
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in files:
            _add(tar, path, tree.entries[path].mode, tree.read(path))
    # A whole folder is replaced, so that nothing the agent added to it takes part.
    folders = [name for pattern in task.check_files if tree.is_dir(name := pattern.strip("/"))]
    above = sorted({folder for path in files for folder in parents(path)[1:]})
    lines = [f"[ -d {name} -a ! -L {name} ] || rm -f {name}" for name in map(_quoted, above)]
    lines += [
        f"rm -rf {_quoted(path)}"
        for path in (*folders, *files)
        if not any(path.startswith(f"{f}/") for f in folders)
    ]
    return CheckFiles("\n".join(["set -e", *lines, "tar -xmof -"]), archive.getvalue())


def _quoted(path: str) -> str:
    return shlex.quote(f"./{path}")


def _add(tar: tarfile.TarFile, path: str, mode: str, content: bytes) -> None:
    member = tarfile.TarInfo(path)
    if mode == SYMLINK:
        member.type, member.linkname = tarfile.SYMTYPE, content.decode(errors="surrogateescape")
    else:
        member.mode, member.size = int(mode[-3:], 8), len(content)
    tar.addfile(member, io.BytesIO(content))
