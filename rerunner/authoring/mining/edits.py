"""What a change wrote: the names that its tests need, and the code that must stay hidden."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from rerunner.authoring.mining.candidates import Candidate
from rerunner.common.records import record
from rerunner.common.text import decode_utf8
from rerunner.proof.runners import RUNNERS
from rerunner.repo.tree import Tree

_MOST_FILE_BYTES = 512 * 1024
_MOST_NAMES = 40
# A shorter line, such as `return None`, could be anyone's.
_TELLING_LENGTH = 16
_DEFINITION = re.compile(
    r"\b(?:def|class|fn|func(?: \([^)]*\))?|function\*?|type|struct|enum|trait|interface)\s+(\w+)"
    r"|^(?:(?:export|pub) )?(?:(?:const|let|var|static) )?(\w+)\s*(?::[^=]+)?=(?!=)"
    r"|\bexports\.(\w+)\s*="
)
# A field, a variant, a method without a keyword, or a parameter on a line of its own.
_MEMBER = re.compile(
    r"\s+(?:(?:pub|async|static|readonly) )*(\w+)(?:\??: |\(.*\).*\{$)"
    r"|\s+(?:self|this)\.(\w+) *[=:]|\s+([A-Z]\w*)(?:,$| +[=\w*\[])"
)
_FUNCTION = re.compile(
    r"^[ \t]*(?:export (?:default )?)?class (?P<owner>\w+)"
    r"|\b(?:def|fn|func(?: \([^)\n]*\))?|function\*?) +(\w+) ?(?:<[^(\n]*>|\[[^(\n]*\])?\("
    r"|\b(\w+) ?[=:] (?:async )?(?:function ?\(|\((?=[^()]{0,500}\)[^=\n]{0,80}=>))"
    r"|^[ \t]+(?:(?:async|static|public) )*(?!(?:if|for|while|switch|catch)\b)(\w+) ?"
    r"\((?=[^()'\"]{0,500}\)(?:: [^{\n]{1,80})? ?\{)",
    re.MULTILINE,
)
_TOKEN = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?:#|//) .*|[\s\S]""")
_LONGEST_LIST = 2000
_CODE = tuple(extension for runner in RUNNERS.values() for extension in runner.extensions)
_LITERAL = re.compile(r"""(["'])((?:(?!\1)[^\\`]){3,80})\1""")
_NOT_LOGIC = re.compile(r"(?:import|from|use|package)\b|#|//|/?\*|[\"']")


@record
class FileEdit:
    """One changed file: its old text, and its new lines."""

    path: str
    old: str
    # The lines that the old file has nowhere.
    added: tuple[str, ...]
    new: str = ""

    @property
    def is_code(self) -> bool:
        return self.path.endswith(_CODE)


@record
class MergedEdits:
    """The lines that a candidate added to its tests and to its solution."""

    tests: tuple[FileEdit, ...]
    solution: tuple[FileEdit, ...]

    @classmethod
    def of(cls, candidate: Candidate, before: Tree, after: Tree) -> MergedEdits:
        """Reads a candidate's edits from the trees before and after it."""
        return cls(_edits(candidate.tests, before, after), _edits(candidate.solution, before, after))

    @cached_property
    def test_text(self) -> str:
        """The lines added to the tests."""
        return "\n".join(line for edit in self.tests for line in edit.added)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """As many of `all_names` as a prompt lists."""
        return self.all_names[:_MOST_NAMES]

    @cached_property
    def all_names(self) -> tuple[str, ...]:
        """What the tests use and only the solution brings, each as a phrase."""
        found = (
            phrase
            for edit in self.solution
            for phrase in (*self._names_tests_need(edit), *self._signatures_tests_need(edit))
        )
        return tuple(dict.fromkeys(found))

    def quoted_in(self, text: str) -> bool:
        """Whether `text` holds a line of the solution's logic."""
        return any(line in text for line in self._logic)

    def mostly_quoted_in(self, text: str) -> bool:
        """Whether `text` holds most of the solution's logic.

        A handbook that shares a line or two with the solution is only teaching an idiom.
        """
        return 2 * sum(line in text for line in self._logic) > len(self._logic)

    def gives_away(self, code: str) -> bool:
        """Whether a piece of code is from the solution, and neither a name nor known from elsewhere."""
        return (
            not re.fullmatch(r"[\w./-]+", code)
            and code not in self.test_text
            and any(code in line for line in self._logic)
            and not any(code in edit.old for edit in self.solution)
        )

    @cached_property
    def _logic(self) -> frozenset[str]:
        """The solution's lines that are distinctive enough to give it away."""
        lines = (line.strip() for edit in self.solution for line in edit.added)
        return frozenset(
            line
            for line in lines
            if len(line) >= _TELLING_LENGTH
            and re.search(r"[=(\[]|^return ", line)
            and not _NOT_LOGIC.match(line)
            and not (_DEFINITION.search(line) and line.endswith((":", "{")))
            and line not in self.test_text
        )

    def _names_tests_need(self, edit: FileEdit) -> Iterator[str]:
        """Yields a phrase for each file, name and text that this edit adds and the tests use."""
        tested = words_of(self.test_text)
        fresh = tested - words_of(edit.old)
        as_member = set(re.findall(r"(?:\.|::)(\w+)", self.test_text))
        as_keyword = set(re.findall(r"[(,{]\s*(\w+)\s*[=:](?!=)", self.test_text))
        if edit.added and not edit.old and edit.path.rpartition("/")[2].partition(".")[0] in tested:
            yield f"the new file `{edit.path}`"
        for line in edit.added if edit.is_code else ():
            if definition := _DEFINITION.search(line):
                name = next(filter(None, definition.groups()))
                if name in fresh:
                    yield f"`{name}` in `{edit.path}`"
                parameters = words_of(line[definition.end() :].partition(")")[0])
                for parameter in sorted(parameters & as_keyword & fresh):
                    yield f"the parameter `{parameter}` of `{name}`"
            elif member := _MEMBER.match(line):
                name = next(filter(None, member.groups()))
                if name in fresh and (name in as_member or name in as_keyword):
                    yield f"`{name}` in `{edit.path}`"
            for _, literal in _LITERAL.findall(line):
                if literal not in edit.old and re.search(f"[\"']{re.escape(literal)}[\"']", self.test_text):
                    yield f"the text `{literal}`"

    def _signatures_tests_need(self, edit: FileEdit) -> Iterator[str]:
        """Yields a phrase for each new or changed function whose order of parameters the tests rely on."""
        before = set(_signatures(edit.old))
        for name, parameters in _signatures(edit.new or "\n".join(edit.added)) if edit.is_code else ():
            if (name, parameters) in before:
                continue
            calls = re.finditer(rf"\b{name}\(", self.test_text)
            arguments = (_in_brackets(self.test_text, call.end()) for call in calls)
            if any(sum(not re.match(r"\w+\s*=(?![=>])", each) for each in given) > 1 for given in arguments):
                yield f"the signature `{name}({', '.join(parameters)})`"


def _signatures(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yields the name and the parameters of each function. A constructor goes by its class."""
    owner = ""
    for found in _FUNCTION.finditer(text):
        if found["owner"]:
            owner = found["owner"]
            continue
        name = next(filter(None, found.groups()))
        parameters = (each for each in _in_brackets(text, found.end()) if each not in ("self", "cls"))
        yield (owner or name) if name in ("__init__", "constructor") else name, tuple(parameters)


def _in_brackets(text: str, start: int) -> list[str]:
    """Splits at its commas the list whose bracket opens just before `start`."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text[start : start + _LONGEST_LIST]):
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            break
        if token == "," and not depth:
            parts.append("")
        elif not token.startswith(("#", "//")):
            parts[-1] += token
    return [" ".join(part.split()) for part in parts if part.strip()]


def text_of(tree: Tree, path: str) -> str:
    """Reads a file as text. Empty if it is missing, binary or very large."""
    if not tree.is_file(path) or tree.size(path) > _MOST_FILE_BYTES:
        return ""
    data = tree.read(path)
    return "" if b"\0" in data else decode_utf8(data)


def _edits(paths: Sequence[str], before: Tree, after: Tree) -> tuple[FileEdit, ...]:
    edits = []
    for path in paths:
        old, new = text_of(before, path), text_of(after, path)
        known = set(old.splitlines())
        # A minified line would only slow the patterns down.
        added = tuple(line[:500] for line in new.splitlines() if line not in known)
        edits.append(FileEdit(path, old, added, new))
    return tuple(edits)


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", text))
