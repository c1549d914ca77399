"""Eval files as a suite reads them: dialects, what is left out, loosening, forks and `init`."""

import json
import random

import pytest

from rerunner.repo.repository import Repository
from rerunner.suite.fork_limits import with_base_limits
from rerunner.suite.read import load_suite
from tests.support.in_process import rerunner_in
from tests.support.keys import anthropic_key
from tests.support.repos import Link

FILE = "skills/tidy/evals/evals.json"
SUITE = {"rerunner.toml": 'evals = ["skills/*/evals"]\n'}
CASE = {"id": 1, "prompt": "Tidy up.", "assertions": ["It tidies."]}
QUERIES = [{"query": "Tidy up.", "should_trigger": True}, {"query": "Sing.", "should_trigger": False}]


def skill(name, folder=None, body="Work."):
    place = f"skills/{name}/" if folder is None else folder
    return {f"{place}SKILL.md": f"---\nname: {name}\ndescription: Use to {name}.\n---\n{body}\n"}


def evals(*cases):
    return json.dumps({"skill_name": "tidy", "evals": cases}, indent=1)


def read(repo, files):
    repo.write({**SUITE, **skill("tidy"), **files})
    with Repository.open(repo.path) as repository:
        return load_suite(repo.path, repository.working_tree(), None)


@pytest.mark.parametrize(
    "document",
    [
        {"evals": [CASE | {"expected_output": "Unused beside assertions."}]},
        [{"prompt": "Tidy up.", "expectations": ["It tidies."]}],
        [CASE | {"assertions": [{"id": "1.1", "text": "It tidies.", "type": "semantic"}]}],
        [CASE | {"assertions": [{"name": "tidies", "check": "It tidies."}]}],
        [CASE | {"assertions": [{"name": "Is tidy", "description": "It tidies."}]}],
        [CASE | {"assertions": [], "expected_output": "It tidies.", "files": []}],
        {
            "cases": [
                {"id": "1", "question": "Tidy up.", "ground_truth": "x", "expected_behavior": "It tidies."}
            ]
        },
        {"query": "Tidy up.", "expected_behavior": ["It tidies."]},
    ],
)
def test_each_dialect_gives_the_same_task(repo, document):
    suite = read(repo, {FILE: "\ufeff" + json.dumps(document, indent=1).replace("\n", "\r\n")})
    (task,) = suite.tasks
    assert (task.id, task.prompt, task.rubric) == ("tidy/1", "Tidy up.", ("It tidies.",))
    assert (task.install, task.source, task.runs, suite.left_out) == (("skills/tidy",), FILE, 3, ())


def test_what_needs_no_judge_becomes_an_expectation(repo):
    searches = [{"type": "contains", "value": "a.b"}, {"type": "not_contains_pattern", "pattern": "x+"}]
    first = CASE | {"assertions": searches, "expected_skill": "tidy", "expected_script": "scripts/go.py"}
    one, two = read(repo, {FILE: evals(first, CASE | {"expected_skill": None})}).tasks
    assert (one.rubric, one.expect.answer, one.avoid.answer) == ((), (r"a\.b",), ("x+",))
    assert (one.expect.skills, one.expect.commands) == (("tidy",), (r"/go\.py/",))
    assert (two.id, two.avoid.skills) == ("tidy/1~2", ("tidy",))


@pytest.mark.parametrize(
    ("path", "document"),
    [
        ("skills/tidy/evals/any.json", QUERIES),
        ("evals/triggers/tidy.json", QUERIES),
        ("testing/tidy/list.json", {"queries": QUERIES}),
        ("evals/a.json", {"skill": "tidy", "should_trigger": ["Tidy up."], "should_not_trigger": ["Sing."]}),
    ],
)
def test_a_trigger_list_finds_its_skill(repo, path, document):
    suite = read(repo, {"rerunner.toml": f'evals = ["{path}"]', path: json.dumps(document), **skill("other")})
    (trigger,) = suite.triggers
    assert (trigger.skill, trigger.should, trigger.should_not) == ("tidy", ("Tidy up.",), ("Sing.",))
    assert suite.tasks == ()


def test_a_skill_that_needs_its_plugin_gets_it(repo):
    needy = skill("tidy", body="Run ${CLAUDE_PLUGIN_ROOT}/go.")
    suite = read(repo, {FILE: evals(CASE), ".claude-plugin/plugin.json": '{"name": "kit"}', **needy})
    assert [(task.id, task.install) for task in suite.tasks] == [("tidy/1", ("",))]


def test_all_that_is_left_out_is_named(repo, tmp_path):
    (tmp_path / "outside").write_text("private")
    inputs = {"gone": "no.csv", "up": "../../../outside", "link": "evals/link", "self": "evals", "in": "dir"}
    cases = [CASE | {"id": name, "files": [path]} for name, path in inputs.items()]
    cases += [{"id": "mute"}, CASE | {"id": "odd", "trap": 1, "assertions": ["Is so.", {"type": "rows"}]}]
    out = Link(str(tmp_path / "outside"))
    read(repo, {FILE: evals(*cases), "skills/tidy/evals/link": out, "skills/tidy/dir/link": out})
    result = rerunner_in(repo, "validate", "--json").json
    assert result["tasks"] == ["tidy/odd"]
    named = [(each["file"], each["case"], each["kept"]) for each in result["left_out"]]
    assert named == [*((FILE, name, False) for name in (*inputs, "mute")), *[(FILE, "odd", True)] * 2]
    assert "case `odd`: the key `trap` is not used." in rerunner_in(repo, "validate").out


def test_any_json_is_read_or_named(repo):
    chance = random.Random(1)
    keys = [
        "id",
        "prompt",
        "assertions",
        "files",
        "expected_output",
        "expected_skill",
        "should_trigger",
        "skill",
        "must_not",
    ]
    keys += ["type", "text", "value", "path", "content", "expected_script"]

    def value(depth):
        plain = [None, True, 1.5, "", "a b", "\0", "..", "/", "(", "contains", "regex", "tidy", "\ud800"]
        if depth and chance.random() < 0.3:
            return [value(depth - 1) for _ in range(2)]
        if depth and chance.random() < 0.4:
            return {key: value(depth - 1) for key in chance.sample(keys, 5)}
        return chance.choice(plain)

    cases = [
        {"prompt": f"p{n}", **{key: value(3) for key in chance.sample(keys, 3)}, "id": n} for n in range(900)
    ]
    suite = read(repo, {FILE: evals(*cases)})
    assert len(suite.tasks) > 50
    seen = {task.id.removeprefix("tidy/") for task in suite.tasks} | {each.case for each in suite.left_out}
    assert all(str(case["id"]) in seen or case["prompt"] in suite.triggers[0].prompts for case in cases)
    assert rerunner_in(repo, "validate").code == 0


def test_a_broken_file_blocks_only_the_change_that_breaks_it(repo):
    repo.pull_request({**SUITE, **skill("tidy"), FILE: evals(CASE)}, {FILE: '{"evals": [\n{},\n]}'})
    assert rerunner_in(repo, "validate").err.startswith(f"{FILE}:2: not valid JSON: a trailing comma")
    result = rerunner_in(repo, "check", "--json")
    assert (result.code, [each["path"] for each in result.json["findings"]]) == (1, [FILE])
    repo.commit(skill("tidy", body="Work hard."))
    assert rerunner_in(repo, "check", "--base", "HEAD~1").code == 0


def test_mending_one_of_two_broken_files_does_not_block(repo):
    other = "skills/wash/evals/evals.json"
    base = {**SUITE, **skill("tidy"), **skill("wash"), FILE: '{"evals": [\n{},\n]}', other: "{"}
    repo.pull_request(base, {FILE: evals(CASE)})
    result = rerunner_in(repo, "check", "--json")
    assert [(each["path"], each["new"]) for each in result.json["findings"]] == [(other, False)]
    assert result.code == 0


def test_a_pattern_that_matches_nothing_fails_only_validate(repo):
    repo.pull_request({**SUITE, **skill("tidy"), FILE: evals(CASE)}, {FILE: None})
    assert "rerunner.toml:1: `skills/*/evals` in `evals` matches no" in rerunner_in(repo, "validate").err
    result = rerunner_in(repo, "check", "--json")
    assert (result.code, result.json["loosened"]) == (0, ["Removes from the tasks: `tidy/1`."])


def test_dropping_a_case_or_prompt_outside_the_skill_is_loosening(repo):
    cases, prompts = "testing/tidy/evals.json", "testing/tidy/triggers.json"
    base = {cases: evals(CASE, CASE | {"id": 2}), prompts: json.dumps(QUERIES)}
    repo.pull_request(
        {"rerunner.toml": 'evals = ["testing"]', **skill("tidy"), **base},
        {cases: evals(CASE), prompts: json.dumps(QUERIES[:1])},
    )
    said = " ".join(rerunner_in(repo, "check", "--json").json["loosened"])
    assert "Removes from the tasks: `tidy/2`" in said and "Drops 1 prompt from `should_not`" in said


def test_a_fork_gets_the_limits_of_the_cases_on_base(repo):
    base = read(repo, {FILE: evals(CASE)})
    greedy = evals(*(CASE | {"id": n, "assertions": ["a", "b"]} for n in range(1, 50)))
    held = with_base_limits(read(repo, {FILE: greedy}), base)
    assert [task.rubric for task in held.tasks] == [("It tidies.",), *[()] * 5]
    assert held.max_total_usd == 6


def test_init_names_the_evals_that_it_finds(repo):
    repo.commit(
        {
            **skill("tidy"),
            **skill("bad"),
            FILE: evals(CASE),
            "skills/bad/evals/evals.json": "{",
            "evals/triggers/tidy.json": json.dumps(QUERIES),
            "tests/fixtures/tidy/evals/evals.json": evals(CASE),
            "src/eval-config.json": '{"tests": ["a"]}',
            "package.json": "{}",
        }
    )
    found = rerunner_in(repo, "init", "--json").json["evals"]
    assert found == ["evals/triggers/*.json", "skills/*/evals/evals.json", "!skills/bad/evals/evals.json"]
    result = rerunner_in(repo, "validate", "--json").json
    assert (result["tasks"], result["triggers"]) == (["tidy/1"], ["tidy"])
    repo.write({"rerunner.toml": "runs = 2\n"})
    assert 'Add `evals = ["evals/triggers/*.json"' in rerunner_in(repo, "init").out


def test_validate_masks_a_key_in_the_name_of_a_case(repo):
    key = anthropic_key()
    repo.write({**SUITE, **skill("tidy"), FILE: evals(CASE, {"id": key})})
    result = repo.rerunner("validate", "--json")
    assert len(result.json["left_out"]) == 1 and key[20:50] not in result.out
