"""Reading the case folders of `claude plugin eval`."""

import pytest

from rerunner.repo.repository import Repository
from rerunner.suite.evals.expansion import with_evals
from rerunner.suite.evals.plugin_cases import case_folders, read_case
from rerunner.suite.fork_limits import with_base_limits
from rerunner.suite.records import Suite
from tests.support.plugin_cases import PLUGIN, case, in_file, markdown, regex, used
from tests.support.repos import Link

SUITE = {"rerunner.toml": 'evals = ["tidy/evals"]\n'}
GOOD = {"good": regex("done")}
YAML = """\
schema_version: "1.1"
name: both
runs: 2
context: {scaffold_script: seed.sh, add_dirs: [data]}
execution: {prompt: Unused., max_turns: 4, timeout_seconds: 60}
graders:
  - {name: asks, type: llm, criteria: It asks first., focus: {source: file, path: a.md}}
  - {name: quiet, type: tool_used, tool: Skill, min: 0, max: 0, arm: both}
"""


def head_tree(repo, files):
    repo.commit({**PLUGIN, **SUITE, **files})
    repository = Repository(repo.path)
    return repository.tree(repository.commit("HEAD"))


@pytest.mark.parametrize("start, line_end", [("", "\n"), ("\ufeff", "\r\n")])
def test_both_files_make_one_case_and_prompt_md_wins(repo, start, line_end):
    graders = {"fired": used("Skill"), "kind": {"type": "llm", "body": "It is kind.", "arm": "with-only"}}
    files = case("group/x", graders, max_turns=7) | {"tidy/evals/group/x/case.yaml": YAML}
    files = {path: start + text.replace("\n", line_end) for path, text in files.items()}
    others = ("seed.sh", "data/prompt.md", "graders/README.md")
    tree = head_tree(
        repo, files | {f"tidy/evals/group/x/{name}": "x" for name in others} | {"a/prompt.md": "x"}
    )
    assert case_folders(tree, "") == case_folders(tree, "tidy/evals") == ["tidy/evals/group/x"]
    reading = read_case(tree, "tidy/evals/group/x")
    (found,) = reading.cases
    assert (found.name, reading.left_out) == ("both", [])
    assert [each.name for each in found.fields.pop("assertions")] == ["tool_used: quiet", "tool_used: fired"]
    assert found.fields == {
        "prompt": "Tidy up.",
        "install": ("tidy",),
        "runs": 2,
        "max_turns": 7,
        "timeout_s": 60,
        "scaffold": "tidy/evals/group/x/seed.sh",
        "files": (("tidy/evals/group/x/data", "data"),),
        "rubric": ("About the file `a.md`: It asks first.", "It is kind."),
        "with_only": ("tool_used: fired", "It is kind."),
    }


def test_all_that_is_not_carried_over_is_named_by_file_and_case(repo):
    graders = {
        "inline": (regex("(?i)a"), "nothing to repeat"),
        "outside": (in_file("../a", "a"), "no path inside the workspace"),
        "never": (used("Edit", max=0), "no run can pass it"),
        "typo": ({"type": "regexp"}, "Did you mean `regex`?"),
        "stored": ({"type": "baseline"}, "stored transcript"),
        "extra": (regex("a", colour="red"), "`colour`, which is not read"),
    }
    cases = {
        "history": ({"history_file": "h.jsonl"}, "`history_file`"),
        "leaves": ({"plugins": ["../../../.."]}, "no folder of the repository"),
        "linked": ({"scaffold_script": "link.sh"}, "no file of the repository"),
        "peeks": ({"add_dirs": ["."]}, "no folder of fixtures"),
        "zero": ({"runs": 0}, "whole number from 1"),
        "silent": ({"prompt": ""}, "no prompt"),
        "mocked": ({}, "mocked MCP servers"),
    }
    files = {"tidy/evals/linked/link.sh": Link("../../../../x.sh"), "tidy/evals/mocked/mocks/s/t.md": "x"}
    files |= case("kept", {"good": regex("a", weight=2)} | {k: v[0] for k, v in graders.items()}, model="x")
    for name, (fields, _) in cases.items():
        files |= case(name, GOOD, **fields)
    repo.commit({**PLUGIN, **SUITE, **files, **case("bare", {})})
    found = repo.rerunner("validate", "--json").json
    assert found["tasks"] == ["tidy/kept"]
    notes = {(each["file"], each["case"]): each["why"] for each in found["left_out"]}
    wanted = {(f"kept/graders/{name}.md", "kept"): why for name, (_, why) in graders.items()}
    wanted |= {(f"{name}/prompt.md", name): why for name, (_, why) in cases.items()}
    wanted |= {("kept/prompt.md", "kept"): "`model`, `weight`", ("bare/prompt.md", "bare"): "no grader"}
    assert len(notes) == len(wanted)
    for (file, name), why in wanted.items():
        assert why in notes[f"tidy/evals/{file}", name]


@pytest.mark.parametrize(
    "file, text, line",
    [("case.yaml", "name: a\nruns: 1: 2\n", 2), ("graders/cut.md", markdown(**regex("a---b")), 3)],
)
def test_broken_yaml_is_an_error_with_its_file_and_line(repo, file, text, line):
    repo.commit({**PLUGIN, **SUITE, **case("one", GOOD), f"tidy/evals/one/{file}": text})
    result = repo.rerunner("validate")
    assert result.code != 0
    assert f"tidy/evals/one/{file}:{line}" in result.out + result.err


def test_an_edited_grader_is_loosening_and_a_fork_is_graded_by_bases(repo):
    strict, lax = case("one", GOOD), case("one", {"good": regex(".")})
    repo.pull_request({**PLUGIN, **SUITE, **strict}, lax)
    assert (
        "Drops or changes `regex: good` among the graders of `tidy/one`"
        in repo.rerunner("check", "--json").out
    )
    limits = {"runs": 1, "timeout_s": 1, "max_turns": 1, "max_budget_usd": 1}
    empty = Suite("rerunner.toml", evals=("tidy/evals",), task_defaults=limits)
    base, head = (with_evals(empty, head_tree(repo, files))[0] for files in (strict, lax))
    assert (
        with_base_limits(head, base).tasks[0].assertions
        == base.tasks[0].assertions
        != head.tasks[0].assertions
    )
