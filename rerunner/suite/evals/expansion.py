"""Finds the files that `evals` names in a tree, and adds their cases and trigger lists to the suite."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import is_dataclass, replace
from typing import Any

from rerunner.common.text import printable
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.tree import Tree, is_within, parents
from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS
from rerunner.suite.evals import plugin_cases
from rerunner.suite.evals.owners import Owners
from rerunner.suite.evals.reading import BadEvalFile, Case, Prompts, Reading
from rerunner.suite.evals.skill_creator import read_json_evals
from rerunner.suite.expectations import distinct_list
from rerunner.suite.fields import declared
from rerunner.suite.kinds import Invalid, quoted, text
from rerunner.suite.records import LeftOut, Suite, Task
from rerunner.suite.triggers import SkillTrigger, skill_trigger

MAX_CASES = 10_000
_KINDS = {name: field.kind for name, field in declared(Task).items()} | {
    # An `expected_output` may be a whole model answer.
    "rubric": distinct_list(text(20_000))
}
# Below an eval folder, these hold what cases are given or have written.
_NOT_EVALS = re.compile(r"files|fixtures?|inputs?|outputs?|results?|mocks|node_modules|.*workspaces?")
_NO_EVALS = "it holds no cases or trigger prompts in a format that Rerunner reads"


def with_evals(suite: Suite, tree: Tree) -> tuple[Suite, list[BadEvalFile]]:
    """The suite with all that its eval files hold, and the files that cannot be read."""
    found = _Expansion(suite, tree)
    excluded = [pattern[1:] for pattern in suite.evals if pattern.startswith("!")]
    for pattern in suite.evals:
        if not pattern.startswith("!"):
            found.add_pattern(pattern, excluded)
    tasks, triggers = tuple(found.tasks.values()), (*suite.triggers, *found.triggers)
    left_out = tuple(dict.fromkeys(found.left_out))
    return replace(suite, tasks=tasks, triggers=triggers, left_out=left_out), found.faults


def _matching(tree: Tree, pattern: str) -> Iterator[tuple[str, str]]:
    """Each JSON or case file that `pattern` covers, and the file or folder above it that matched."""
    plain = pattern.strip("/") if pattern.strip("./") else ""
    is_literal = tree.follow(plain)[0] is None or tree.resolve(plain) is not None
    start = plain if is_literal else re.split(r"[*?\[]", plain)[0].rpartition("/")[0]
    for path in tree.walk(start) if tree.is_dir(tree.resolve(start) or start) else [start]:
        if not (path.endswith(".json") or posixpath.basename(path) in plugin_cases.CASE_FILES):
            continue
        if is_literal:
            yield path, plain
        elif matches_from_root(plain, path):
            steps = (*parents(path)[1:], path)
            yield path, next(step for step in steps if matches_from_root(plain, step))


class _Expansion:
    """The tasks, triggers and faults found so far."""

    def __init__(self, suite: Suite, tree: Tree) -> None:
        self._suite, self._tree, self._owners = suite, tree, Owners(tree)
        self.tasks = {task.id: task for task in suite.tasks}
        self.triggers: list[SkillTrigger] = []
        self.left_out: list[LeftOut] = []
        self.faults: list[BadEvalFile] = []
        # By real path, whether each file or case folder that was read held evals.
        self._read: dict[str, bool] = {}

    def add_pattern(self, pattern: str, excluded: list[str]) -> None:
        matched = list(_matching(self._tree, pattern))
        with_cases = dict.fromkeys(top for path, top in matched if not path.endswith(".json"))
        folders = [folder for top in with_cases for folder in plugin_cases.case_folders(self._tree, top)]
        files = {
            path: path == top
            for path, top in matched
            if path.endswith(".json")
            and (path == top or not any(is_within(path, folder) for folder in folders))
            and not any(map(_NOT_EVALS.fullmatch, path[len(top) :].split("/")[:-1]))
        }
        held = [
            any(matches_from_root(each, path) for each in excluded) or self._add(path, files.get(path))
            for path in (*files, *folders)
        ]
        if not any(held):
            why = f"{quoted(pattern)} in `evals` matches no eval file"
            self.left_out.append(LeftOut(self._suite.path, None, why, kept=True))

    def _add(self, path: str, is_named: bool | None) -> bool:
        """Reads a JSON file, named itself or only by its folder, or a case folder (None). True if evals."""
        real = self._tree.resolve(path) or path
        if real in self._read:
            return self._read[real]
        reading: Reading | None = Reading()
        try:
            if is_named is None:
                reading = plugin_cases.read_case(self._tree, real)
            else:
                reading = read_json_evals(self._owners, real)
        except BadEvalFile as fault:
            if is_named is False and posixpath.basename(path) != "evals.json":
                # It may be some other file that is kept beside the evals, so it is no certain fault.
                self.left_out.append(LeftOut(path, None, fault.problem.rstrip(".")))
            else:
                self.faults.append(fault)
        if reading:
            self._take(reading)
        elif is_named or re.search("eval|trigger", posixpath.basename(path)):
            self.left_out.append(LeftOut(path, None, _NO_EVALS))
        self._read[real] = reading is not None
        return reading is not None

    def _take(self, reading: Reading) -> None:
        self.left_out += reading.left_out
        for case in reading.cases:
            if len(self.tasks) >= MAX_CASES:
                problem = f"a suite may have at most {MAX_CASES:,} cases. Name fewer files in `evals`."
                self.faults.append(BadEvalFile(case.source, None, problem))
                return
            try:
                task = self._task(case)
                self.tasks[task.id] = task
            except Invalid as invalid:
                self.left_out.append(LeftOut(case.source, case.name, invalid.problem.rstrip(".")))
        for prompts in reading.triggers:
            try:
                self.triggers.append(self._trigger(prompts))
            except Invalid as invalid:
                self.left_out.append(LeftOut(prompts.source, None, invalid.problem.rstrip(".")))

    def _task(self, case: Case) -> Task:
        own = {name: _checked(name, value) for name, value in case.fields.items()}
        values = self._suite.task_defaults | own
        if "setup" in own and (shared := self._suite.task_defaults.get("setup")):
            # The case's own only writes its input files.
            values["setup"] = f"{own['setup']} || exit\n{shared}"
        if "runs" in own and values.get("max_runs", 0) > MOST_ADAPTIVE_RUNS:
            del values["max_runs"]
        if "max_runs" in values:
            values["max_runs"] = max(values["max_runs"], values["runs"])
        return Task(id=self._free_id(case), line=self._suite.evals_line, source=case.source, **values)

    def _free_id(self, case: Case) -> str:
        """`OWNER/CASE`, with a number after it if that is taken."""
        folder = case.fields["install"][0]
        owner = case.owner or ((at := self._owners.at(folder)) and at.name) or posixpath.basename(folder)
        wanted = printable(" ".join(f"{owner[:80]}/{case.name[:100]}".split()))
        name, number = wanted, 1
        while name in self.tasks:
            number += 1
            name = f"{wanted}~{number}"
        return name

    def _trigger(self, prompts: Prompts) -> SkillTrigger:
        given = {"skill": prompts.skill, "should": [*prompts.should], "should_not": [*prompts.should_not]}
        own = {name: declared(SkillTrigger)[name].kind.read(value, (name,)) for name, value in given.items()}
        if len(self._owners.all_named(prompts.skill)) > 1:
            # The name alone does not say which of them is meant.
            skill = self._owners.named(prompts.skill, prompts.source)
            own["install"] = ((self._owners.plugin_around(skill.folder) or skill).folder,) if skill else ()
        return skill_trigger(self._suite.task_defaults, source=prompts.source, **own)


def _checked(name: str, value: Any) -> Any:
    """A case's value, checked as the same field of a [[task]] would be."""
    if name not in _KINDS or name == "install" or value is None or is_dataclass(value):
        return value
    return _KINDS[name].read(list(value) if isinstance(value, tuple) else value, (name,))
