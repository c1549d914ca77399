"""The text of every file that an agent loads or is configured by, for the checks that read it all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from rerunner.agents.published import EVALS
from rerunner.checks.finding import Finding
from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.common.text import decode_by_bom
from rerunner.context.files import MAX_FILE_BYTES
from rerunner.context.model import Context
from rerunner.repo.tree import Tree, join, parents

MAX_FAULTS_PER_FILE = 1000
# Never asked of git: a partial clone would have to download them first.
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".mp3", ".mp4", ".mov", ".wav", ".ttf", ".otf", ".woff2")


def scan(
    side: CheckInput, check: str, faults_in: Callable[[str, str], Iterator[RawFinding]]
) -> Iterator[RawFinding]:
    """`faults_in` takes a file's path and its text."""
    paths = context_files(side.tree, side.context)
    side.tree.read_ahead(path for path in paths if not path.lower().endswith(_MEDIA))
    for path in paths:
        text = text_of(side.tree, path)
        faults = _faults_once(faults_in, path, text)
        yield from faults[:MAX_FAULTS_PER_FILE]
        for unlisted in faults[MAX_FAULTS_PER_FILE:]:
            message = f"The check stopped here, after {MAX_FAULTS_PER_FILE:,} findings in this file."
            fix = "Mend those, and check again."
            finding = Finding(check, path, unlisted.finding.line, message, False, fix=fix)
            yield RawFinding(finding, f"stopped in {len(text)} characters")


@lru_cache(maxsize=8192)
def _faults_once(
    faults_in: Callable[[str, str], Iterator[RawFinding]], path: str, text: str
) -> tuple[RawFinding, ...]:
    """Most files are the same on both sides, and many belong to several agents."""
    return tuple(islice(faults_in(path, text), MAX_FAULTS_PER_FILE + 1))


def context_files(tree: Tree, context: Context) -> list[str]:
    bundled = [path for folder in context.folders for path in (folder, *tree.walk(folder))]
    if context.root is not None:
        # A published skill's evals are test input, which may be hostile on purpose.
        evals = {join(folder, EVALS) for folder in (context.root, *context.folders)}
        bundled = [path for path in bundled if evals.isdisjoint(parents(path))]
    named = [
        *(item.path for item in context.items),
        *(problem.path for problem in context.problems),
        *bundled,
    ]
    return list(dict.fromkeys(filter(None, map(tree.resolve_file, dict.fromkeys(named)))))


def text_of(tree: Tree, path: str) -> str:
    """With no BOM and "\\n" line ends. Empty for a binary file, and for one past the size limit."""
    if path.lower().endswith(_MEDIA) or not tree.is_file(path) or tree.size(path) > MAX_FILE_BYTES:
        return ""
    text = decode_by_bom(tree.read(path))
    # An agent reads a Markdown file whatever it holds.
    return text if "\0" not in text or path.endswith(".md") else ""
