"""Finds the handbook's sections and scoped rules that a merged change touches."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rerunner import agents
from rerunner.authoring.mining.candidates import Candidate
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.context.globs import is_glob, scope_matches
from rerunner.context.markdown import split_frontmatter
from rerunner.context.mentions import mentions, possible_targets
from rerunner.context.model import ContextItem
from rerunner.context.sections import placed_sections
from rerunner.repo.git import git
from rerunner.repo.repository import Repository
from rerunner.repo.tree import is_within
from rerunner.suite.records import Suite

_KINDS = ("instructions", "import", "rule")
_SPAN = re.compile(r"`([^`\s]{3,100})`")
# `AppError`, `get_db` or `log.info()`. A plain word would be found in any change.
_CODE_NAME = re.compile(r"((?=.*(?:[a-z][A-Z]|[^\W_]_[^\W_]|\w\.\w|^__|\(\)$))[A-Za-z_][\w.]*)(?:\(\))?")
_MOST_QUOTED = 200


@record
class Touch:
    """A section or a scoped rule, and how a change meets it."""

    # As `covers` would name it.
    section: str
    why: str
    # The handbook's line that names what the change touches, or a scoped rule's first.
    quote: str


@record
class _Section:
    """What a section names, each with the line that names it."""

    name: str
    paths: Mapping[str, str]
    globs: Mapping[str, str]
    code_names: Mapping[str, str]


class HandbookRules:
    """Today's handbook, as far as it can be matched with a change's files and lines."""

    def __init__(self, repository: Repository, suite: Suite) -> None:
        tree = repository.working_tree()
        named = suite.running(())
        loaders = {name: agents.loader(name) for name in agents.AGENTS}
        items = [
            item
            for name, loader in loaders.items()
            if name in named or (not suite.agents and loader.present(tree))
            for item in loader.load(tree).items
            if item.kind in _KINDS and item.when != "never"
        ]
        at_start = {item.path: item for item in items if item.when == "start"}
        self._root = repository.root
        self._scoped = [item for item in items if item.triggers and item.path not in at_start]
        self._sections = [section for item in at_start.values() for section in _sections(item)]

    def touched_by(self, candidate: Candidate) -> list[Touch]:
        """The scoped rules that its files would load, then the sections that name its files or its code."""
        paths = (*candidate.solution, *candidate.check_files)
        found = [
            Touch(item.path, f"it loads for {path}", _first_line(item.text))
            for item in self._scoped
            if (path := next((p for p in paths if any(each.fires(p) for each in item.triggers)), None))
        ]
        code = self._changed_code(candidate) if any(each.code_names for each in self._sections) else ""
        for section in self._sections:
            if match := next(_matches(section, paths, code), None):
                found.append(Touch(section.name, *match))
        by_section = {touch.section: touch for touch in found}
        return [
            Touch(mask(t.section), mask(t.why), mask(t.quote)[:_MOST_QUOTED]) for t in by_section.values()
        ]

    def _changed_code(self, candidate: Candidate) -> str:
        change = candidate.change
        patch = git(
            self._root, "diff-tree", "-p", "-U0", change.before, change.commit, "--", *candidate.solution
        )
        return "\n".join(re.findall(r"(?m)^(?!\+\+\+ |--- )[-+](.*)", patch.decode(errors="replace")))


def most_telling_first(
    candidates: Sequence[Candidate], touches: Mapping[str, Sequence[Touch]]
) -> list[Candidate]:
    """Puts first the candidates that touch the handbook, and otherwise keeps their order.

    A section that few changes touch counts for more than one, such as a list of folders, that all do.
    """
    changes = Counter(touch.section for found in touches.values() for touch in found)
    return sorted(
        candidates,
        key=lambda each: min(
            (changes[t.section] for t in touches[each.change.commit]), default=len(touches) + 1
        ),
    )


def _sections(item: ContextItem) -> Iterator[_Section]:
    for placed in placed_sections(item.path, item.text):
        text = placed.text
        lines = text.split("\n")
        spans = {span: line.strip() for line in reversed(lines) for span in _SPAN.findall(line)}
        yield _Section(
            placed.name,
            {
                path: lines[mention.line - 1].strip()
                for mention in reversed(list(mentions(text)))
                for path in possible_targets(mention, item.path)
            },
            {
                span: line
                for span, line in spans.items()
                if is_glob(span) and re.search(r"\w", span) and "*" in span
            },
            {name[1]: line for span, line in spans.items() if (name := _CODE_NAME.fullmatch(span))},
        )


def _matches(section: _Section, paths: Sequence[str], code: str) -> Iterator[tuple[str, str]]:
    """Yields each reason why the section is touched, with the section's line."""
    for name, line in section.code_names.items():
        if name in code and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code):
            yield f"it names `{name}`, which is in the changed lines", line
    for path in paths:
        for named, line in section.paths.items():
            if is_within(path, named) or ("." in named and path.endswith(f"/{named}")):
                yield f"it names {named}, which the change edits", line
        for glob, line in section.globs.items():
            if scope_matches((glob,), path):
                yield f"its `{glob}` matches {path}", line


def _first_line(text: str) -> str:
    """A rule's first line of prose, after its frontmatter and headings."""
    _, body = split_frontmatter(text)
    return next((line.strip() for line in body.split("\n") if line.strip() and line[0] != "#"), "")
