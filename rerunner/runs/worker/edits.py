"""Finds what an agent changed in its workspace: the git diff, and the ignored files that it wrote by name."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from rerunner.agents.output import in_workspace
from rerunner.common.records import record
from rerunner.grading.diffs import LEFT_OUT, Edits, read_diff
from rerunner.grading.evidence import RunEvidence
from rerunner.runs.worker.template import BASELINE, BASELINE_INDEX, BASELINE_TREE
from rerunner.runs.worker.workdir import Workdir

# `git add -A` skips an ignored file, even one that the agent has committed by force.
# The `diff` attribute is switched off for a moment, since `-diff` on a lock file would hide its lines.
_DIFF = f"""export GIT_DIR=.git; [ -d .git ] || exit
git ls-files -z --cached --ignored --exclude-standard 2>/dev/null |
  GIT_INDEX_FILE={BASELINE_INDEX} git update-index --add --remove -z --stdin >/dev/null 2>&1
export GIT_INDEX_FILE={BASELINE_INDEX}; git add -A >/dev/null 2>&1
own=.git/info/attributes; kept=$(cat $own 2>/dev/null); trap 'echo "$kept" > $own' EXIT
mkdir -p .git/info; rm -f $own; echo '* !diff' > $own
git -c core.quotePath=false diff --cached --no-color --no-ext-diff --no-textconv {{}} 2>/dev/null"""
_START = f"""echo "$(git rev-parse -q --verify HEAD 2>/dev/null):$(cat {BASELINE_TREE} 2>/dev/null)"
: > ../notes/started"""
_PATH_LIKE = re.compile(r"""[^\s"'`<>|&;()=,:\\]+""")
_MOST_NAMES = 20_000


@record
class Start:
    """The workspace as the agent found it. It is kept in the worker, where the agent cannot change it."""

    # Empty if there is none.
    commit: str
    tree: str
    # By the file system's clock.
    time_ns: int


def note_start(workdir: Workdir, was_changed: bool, timeout_s: float) -> Start:
    """`was_changed` says that `before_run` ran. What that wrote is not the agent's work."""
    script = f"({BASELINE}) >/dev/null 2>&1\n{_START}" if was_changed else _START
    commit, _, tree = workdir.step(script, timeout_s).stdout.partition("\n")[0].partition(":")
    marker, time_ns = workdir.directory / "notes" / "started", 0
    with suppress(OSError):
        time_ns = marker.lstat().st_ctime_ns
    return Start(commit, tree, time_ns)


def diff_since(workdir: Workdir, start: Start, timeout_s: float) -> tuple[str, Edits] | None:
    """The diff of the agent's work, committed or not, and what it says. None if git could not make it."""
    tree = shlex.quote(start.tree)
    diff = workdir.step(_DIFF.format(f"--src-prefix=a/ --dst-prefix=b/ {tree}"), timeout_s)
    if diff.exit_code != 0:
        return None
    edits = read_diff(workdir.mask(diff.stdout))
    if not edits.has_all_paths:
        # One large file, such as a lock file, must not hide which others were edited.
        names = workdir.step(_DIFF.format(f"--name-only --no-renames -z {tree}"), timeout_s)
        if names.exit_code == 0 and not LEFT_OUT.search(names.stdout):
            edits = replace(edits, paths=tuple(names.stdout.split("\0")[:-1]), has_all_paths=True)
    return diff.stdout, edits


def with_ignored_edits(
    evidence: RunEvidence, workdir: Workdir, start: Start, cwd: str, timeout_s: float
) -> RunEvidence:
    """Adds the ignored files that changed and that a call names, such as `.env`.

    The other ignored files are by-products: running the tests is no edit of `src/__pycache__`.
    """
    if evidence.edits is None or not start.time_ns:
        return evidence
    named = sorted(set(_named_paths(evidence, workdir, cwd)) - set(evidence.edits))
    changed = [path for path in named if _has_changed(workdir, path, start)]
    if not changed:
        return evidence
    listed = os.fsencode("".join(f"./{path}\0" for path in changed))
    ignored = workdir.step("git check-ignore -z --stdin 2>/dev/null", timeout_s, stdin=listed).stdout
    found = {path.removeprefix("./") for path in ignored.split("\0")}.intersection(changed)
    return replace(evidence, edits=(*evidence.edits, *sorted(found)))


def _named_paths(evidence: RunEvidence, workdir: Workdir, cwd: str) -> Iterator[str]:
    texts = [call.subject for call in evidence.calls or ()]
    texts += [command.script for command in evidence.commands or ()]
    words = dict.fromkeys(word for text in texts for word in (text, *_PATH_LIKE.findall(text)))
    for word in list(words)[:_MOST_NAMES]:
        # The evidence has a full path from the root, and a relative one as the agent wrote it.
        paths = (in_workspace(word, workdir.run_paths.workspace, folder) for folder in {"", cwd})
        yield from filter(None, paths)


def _has_changed(workdir: Workdir, path: str, start: Start) -> bool:
    file = workdir.directory / "workspace" / path
    try:
        return file.is_file() and file.resolve() == file and file.lstat().st_ctime_ns > start.time_ns
    except (OSError, ValueError, RuntimeError):
        return False
