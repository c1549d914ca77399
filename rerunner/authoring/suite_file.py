"""Edits a suite on disk. Its comments, encoding and line ends stay, and it is never left invalid."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array, Item

from rerunner.common.errors import RerunnerError
from rerunner.common.files import replace_file
from rerunner.common.text import encoding_of, with_lf
from rerunner.suite.read import read_suite, read_suite_file
from rerunner.suite.records import Suite


class SuiteFile:
    """A suite file to add tasks to and remove them from.

    Each call reads the file anew, since its owner may be editing it meanwhile.
    """

    def __init__(self, file: Path, heading: str = "") -> None:
        self.file = file
        # What a new file starts with.
        self._heading = heading

    def suite(self) -> Suite:
        """Reads and validates the file. A missing one is an empty suite."""
        return read_suite_file(self.file, str(self.file)) if self.file.exists() else Suite(str(self.file))

    def text(self) -> str:
        """Returns the file's text with its own line ends, or the heading if there is no file."""
        if not self.file.exists():
            return self._heading
        # An invalid file is told as a suite's fault, with its line.
        self.suite()
        data = self.file.read_bytes()
        mark, encoding = encoding_of(data)
        return data[len(mark) :].decode(encoding)

    def values(self) -> dict[str, Any]:
        """Returns the file's values as written, with no defaults filled in."""
        return _parsed(self.text()).unwrap()

    def append(self, task: Mapping[str, Any]) -> None:
        """Adds a task at the end."""
        text = self.text()
        document = _parsed(text)
        if isinstance(tasks := document.get("task"), Array):
            # `task = [...]` cannot be continued by a `[[task]]`.
            tasks.append(dict(task))
            self._write(_with_line_ends_of(text, document.as_string()))
        else:
            gap = "" if not text else "\n" if text.endswith(("\n", "\r")) else "\n\n"
            self._write(text + _with_line_ends_of(text, gap + task_text(task)))

    def remove(self, task_id: str, first_line: str = "") -> None:
        """Removes a task, and puts `first_line` at the top of the file."""
        text = self.text()
        document = _parsed(text)
        tasks: Any = document["task"]
        del tasks[[task["id"] for task in tasks].index(task_id)]
        self._write(_with_line_ends_of(text, first_line + document.as_string()))

    def document(self) -> tomlkit.TOMLDocument:
        """Returns the file for editing, comments included."""
        return _parsed(self.text())

    def save(self, document: tomlkit.TOMLDocument, first_line: str = "") -> None:
        """Writes an edited `document`, and puts `first_line` at the top of the file."""
        self._write(_with_line_ends_of(self.text(), first_line + document.as_string()))

    def _write(self, text: str) -> None:
        mark, encoding = encoding_of(self.file.read_bytes() if self.file.exists() else b"")
        data = mark + text.encode(encoding)
        read_suite(data, str(self.file))
        save_file(self.file, data)


def task_text(task: Mapping[str, Any]) -> str:
    """Writes a task as a `[[task]]` table."""
    table = {
        name: tomlkit.string(value, multiline=True)
        if name == "prompt" and "\n" in value.strip("\n")
        else readable(value)
        for name, value in task.items()
    }
    return tomlkit.dumps({"task": [table]})


def save_file(file: Path, data: bytes) -> None:
    """Writes a file atomically, through any symlink, and makes its folder. A failure is a RerunnerError."""
    real = file.resolve()
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        replace_file(real, data)
    except OSError as error:
        raise RerunnerError(
            f"{file} cannot be written ({error.strerror}). Mend that and try again."
        ) from None


def _parsed(text: str) -> tomlkit.TOMLDocument:
    return tomlkit.parse(with_lf(text))


def _with_line_ends_of(model: str, text: str) -> str:
    end = re.search("\r\n?|\n", model)
    return text.replace("\n", end[0]) if end else text


def readable(value: Any) -> Item:
    """Returns a TOML item for `value`, with as few escapes as TOML allows."""
    if isinstance(value, str) and re.search(r'["\\]', value) and "'" not in value and value.isprintable():
        return tomlkit.string(value, literal=True)
    item: Item = tomlkit.item(value)
    return item
