"""Reads each test's result from a runner's machine-readable report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from rerunner.common.files import read_limited
from rerunner.common.records import record
from rerunner.common.text import without_colour
from rerunner.common.values import as_dicts, json_object

MAX_REPORT_BYTES = 64 * 2**20

Status = Literal["passed", "failed", "skipped"]
_STATUSES: dict[object, Status] = {
    **dict.fromkeys(("passed", "pass", "ok"), "passed"),
    **dict.fromkeys(("failed", "fail", "FAILED"), "failed"),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x1[bB]|27);")
_NAMELESS_GROUPS = ("", "pytest", "test")
# Mocha and Bun report a failure outside any test as a test of its own.
_HOOK = re.compile(r'^"(?:before|after) (?:all|each)" hook|^Uncaught error outside|^\(unnamed\)$')
_SCRIPT = re.compile(r"(?:/.+|\S+)\.[cm]?[jt]sx?")
_CARGO_LINE = re.compile(
    r"^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (FAILED|ignored)?",
    re.MULTILINE,
)


@record
class Case:
    """One test's result."""

    # None for a whole file or package, as when it does not load.
    name: str | None
    status: Status
    message: str = ""


def in_file(file: Path) -> list[Case] | None:
    """Reads JUnit XML, or the JSON of Jest and Vitest. None if the runner wrote no such report."""
    try:
        text = read_limited(file, MAX_REPORT_BYTES).decode(errors="replace")
        if (report := json_object(text)) is not None:
            return list(_jest_cases(report))
        # Some runners copy a failure's control characters into the XML.
        return list(_junit_cases(ElementTree.fromstring(_NOT_XML.sub("", without_colour(text))), ()))
    except (OSError, ElementTree.ParseError, RecursionError):
        return None


def _junit_cases(suite: ElementTree.Element, groups: tuple[str, ...]) -> Iterator[Case]:
    for child in suite:
        name = child.get("name", "")
        if child.tag == "testsuite":
            yield from _junit_cases(child, (*groups, name))
        elif child.tag == "testcase":
            fault = next((each for each in child if each.tag in ("failure", "error")), None)
            group = child.get("classname", "")
            # pytest gives a file that it cannot collect no class, and node:test names it by its path.
            is_file = (groups == ("pytest",) and not group) or (not groups and _SCRIPT.fullmatch(name))
            parts = (part for part in (*groups, group, name) if part not in _NAMELESS_GROUPS)
            title = None if is_file or _HOOK.search(name) else " ".join(dict.fromkeys(parts))
            if child.find("skipped") is not None:
                yield Case(title, "skipped")
            elif fault is None:
                yield Case(title, "passed")
            else:
                yield Case(title, "failed", fault.text or "")


def _jest_cases(report: dict[str, object]) -> Iterator[Case]:
    for file in as_dicts(report.get("testResults")):
        tests = as_dicts(file.get("assertionResults"))
        # Both call a file with no test in it a failure.
        is_empty = re.search("must contain at least one test|No test suite found", str(file.get("message")))
        if (
            file.get("status") == "failed"
            and not is_empty
            and all(test.get("status") != "failed" for test in tests)
        ):
            yield Case(None, "failed")
        for test in tests:
            name = f"{Path(str(file.get('name'))).name} {test.get('fullName')}"
            yield Case(name, _STATUSES.get(str(test.get("status")), "skipped"))


def in_output(output: str) -> tuple[list[Case], str]:
    """Reads the events of `go test -json`, and Cargo's line for each test: stable Rust has no report.

    Also returns the output, with Go's events turned back into its text.
    """
    lines, ended = [], {}
    for line in output.split("\n"):
        event = (json_object(line) if line.startswith('{"') else None) or {}
        if "Action" not in event:
            lines.append(f"{line}\n")
            continue
        lines.append(str(event.get("Output", "")))
        if event["Action"] in ("pass", "fail", "skip"):
            name = f"{event.get('Package')} {event['Test']}" if "Test" in event else None
            if name or event["Action"] == "fail":
                ended[name] = _STATUSES.get(event["Action"], "skipped")
    text = "".join(lines)
    # A test's own output can come between its name and its "ok".
    cargo = [
        Case(name, "skipped" if word == "ignored" else _STATUSES[word or "ok"])
        for name, word in _CARGO_LINE.findall(without_colour(text))
    ]
    return [*_go_cases(ended), *cargo], text


def _go_cases(ended: dict[str | None, Status]) -> Iterator[Case]:
    """Go passes a test whose subtests were all skipped. Here it counts as skipped."""
    below: dict[str | None, set[Status]] = {}
    # A subtest ends before its parent, but its event may come after.
    for name in sorted(ended, key=lambda name: -len(name or "")):
        status = "skipped" if ended[name] == "passed" and below.get(name) == {"skipped"} else ended[name]
        below.setdefault((name or "").rpartition("/")[0], set()).add(status)
        yield Case(name, status)
