"""Which eval cases run, with which files, and what happens to them without a judge."""

import json

from tests.suite.test_evals import CASE, FILE, QUERIES, evals, skill
from tests.support.suites import outcomes, run, runs, toml

OTHER = "skills/other/evals/evals.json"
# Answers with the text of its input files.
AGENT = """printf '{"answer": "%s"}' "$(cat evals/files/a.txt notes/b.txt)" > "$RERUNNER_RESULT" """
SUITE = toml({"runs": 1, "agents": ["mine"], "evals": ["skills/*/evals"]})
SUITE += "[custom_agent.mine]\n" + toml({"command": AGENT})
SEARCH = CASE | {
    "id": "search",
    "files": ["evals/files", {"path": "notes/b.txt", "content": "it's $(inline)"}],
    "assertions": [{"type": "contains", "value": "copied it's $(inline)"}],
}


def propose(repo, cases, head):
    files = {
        FILE: evals(*cases),
        OTHER: evals(SEARCH | {"files": []}),
        "skills/tidy/evals/files/a.txt": "copied ",
    }
    repo.pull_request({"rerunner.toml": SUITE, **skill("tidy"), **skill("other"), **files}, head)


def test_the_changed_skills_cases_run_but_not_those_that_need_a_judge(repo):
    propose(repo, [SEARCH, CASE, {"id": "mute"}], skill("tidy", body="Work hard."))
    result = run(repo)
    searched, unjudged = result.json["tasks"]
    assert (searched["id"], outcomes(result)) == ("tidy/search", ["passed", "passed"])
    assert (unjudged["id"], unjudged["runs"]) == ("tidy/1", []) and "judge" in unjudged["not_run"]
    notes = " ".join(result.json["notes"])
    assert "1 eval case cannot be graded or run: `tidy/1`" in notes and "case `mute` is left out" in notes


def test_nothing_starts_if_every_case_needs_the_missing_judge(repo):
    propose(repo, [CASE], skill("tidy", body="Work hard."))
    result = run(repo)
    assert result.code == 2 and "cannot be graded or run: `tidy/1`" in result.err


def test_an_edited_eval_file_runs_only_what_was_edited(repo):
    head = {FILE: evals(SEARCH, SEARCH | {"id": "new"}), "skills/other/evals/t.json": json.dumps(QUERIES[:1])}
    propose(repo, [SEARCH], head)
    plan = run(repo, "--dry-run").json["plan"]
    assert [row["trigger"] or row["task"] for row in plan] == ["tidy/new", "other"]


def test_firing_is_no_gain_over_a_base_without_the_skill(repo):
    new = {FILE: evals(SEARCH | {"expected_skill": "tidy"}), "skills/tidy/evals/files/a.txt": "copied "}
    repo.pull_request({"rerunner.toml": SUITE}, new | skill("tidy"))
    result = run(repo)
    assert [grade["name"].partition(":")[0] for grade in runs(result)[0]["grades"]] == ["expect.answer"]
    assert "graded without `expect.skills: tidy`" in " ".join(result.json["notes"])


def test_a_case_that_is_only_partly_graded_is_named_before_any_run(repo):
    mixed = SEARCH | {"assertions": [*SEARCH["assertions"], "It tidies."], "mood": "calm"}
    propose(repo, [mixed], skill("tidy", body="Work hard."))
    result = run(repo)
    assert result.err.index("need no judge can grade `tidy/search`") < result.err.index("[1/2]")
    assert outcomes(result) == ["passed", "passed"] and "`mood`" in " ".join(result.json["notes"])


def test_one_file_tests_a_folder_of_skills_that_has_no_manifest(repo):
    case = SEARCH | {"files": [], "assertions": [{"type": "not_contains", "value": "sorry"}]}
    base = {"rerunner.toml": SUITE.replace("skills/*/evals", "evals"), "evals/evals.json": json.dumps([case])}
    repo.pull_request(base | skill("tidy") | skill("other"), skill("other", body="Work hard."))
    result = run(repo)
    assert [task["id"] for task in result.json["tasks"]] == ["skills/search"]
    assert outcomes(result) == ["passed", "passed"]
