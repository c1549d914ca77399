import pytest

from tests.support.in_process import rerunner_in

SPLIT = "de\u200bploy\n"
TASK = '[[task]]\nid = "{}"\nprompt = "Go"\ncheck = "{}"\n'
WAIVER = '[[waiver]]\ncheck = "broken-import"\npath = "CLAUDE.md"\ntarget = "a.md"\nreason = "Generated"\n'


def check(repo, *args):
    result = rerunner_in(repo, "check", "--json", *args)
    return result.code, [(f["line"], f["new"], f["blocking"]) for f in result.json["findings"]], result.json


def test_a_second_copy_of_an_old_fault_is_new(repo):
    repo.pull_request({"CLAUDE.md": f"Old {SPLIT}"}, {"CLAUDE.md": f"New {SPLIT}Old {SPLIT}"})
    assert check(repo)[:2] == (1, [(1, True, True), (2, False, False)])


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        ("", (1, [(2, True, True), (1, False, False)])),
        ('block = "all"', (1, [(1, False, True), (2, True, True)])),
        ('[checks]\nhidden-unicode = "warn"', (0, [(2, True, False), (1, False, False)])),
        ('[checks]\nhidden-unicode = "off"', (0, [])),
    ],
)
def test_levels(repo, suite, expected):
    repo.pull_request({"CLAUDE.md": SPLIT, "rerunner.toml": suite}, {"CLAUDE.md": SPLIT * 2})
    code, findings, report = check(repo)
    assert (code, sorted(findings), report["loosened"]) == (expected[0], sorted(expected[1]), [])


def test_an_audit_needs_no_base_and_never_skips(repo):
    assert check(repo, "--audit")[2]["outcome"] == "passed"
    repo.write({"CLAUDE.md": SPLIT})
    assert check(repo, "--audit")[:2] == (1, [(1, True, True)])
    repo.commit()
    assert check(repo)[2]["outcome"] == "skipped"
    assert check(repo, "--audit", "--head", "HEAD")[:2] == (1, [(1, True, True)])
    assert rerunner_in(repo, "check", "--audit", "--base", "main").code == 2


def test_inline_waivers(repo):
    waiver = "<!-- rerunner-waive hidden-unicode: A sample -->"
    text = f"{waiver}\n\n{SPLIT}{SPLIT}<!-- rerunner-waive hidden-unicode -->\n{SPLIT}\n"
    text += f"```\n{waiver}\n{SPLIT}```\n"
    repo.pull_request({}, {"CLAUDE.md": text})
    report = check(repo)[2]
    waived = {f["line"]: f["waived"] for f in report["findings"]}
    assert waived == {3: "A sample", 4: None}
    assert "The same goes for line 6, line 10." in report["findings"][0]["message"]
    assert report["loosened"] == ["Waives `hidden-unicode` at `CLAUDE.md:3`. Reason: A sample"]
    assert report["notes"] == ["The waiver at `CLAUDE.md:5` has no effect: it gives no reason."]


def test_a_waiver_in_the_suite_covers_only_its_target(repo):
    repo.pull_request({"rerunner.toml": WAIVER}, {"CLAUDE.md": "@a.md\n\n@b.md\n"})
    _, findings, report = check(repo)
    assert findings == [(3, True, True), (1, True, False)]
    assert report["loosened"] == [
        "Adds a `broken-import` fault to `CLAUDE.md` under an old waiver: Generated"
    ]


def test_what_a_change_loosens_leads_the_report(repo):
    loading = 'expect_loaded = ["CLAUDE.md"]\nmust_not_load = ["old.md"]\n'
    old = f'block = "all"\n{TASK.format("a", "make test")}{loading}{TASK.format("b", "true")}'
    new = 'runs = 1\nignore_paths = ["*.md"]\npass_env = ["DB"]\n[checks]\nsize-limit = "off"\n'
    repo.pull_request(
        {"rerunner.toml": old},
        {"rerunner.toml": new + WAIVER + TASK.format("a", "true"), "CLAUDE.md": "Hi\n"},
    )
    loosened = check(repo)[2]["loosened"]
    assert loosened == [
        "Waives `broken-import` in `CLAUDE.md` for `a.md`. Reason: Generated",
        'Turns `size-limit` down from "block" to "off".',
        'Relaxes `block` from "all" to "new".',
        "Adds `*.md` to `ignore_paths`.",
        "Ignores its own change to `CLAUDE.md` through `ignore_paths`.",
        "Adds `DB` to `pass_env`.",
        "Removes from the tasks: `b`.",
        "Changes the `check` of `a`.",
        "Lowers `runs` from 3 to 1 for `a`.",
        "Drops `CLAUDE.md` from `expect_loaded` of `a`.",
        "Drops `old.md` from `must_not_load` of `a`.",
    ]
    top = rerunner_in(repo, "check").out.partition("\nContext")[0]
    assert all(sentence in top for sentence in loosened)


def test_a_deleted_suite(repo):
    repo.pull_request({"rerunner.toml": "runs = 2"}, {"rerunner.toml": None})
    assert check(repo)[2]["loosened"] == ["Deletes the suite, `rerunner.toml`."]


def test_an_invalid_suite_is_a_finding_and_bases_suite_stands_in(repo):
    repo.pull_request(
        {"rerunner.toml": '[checks]\nhidden-unicode = "warn"'},
        {"rerunner.toml": "\nrnus = 2", "CLAUDE.md": SPLIT},
    )
    code, findings, report = check(repo)
    assert (code, findings) == (1, [(2, True, True), (1, True, False)])
    assert report["findings"][0]["check"] == "invalid-settings"
    assert repo.rerunner("run").code == 2
    assert rerunner_in(repo, "check", "--suite", "absent.toml").code == 2


def test_a_suite_that_was_already_invalid_does_not_block(repo):
    repo.pull_request({"rerunner.toml": "rnus = 2"}, {"rerunner.toml": "\nrnus = 2"})
    assert check(repo)[:2] == (0, [(2, False, False)])


@pytest.mark.parametrize(
    ("config", "code"),
    [(None, 0), ("", 1), ("project_doc_max_bytes = 65_536\n", 0)],
    ids=["none", "codex", "raised"],
)
def test_an_agents_md_chain_past_32_kib(repo, config, code):
    half = "Store cents here.\n" * 1000
    repo.pull_request(
        {"CLAUDE.md": "Hi\n", "AGENTS.md": half, ".codex/config.toml": config}, {"web/AGENTS.md": half}
    )
    result = rerunner_in(repo, "check", "--json")
    (finding,) = (f for f in result.json["findings"] if "32 KiB" in f["message"])
    assert (result.code, finding["path"], finding["line"]) == (code, "web/AGENTS.md", 821)
    assert {row["agent"] for row in result.json["context"]} == {"claude-code", "codex"}


def test_an_oversized_fixture_does_not_block(repo):
    repo.pull_request({".codex/config.toml": ""}, {"tests/fixtures/AGENTS.md": "A line of text.\n" * 3000})
    result = rerunner_in(repo, "check", "--json")
    assert result.code == 0 and any("32 KiB" in finding["message"] for finding in result.json["findings"])
