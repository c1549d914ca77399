"""Finds `@path` imports as Claude Code does, and the text of a file that reaches the model."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import lru_cache

from rerunner.agents.limits import limit_imports
from rerunner.context import markdown
from rerunner.context.model import Reference
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree

_ACCEPTED = """md txt text rst adoc asciidoc org tex latex json yaml yml toml xml csv html htm css scss sass
less js jsx mjs cjs ts tsx mts cts py pyi pyw rb erb rake go rs java kt kts scala c cc cpp cxx h hpp hxx cs
swift sh bash zsh fish ps1 bat cmd env ini cfg conf config properties sql graphql gql proto vue svelte astro
ejs hbs pug jade php pl pm lua r dart ex exs erl hrl clj cljs cljc edn hs lhs elm ml mli f f90 f95 for cmake
make makefile gradle sbt lock log diff patch"""
_EXTENSIONS = frozenset(["", *(f".{name}" for name in _ACCEPTED.split())])
_IMPORT = re.compile(r"@(?<!\S@)((?:[A-Za-z0-9._/-]|~/)(?:[^\s\\]|\\ ){0,4096})")
# Without one of these a file has no import, and need not be parsed.
_CANDIDATE = re.compile(r"@(?<![A-Za-z0-9]@)[\w./~-]")
# What an author may have meant as one.
_NEAR_MISS = re.compile(r"""@(?:(?<![\w/@\\]@)|import +)([\w./-]{1,255}\.\w{1,16})""")
_MISWRITTEN = "an import is `@` and the path, with white space before and after"
_PUNCTUATION = ".,:;!?)]}"
PUNCTUATED = "the punctuation after it counts as part of its name, as it does for any file but a .md"
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def accepts_extension(path: str) -> bool:
    """Whether a file with this extension can be imported."""
    return posixpath.splitext(path)[1].lower() in _EXTENSIONS


def visible_text(text: str) -> str:
    """Returns the text that reaches the model: no frontmatter and no block-level comments."""
    _, body = markdown.split_frontmatter(text)
    if "<!--" not in body:
        return body.strip()
    parts, at = [], len(text) - len(body)
    for block in filter(_is_comment, markdown.blocks(text)):
        parts += [text[at : block.start], _COMMENT.sub("", text[block.start : block.end])]
        at = block.end
    return "".join([*parts, text[at:]]).strip()


def find_imports(tree: Tree, path: str, text: str, directory: str) -> Iterator[Reference]:
    """The imports in the file at `path`, resolved from `directory`, and near misses that name a real file."""
    for reference in _scan(path, text) if _CANDIDATE.search(text) else ():
        target = _target(tree, directory, reference.written)
        if meant := _without_punctuation(tree, target):
            shed = len(target or "") - len(meant)
            written, end = reference.written[:-shed], reference.end_column and reference.end_column - shed
            reference = replace(reference, written=written, end_column=end, skipped=PUNCTUATED)
            target = meant
        if not reference.skipped or (target and tree.resolve_file(target)):
            yield replace(reference, target=target)


def _target(tree: Tree, directory: str, written: str) -> str | None:
    if written.startswith("~"):
        return None
    if (target := repo_path(directory, written)) is not None:
        return target
    # The agent resolves against the absolute path, so an import may leave the repository and come back.
    return repo_path("", posixpath.relpath(posixpath.join(tree.root, directory, written), tree.root))


def _without_punctuation(tree: Tree, target: str | None) -> str | None:
    """The file that `@package.json.` was meant to name."""
    meant = (target or "").rstrip(_PUNCTUATION)
    if not target or meant == target or tree.resolve(target) is not None:
        return None
    return meant if tree.resolve_file(meant) else None


@lru_cache(maxsize=1024)
def _scan(path: str, text: str) -> tuple[Reference, ...]:
    found: list[Reference] = []
    for block in markdown.blocks(text):
        if not _CANDIDATE.search(block.content) or (block.is_html and not _is_comment(block)):
            continue
        runs = (_COMMENT.sub("", block.content),) if block.is_html else markdown.inline(text, block).runs
        meant = _matches(path, text, block, runs, _IMPORT)
        # A list item is read a second time as raw text, code spans and comments included.
        raw = _matches(path, text, block, (block.content,), _IMPORT) if block.in_list_item else {}
        found += meant.values()
        found += (replace(raw[name], incidental=True) for name in raw if name not in meant)
        read = {name.rstrip(_PUNCTUATION) for name in (*meant, *raw)}
        near = _matches(path, text, block, runs, _NEAR_MISS, known=read)
        found += (replace(reference, skipped=_MISWRITTEN) for reference in near.values())
        limit_imports(path, found)
    return tuple(found)


def _matches(
    path: str,
    text: str,
    block: markdown.MarkdownBlock,
    runs: tuple[str, ...],
    pattern: re.Pattern[str],
    known: Container[str] = (),
) -> dict[str, Reference]:
    locator = markdown.Locator(text, block)
    found: dict[str, Reference] = {}
    met: set[str] = set()
    for match in (match for run in runs for match in pattern.finditer(run)):
        if match[0] in met:
            continue
        met.add(match[0])
        limit_imports(path, met)
        spelled = match[1].partition("#")[0]
        trimmed = spelled.rstrip(_PUNCTUATION)
        spelled = trimmed if trimmed.lower().endswith(".md") else spelled
        written = spelled.replace("\\ ", " ").rstrip()
        line, column = locator.find(match[0])
        if written not in found and written not in known:
            end = column and column + match.start(1) - match.start() + len(spelled)
            found[written] = Reference(
                kind="import",
                path=path,
                line=line,
                column=column,
                end_column=end,
                written=written,
                target=None,
            )
    return found


def _is_comment(block: markdown.MarkdownBlock) -> bool:
    return block.is_html and block.content.lstrip().startswith("<!--") and "-->" in block.content
