"""Applies repairs to the working tree, and changes no other byte."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from rerunner.checks.interface import RawFinding, Repair
from rerunner.common.files import replace_file
from rerunner.common.masking import mask
from rerunner.common.text import encoding_of, plural


def apply_repairs(root: Path, faults: Iterable[RawFinding]) -> Iterator[str]:
    """Mends file after file, and says in a sentence what became of each repair."""
    by_file: dict[str, set[Repair]] = defaultdict(set)
    for fault in faults:
        for repair in fault.repairs:
            by_file[fault.finding.path].add(repair)
    for path, repairs in sorted(by_file.items()):
        try:
            made = _mend(root.resolve() / path, repairs)
        except (OSError, UnicodeError) as error:
            yield f"Could not fix `{path}`: {getattr(error, 'strerror', None) or 'its encoding is damaged'}."
        else:
            yield from (mask(f"Fixed `{path}:{repair.line}`: {_described(repair)}.") for repair in made)


def _mend(file: Path, repairs: Iterable[Repair]) -> list[Repair]:
    # A finding names the real file. A link on the way to it could lead out of the repository.
    if Path(os.path.realpath(file)) != file:
        raise OSError(0, "it lies behind a symlink")
    data = file.read_bytes()
    mark, encoding = encoding_of(data)
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    # Lines at the even places, and their ends between them.
    parts = re.split(r"(\r\n|\r|\n)", data[len(mark) :].decode(encoding, errors))
    made: list[Repair] = []
    # From the end, so that a repair moves no place that is still to come.
    for repair in sorted(repairs, key=lambda repair: (repair.line, repair.column), reverse=True):
        index = 2 * (repair.line - 1)
        line = parts[index] if index < len(parts) else ""
        start = _index_of_column(line, repair.column)
        overlaps = made and made[-1].line == repair.line and made[-1].column < repair.column + len(repair.old)
        if not overlaps and line.startswith(repair.old, start):
            parts[index] = line[:start] + repair.new + line[start + len(repair.old) :]
            made.append(repair)
    if made:
        replace_file(file, mark + "".join(parts).encode(encoding, errors))
    return made[::-1]


def _index_of_column(line: str, column: int) -> int:
    """The checks saw one character for a broken UTF-8 sequence, where `line` has one for each byte."""
    index = column - 1
    for broken in re.finditer("[\udc80-\udcff]+", line):
        if broken.start() >= index:
            break
        index += len(broken[0]) - len(broken[0].encode(errors="surrogateescape").decode(errors="replace"))
    return index


def _described(repair: Repair) -> str:
    if repair.new:
        return f"`{repair.old}` is now `{repair.new}`"
    return f"removed {plural(len(repair.old), 'hidden character')} at column {repair.column}"
