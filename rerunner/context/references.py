"""The paths that a context file's text points at, whichever agent reads it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from rerunner.context import markdown
from rerunner.context.model import Item, Reference
from rerunner.repo.tree import Tree, parent

_ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d)|//|~|www\.")
_PLACE_IN_FILE = re.compile(r"[#?].*|:\d+(?:[-:]\d+)?$")
_PATH_WORD = re.compile(r"[\w.@+/\[\]-]+")
_DOCUMENTS = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".adoc")
_PLACEHOLDER = re.compile(r"[{}<>$*…]|\.\.\.|(?:^|/)path/to/|\b(?:X{3,}|N{3,}|YYYY)")


def links(item: Item) -> Iterator[Reference]:
    """Markdown links and images that point into the repository."""
    if not item.is_file or not item.path.endswith(_DOCUMENTS) or not re.search(r"\][(:]", item.text):
        return
    for block in markdown.blocks(item.text):
        if block.is_html or "]" not in block.content:
            continue
        locator = markdown.Locator(item.text, block)
        for destination in markdown.inline(item.text, block).links:
            written = unquote(_PLACE_IN_FILE.sub("", destination))
            if not written or _ELSEWHERE.match(destination):
                continue
            line, column = locator.find(f"]({written}")
            yield Reference(
                kind="link",
                path=item.path,
                line=line,
                column=column and column + 2,
                end_column=column and column + 2 + len(written),
                written=written,
                target=inside("" if written.startswith("/") else parent(item.path), written.lstrip("/")),
            )


def mentioned_paths(item: Item) -> set[str]:
    """Every word of the text that could be a path, as written and as seen from the file's folder."""
    found = set()
    for word in set(_PATH_WORD.findall(item.text)):
        word = word.strip("[]").rstrip(".").lstrip("@")
        if "/" in word or "." in word:
            found |= {inside("", word.lstrip("/")), inside(parent(item.path), word)}
    # In backticks, a bare word may be a file or a folder too.
    return {path for path in found if path}.union(re.findall(r"`([^`\n]+)`", item.text))


def symlinks(tree: Tree, paths: Iterable[str]) -> Iterator[Reference]:
    """Each symlink on the way to any of `paths`."""
    for link in dict.fromkeys(link for path in paths for link in tree.follow(path)[1]):
        written = tree.read(link).decode(errors="replace")
        yield Reference(kind="symlink", path=link, written=written, target=tree.follow(link)[0])


def inside(directory: str, written: str) -> str | None:
    """`written` as seen from `directory`; None if that is outside the repository."""
    path = posixpath.normpath(posixpath.join(directory, written))
    if path == ".." or path.startswith(("/", "../")):
        return None
    return "" if path == "." else path


def is_placeholder(written: str) -> bool:
    return bool(_PLACEHOLDER.search(written))


def is_file_shaped(written: str) -> bool:
    """Whether an `@word` can only mean a file, and not a package, a handle or a decorator."""
    shaped = written.startswith(("./", "../")) or written.lower().endswith(_DOCUMENTS)
    return shaped and not is_placeholder(written)
