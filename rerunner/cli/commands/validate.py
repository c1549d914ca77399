"""`rerunner validate`: check a suite file."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from rerunner.cli import options
from rerunner.cli.output import CANNOT_START, PASSED, emit, emit_json
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.text import plural, printable
from rerunner.repo.repository import Repository
from rerunner.suite.covers import missing_sections
from rerunner.suite.read import SuiteError, load_suite, read_suite_file
from rerunner.suite.records import SUITE_FILE, LeftOut, Suite, json_schema

EXAMPLES = ("rerunner validate", "rerunner validate ci/suite.toml --json")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_repo(parser)
    options.add_suite(parser)
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the same as --suite")
    options.add_json(parser)
    parser.add_argument("--schema", action="store_true", help="print the suite's JSON Schema instead")


def run(args: argparse.Namespace) -> int:
    if args.schema:
        emit_json(json_schema())
        return PASSED
    if args.file and args.suite:
        raise RerunnerError("name the suite once: as FILE or with --suite.")
    try:
        suite = _load(args.repo, args.file or args.suite)
    except SuiteError as error:
        if not args.json:
            raise
        fault = {"path": error.path, "line": error.line, "message": mask(error.problem)}
        _emit_result(error.path, None, [fault])
        return CANNOT_START
    if args.json:
        _emit_result(suite.path, suite, [])
    else:
        emit("\n".join(printable(mask(line)) for line in _lines(suite)))
    return PASSED


def _lines(suite: Suite) -> Iterator[str]:
    cases = sum(bool(task.source) for task in suite.tasks)
    counts = plural(len(suite.tasks), "task") + (f" ({cases:,} from eval files)" if cases else "")
    if suite.triggers:
        prompts = sum(len(trigger.prompts) for trigger in suite.triggers)
        counts += f", {plural(len(suite.triggers), 'trigger')} with {plural(prompts, 'prompt')}"
    yield f"{suite.path} is valid: {counts}."
    yield from (f"  {each}" for each in sorted(suite.left_out, key=lambda each: each.kept))


def _load(directory: Path, file: Path | None) -> Suite:
    try:
        repository = Repository.open(directory)
    except RerunnerError:
        if not directory.is_dir() or not (file or (directory / SUITE_FILE).exists()):
            raise
        file = file or directory / SUITE_FILE
        alone = read_suite_file(file, str(file))
        unread = LeftOut(alone.path, None, "its `evals` are read only in a git repository", kept=True)
        return replace(alone, left_out=(unread,)) if alone.evals else alone
    with repository:
        tree = repository.working_tree()
        suite = load_suite(repository.root, tree, file)
        if suite and (fault := next(missing_sections(suite, tree), None)):
            raise SuiteError(suite.path, *fault)
    if suite is None:
        problem = "the repository has no such file, or git ignores it. Write one, or name one with --suite."
        raise SuiteError(SUITE_FILE, None, problem)
    # A review only notes this, since deleting the last eval file must not block.
    if unmatched := next((each for each in suite.left_out if each.file == suite.path), None):
        raise SuiteError(suite.path, suite.evals_line, f"{unmatched.why}. Correct it, or remove it.")
    return suite


def _masked(left_out: LeftOut) -> dict[str, object]:
    return {
        name: mask(value) if isinstance(value, str) else value for name, value in asdict(left_out).items()
    }


def _emit_result(path: str, suite: Suite | None, errors: list[dict[str, str | int | None]]) -> None:
    found = {
        "tasks": suite and [mask(task.id) for task in suite.tasks],
        "triggers": suite and [mask(trigger.skill) for trigger in suite.triggers],
        "left_out": suite and [_masked(each) for each in suite.left_out],
    }
    emit_json({"schema_version": 1, "valid": not errors, "path": path, **found, "errors": errors})
