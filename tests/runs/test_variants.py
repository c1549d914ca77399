"""Variants that differ in something other than their files, run by the real Claude Code."""

import os
import shutil
from dataclasses import replace

from rerunner.gateway.script import Rule, Script
from rerunner.repo.repository import Repository
from rerunner.repo.sides import head_alone
from rerunner.runs.inputs import base_against_head
from rerunner.runs.options import RunOptions
from rerunner.runs.pipeline import review_runs
from rerunner.suite.read import suite_in
from tests.support import suites


def test_each_variant_runs_its_own_model_and_version_on_the_same_files(repo, tmp_path):
    suites.propose(repo, suites.suite(model="sonnet", task={"paths": ["src/**"], "check": "test -f marker"}))
    real, other = shutil.which("claude"), tmp_path / "bin" / "claude"
    other.parent.mkdir()
    other.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo 9.9.9 && exit\ntouch marker\nexec {real} "$@"\n'
    )
    other.chmod(0o755)
    options = RunOptions(
        out=tmp_path / "out",
        environ={"PATH": os.environ["PATH"]},
        isolation=("process",),
        script=Script([Rule([])]),
    )
    with Repository.open(repo.path) as repository, options.cleanup:
        sides = head_alone(repository, "HEAD")
        same = base_against_head(sides, suite_in(sides.head.tree, "rerunner.toml"), ["claude-code"])
        assert not review_runs(same, options).due
        base = replace(same.base, model="haiku", executables={"claude-code": other})
        result = review_runs(replace(same, base=base), options)
    on_base, on_head = result.tasks[0].runs
    assert (on_base.outcome, on_head.outcome) == ("passed", "failed")
    assert "haiku" in on_base.models[0] and "sonnet" in on_head.models[0]
    assert any("is version 9.9.9" in note for note in result.notes)
