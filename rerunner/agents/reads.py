"""Finds the files whose text reached the model, by looking for their lines in the conversation.

Several files can hold the same line. It then counts for the file that the tool call named.
"""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rerunner.agents.file_lines import PROSE, letters_only, lines_in, lines_shown, total_length, tree_lines
from rerunner.agents.interface import LaunchInputs
from rerunner.agents.output import in_workspace
from rerunner.agents.programs import written_commands
from rerunner.agents.shell_reads import files_matching, files_read
from rerunner.common.records import record
from rerunner.common.values import as_text, as_texts, strings
from rerunner.gateway.protocols.conversation import CallPart, Part, Result, Text

# In characters. A shorter text can turn up by accident, and so can a shorter part of a text.
_MIN_FILE_MATCH, _MIN_PARTIAL_MATCH, _MIN_POSSIBLE_MATCH = 8, 60, 10
# A line that is in more files than this points at none of them.
_MOST_HOLDERS = 50
_MOST_REWORDED_LINES = 200
_PATH_ARGUMENTS = ("file_path", "filePath", "absolute_path", "path")


@record
class Reads:
    """The files that reached the model in one run."""

    # Files of which some text surely reached the model.
    opened: tuple[str, ...]
    # Files of which less than half did, or whose text may have come from elsewhere.
    glimpsed: tuple[str, ...]


def reads(parts: Sequence[Part], spec: LaunchInputs, loaded: Sequence[str], watched: Iterable[str]) -> Reads:
    """Searches a conversation for the tree's files. `watched` files are looked for in a tree of any size."""
    search = _ReadSearch(spec, loaded, watched)
    results = [part for part in parts if isinstance(part, Result)]
    given = [part.text for part in parts if isinstance(part, Text) and part.role != "model"]
    outputs = [(result, lines_shown(result.text)) for result in results]
    texts = [lines_shown(text) for text in given]
    search.index(set().union(*texts, *(shown for _, shown in outputs)), everywhere=bool(outputs))
    for result, shown in outputs:
        search.in_result(result, shown)
    for shown in texts:
        search.in_given(shown)
    return search.reads()


def named_by(call: CallPart, spec: LaunchInputs) -> set[str]:
    """The tree's files that a call asks for: by a path argument, or in a shell command that reads them."""
    arguments, tree = call.arguments, spec.tree
    names = [as_text(arguments, key) for key in _PATH_ARGUMENTS]
    folder = as_text(arguments, "workdir") or as_text(arguments, "dir_path")
    scripts = as_texts(arguments.get("command") or arguments.get("cmd"))
    for script in scripts if arguments else written_commands(call.input):
        names += files_read(script, folder)
    named: set[str] = set()
    for name in filter(None, names):
        path = in_workspace(name, spec.run_paths.workspace, spec.cwd)
        found = list(files_matching(tree, path)) if path else []
        # A shell may still be in the folder that an earlier call went to.
        elsewhere = () if found else tree.named(posixpath.basename(name))
        named.update(
            found or (each for each in elsewhere if each.endswith(f"/{name}") and tree.is_file(each))
        )
    return named


class _ReadSearch:
    """Matches the lines of one conversation to the files that they came from."""

    def __init__(self, spec: LaunchInputs, loaded: Sequence[str], watched: Iterable[str]) -> None:
        self._spec, self._lines = spec, tree_lines(spec.tree)
        self._loaded = set(loaded)
        self._watched = set(filter(spec.tree.is_file, [*loaded, *watched]))
        self._holders: dict[str, list[str]] = defaultdict(list)
        # The lines of each file that surely came from it.
        self._arrived: dict[str, set[str]] = defaultdict(set)
        self._doubted: set[str] = set()

    def index(self, shown: set[str], everywhere: bool) -> None:
        """Notes which files hold each of the `shown` lines."""
        for path in self._watched.union(self._lines.searched() if everywhere else ()):
            for line in self._lines.of(path).every & shown:
                self._holders[line].append(path)

    def in_result(self, result: Result, shown: set[str]) -> None:
        """Finds the files in a tool's result."""
        call = result.call
        asked = named_by(call, self._spec) if call else set()
        matches = self._matches(shown, asked)
        # A search puts the file's name before each line, and a script may have it in its code.
        labels = {line.partition(":")[0].removeprefix("./") for line in result.text.split("\n")}
        labels = {in_workspace(label, self._spec.run_paths.workspace) or "" for label in labels}
        quoted = {f"{mark}{path}{mark}": path for path in matches for mark in "'\""}
        written = "\n".join(strings(call.arguments or call.input)) if call else ""
        named = asked | labels.intersection(matches) | {p for text, p in quoted.items() if text in written}
        explained = set(lines_in(written))
        # Some agents load a skill, or the rules of a touched file, by way of a tool's result.
        for path in self._loaded.intersection(matches) - named:
            if self._is_whole(path, matches[path]):
                explained |= matches.pop(path)
        self._attribute(matches, named, explained)
        if not result.failed:
            self._reworded([path for path in asked if not matches.get(path)], result.text)

    def in_given(self, shown: set[str]) -> None:
        """Finds whole files in a text that the agent added, such as an attachment or a hook's output."""
        explained = set(lines_in(self._spec.prompt))
        matches = {}
        for path, lines in self._matches(shown, ()).items():
            if path in self._loaded:
                explained |= lines
            elif self._is_whole(path, lines) and total_length(lines) >= _MIN_FILE_MATCH:
                matches[path] = lines
        self._attribute(matches, set(), explained)

    def reads(self) -> Reads:
        def is_mostly_there(path: str) -> bool:
            body = self._lines.of(path).body
            return 2 * total_length(body & self._arrived.get(path, set())) >= total_length(body)

        # Code is full of small files with the same few lines.
        doubted = {path for path in self._doubted if path in self._watched or path.endswith(PROSE)}
        glimpsed = (path for path in doubted.union(self._arrived) - self._loaded if not is_mostly_there(path))
        return Reads(tuple(self._arrived), tuple(sorted(glimpsed)))

    def _matches(self, shown: set[str], asked: Iterable[str]) -> dict[str, frozenset[str]]:
        holders = (self._holders[line] for line in shown & self._holders.keys())
        paths = set(asked).union(*(each for each in holders if len(each) <= _MOST_HOLDERS))
        return {path: lines for path in sorted(paths) if (lines := self._lines.of(path).every & shown)}

    def _attribute(self, matches: dict[str, frozenset[str]], named: set[str], written: set[str]) -> None:
        """Credits lines to files. `written` lines came from the call, the prompt or a loaded file."""
        whole = {path for path, lines in matches.items() if self._is_whole(path, lines)}
        of_named = written.union(*(matches[path] for path in named & matches.keys()))
        taken: set[str] = set()

        def take(path: str) -> None:
            self._arrived[path] |= matches[path]
            taken.update(matches[path])

        largest_first = sorted(matches, key=lambda path: -total_length(matches[path]))
        for path in sorted(whole & named):
            take(path)
        copies = Counter(matches[path] for path in whole)
        for path in (path for path in largest_first if path in whole and path not in named):
            own, is_telling = matches[path] - of_named - taken, total_length(matches[path]) >= _MIN_FILE_MATCH
            if own and is_telling and copies[matches[path]] == 1:
                take(path)
            elif is_telling or own:
                self._doubted.add(path)
        for path in (path for path in largest_first if path in named and path not in whole):
            if matches[path] - taken:
                take(path)
            else:
                self._doubted.add(path)
        rest = {path: matches[path] - of_named - taken for path in matches.keys() - whole - named}
        holders = Counter(line for lines in rest.values() for line in lines)
        for path, lines in sorted(rest.items()):
            if total_length(line for line in lines if holders[line] == 1) >= _MIN_PARTIAL_MATCH:
                take(path)
            elif total_length(lines) >= _MIN_POSSIBLE_MATCH:
                self._doubted.add(path)

    def _reworded(self, paths: list[str], output: str) -> None:
        """Looks for requested files by their letters alone, since a pipe may have changed their lines."""
        shown = letters_only(output) if paths else ""
        for path in paths:
            lines = self._lines.of(path).ordered[:_MOST_REWORDED_LINES]
            starts = {line: letters_only(line)[:_MIN_PARTIAL_MATCH] for line in lines}
            # `wc` and error messages print the file's name.
            telling = (
                line
                for line, s in starts.items()
                if len(s) >= _MIN_FILE_MATCH and s not in letters_only(path)
            )
            if found := {line for line in telling if starts[line] in shown}:
                self._arrived[path] |= found

    def _is_whole(self, path: str, lines: frozenset[str]) -> bool:
        body = self._lines.of(path).body
        return 10 * len(body & lines) >= 9 * len(body)


def opened_from_the_top(parts: Sequence[Part], spec: LaunchInputs, lines: int) -> Iterator[str]:
    """Files that a call asked for, and whose first `lines` lines it brought."""
    for part in parts:
        if isinstance(part, Result) and part.call and (named := named_by(part.call, spec)):
            shown = lines_shown(part.text)
            for path in sorted(named):
                if (top := tree_lines(spec.tree).of(path).ordered[:lines]) and shown.issuperset(top):
                    yield path
