"""Which changed sections count as covered, through real reviews."""

import json

import pytest

from rerunner.report.coverage import section_names
from rerunner.suite.expectations import Entry
from tests.support.repos import Link
from tests.support.suites import out, propose, run, suite

AGENT = """touch done; echo '{"commands": ["pnpm lint"]}' > "$RERUNNER_RESULT\""""
SECTIONS = {
    "Auth": "Call requireAuth.",
    "Lint": "Run `pnpm lint`.",
    "Generated": "Leave `src/generated/` alone.",
    "Skills": "Use the api-design skill.",
    "Style": "Be brief.",
}
BASE = "".join(f"## {title}\n\n{text}\n\n" for title, text in SECTIONS.items()) + "## Same\n\nStays.\n"
HEAD = "".join(f"## {title}\r\n\r\nAs you like.\r\n" for title in SECTIONS if title != "Lint")
HEAD += "## Same\r\n\r\n\r\nStays.\r\n"
TASKS = [
    {"id": "auth", "covers": ["CLAUDE.md §Auth"], "inherit": False},
    # The agent does not show its skills, so that entry tests nothing.
    {"id": "build", "avoid": {"edits": ["src/generated/**"]}, "expect": {"skills": ["api-design"]}},
]


def names(*titles):
    return [f"CLAUDE.md §{title}" for title in titles]


@pytest.fixture
def change(repo):
    text = suite(AGENT, tasks=TASKS, expect={"commands": ["pnpm lint"]})
    propose(repo, text, base={"CLAUDE.md": BASE}, head={"CLAUDE.md": HEAD})
    return repo


@pytest.mark.heavy
def test_covers_and_known_expectations_cover_a_section_also_across_shards(change, tmp_path):
    assert run(change).json["untested_sections"] == names("Skills", "Style")
    comment = (out(change) / "report.md").read_text()
    assert "- `CLAUDE.md §Skills`\n- `CLAUDE.md §Style`\n" in comment and "`rerunner draft`" in comment

    # The third shard is dealt no task.
    for index in (1, 2, 3):
        run(change, "--shard", f"{index}/3", "--out", tmp_path / "shards" / str(index))
    change.rerunner("merge", tmp_path / "shards", "--out", tmp_path / "merged")
    merged = json.loads((tmp_path / "merged/report.json").read_text())
    assert merged["untested_sections"] == names("Skills", "Style")


def test_only_a_task_that_ran_covers_and_an_entry_that_it_skips_does_not(change):
    untested = run(change, "--task", "auth").json["untested_sections"]
    assert untested == names("Generated", "Skills", "Style", "Lint")
    assert run(change, "--dry-run").json["untested_sections"] == []


def test_a_moved_file_lists_only_its_reworded_sections_and_a_whole_file_can_be_covered(repo):
    steps = "".join(f"Step {number} stays as it is.\n" for number in range(20))
    base = {"CLAUDE.md": "@old.md\n", "old.md": f"# A\n{steps}# B\nOne.\n"}
    head = {"CLAUDE.md": "@new.md\n", "old.md": None, "new.md": f"# A\n{steps}# B\nTwo.\n"}
    propose(repo, suite(AGENT, task={"covers": ["CLAUDE.md"]}), base=base, head=head)
    assert run(repo).json["untested_sections"] == ["new.md §B"]


def test_covers_may_name_a_symlink_to_the_file(repo):
    base = {"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": BASE}
    propose(repo, suite(AGENT, task={"covers": names(*SECTIONS)[1:]}), base=base, head={"AGENTS.md": HEAD})
    assert run(repo).json["untested_sections"] == ["AGENTS.md §Auth"]


@pytest.mark.parametrize(
    ("key", "pattern", "naming", "not_naming"),
    [
        ("commands", "npm install", "Never run npm install.", "Run `pnpm install`."),
        ("commands", "pnpm lint", "```sh\ncd web && pnpm lint --fix\n```", "Run `pnpm lint:css`."),
        ("commands", "make", "Run `make test`.", "Please make sure."),
        ("commands", "/^git (push|tag)/", "No `git push -f`.", "Use `git pull`."),
        ("edits", "src/generated/**", "Leave src/generated/*.ts alone.", "Code is in `src/`."),
        ("edits", "*.snap", "Never edit `tests/a.snap`.", "Be snappy."),
        ("reads", "docs/api.md", "See [the guide](docs/api.md#auth).", "See `docs/apis.md`."),
        ("skills", "review", "Start with /review.", "Ask for a review."),
        ("skills", "api-*", "Use `team:api-design`.", "Design the api."),
    ],
)
def test_a_section_names_a_command_path_or_skill(key, pattern, naming, not_naming):
    entry = Entry("expect", key, pattern)
    assert section_names(naming, "CLAUDE.md", entry)
    assert not section_names(not_naming, "CLAUDE.md", entry)


def test_watched_tasks_and_an_untested_section_are_stated_and_keep_the_green_tick(repo):
    propose(
        repo, suite(AGENT, tasks=[{"id": "a"}, {"id": "b"}], runs=3).replace('check = "test -f done"\n', "")
    )
    run(repo)
    assert (out(repo) / "report.md").read_text().splitlines()[0] == (
        "✅ Passed: no change in behaviour beyond chance in 2 watched tasks and 12 runs; "
        "no task has a grader of its own; the agent does not show what it loaded; "
        "the change to `CLAUDE.md` was tested by nothing."
    )
