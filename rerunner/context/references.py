"""Finds links and symlinks in the context, and resolves written paths."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from rerunner.context import markdown
from rerunner.context.model import ContextItem, Reference
from rerunner.repo.tree import Tree, join, parent

# The rest of a file that has more is not read.
MAX_LINKS = 3000
MAX_PATH_DEPTH = 100
_ELSEWHERE = re.compile(
    r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d)|//|~|www\.|[\w.-]+\.(?:com|org|net|io|dev|ai|edu|gov)(?:/|$)|[\w.]+@\w"
)
_LOCAL_LINK = re.compile(r"\](?:\(|: *)(?! |https?:|#)")
_PLAIN_DESTINATION = re.compile(r"(?:\./)?([\w./-]+)(?:#[\w-]*)?\)")
_PLACE_IN_FILE = re.compile(r"[#?].*|:\d+(?:[-:]\d+)?$")
DOCUMENTS = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".adoc")
_PLACEHOLDER = re.compile(r"[{}<>$*…]|\.\.\.|(?:^|/)path/to/|\b(?:X{3,}|N{3,}|YYYY)")


def links(item: ContextItem) -> tuple[Reference, ...]:
    """Markdown links and images that point into the repository."""
    is_markdown = item.is_file and item.path.endswith(DOCUMENTS)
    return _links(item.path, item.text) if is_markdown and _LOCAL_LINK.search(item.text) else ()


def links_plainly_work(tree: Tree, item: ContextItem) -> bool:
    """Whether all that looks like a link names a file below the item's folder, which spares parsing it."""
    plain = (_PLAIN_DESTINATION.match(item.text, hit.end()) for hit in _LOCAL_LINK.finditer(item.text))
    return all(found and tree.is_file(join(parent(item.path), found[1])) for found in plain)


@lru_cache(maxsize=1024)
def _links(path: str, text: str) -> tuple[Reference, ...]:
    return tuple(islice(_each_link(path, text), MAX_LINKS))


def _each_link(path: str, text: str) -> Iterator[Reference]:
    # With definitions, `[name]` alone may be a link.
    mark = "]" if "]:" in text else "]("
    for block in markdown.blocks(text):
        if block.is_html or mark not in block.content:
            continue
        locator = markdown.Locator(text, block)
        for destination in markdown.inline(text, block).links:
            written = unquote(_PLACE_IN_FILE.sub("", destination))
            if not written or _ELSEWHERE.match(destination):
                continue
            line, column = locator.find(f"]({written}")
            yield Reference(
                kind="link",
                path=path,
                line=line,
                column=column and column + 2,
                end_column=column and column + 2 + len(written),
                written=written,
                target=repo_path("" if written.startswith("/") else parent(path), written.lstrip("/")),
            )


def symlinks(tree: Tree, paths: Iterable[str]) -> Iterator[Reference]:
    """Each symlink on the way to any of `paths`."""
    for link in dict.fromkeys(link for path in paths for link in tree.follow(path)[1]):
        written = tree.read(link).decode(errors="replace")
        yield Reference(kind="symlink", path=link, written=written, target=tree.follow(link)[0])


def repo_path(directory: str, written: str) -> str | None:
    """Resolves `written` from `directory`. None if it leaves the repository or is too deep to follow."""
    path = posixpath.normpath(posixpath.join(directory, written))
    if path == ".." or path.startswith(("/", "../")) or path.count("/") > MAX_PATH_DEPTH:
        return None
    return "" if path == "." else path


def relative(path: str, directory: str) -> str:
    """Returns `path` as seen from `directory`."""
    return posixpath.relpath(f"/{path}", f"/{directory}")


def is_placeholder(written: str) -> bool:
    """Whether a path is an example or a template, such as `path/to/file`."""
    return bool(_PLACEHOLDER.search(written))


def is_file_shaped(written: str) -> bool:
    """Whether an `@word` can only mean a file, and not a package, a handle or a decorator."""
    shaped = written.startswith(("./", "../")) or written.lower().endswith(DOCUMENTS)
    return shaped and not is_placeholder(written)
