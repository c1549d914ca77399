"""The behaviour diff of whole reviews, with a custom agent that follows its handbook."""

import json

from tests.support.suites import out, propose, run, suite

AGENT = """
import json, os, pathlib
handbook = pathlib.Path("CLAUDE.md").read_text()
commands = ["cd . && pnpm test " + os.environ["RERUNNER_TASK"] + ".test.ts | tail"]
commands += ["echo " + os.urandom(4).hex()]
commands += ["pnpm run lint --fix"] * ("`pnpm lint`" in handbook) + ["git push"] * ("Never" not in handbook)
commands += ["make docs"] * ("make docs" in handbook)
(guide,) = pathlib.Path().glob("*/guide.md")
guide.with_name("new.txt").write_text("x")
pathlib.Path("done").touch()
json.dump({"commands": commands, "reads": [str(guide)]}, open(os.environ["RERUNNER_RESULT"], "w"))
"""
FILLER = "".join(f"Rule {number}.\n" for number in range(300))
GUIDE = "A guide that is long enough for its move to be seen.\n" * 5
BASE = {
    "agent.py": AGENT,
    "CLAUDE.md": FILLER + "Run `pnpm lint` last.\nNever run `git push`.\n",
    "old/guide.md": GUIDE,
}
TASKS = [{"id": name} for name in ("one", "two", "three")]


def rows(report):
    fields = ("name", "beyond_chance", "named_at", "edit", "stance", "asked_for")
    return sorted(tuple(row[field] for field in fields) for row in report["behaviour"])


def test_rows_are_tied_to_lines_past_a_cut_patch_and_merge_to_the_same(repo):
    # Every line changes, so the patch is cut. The folder that the agent reads and edits moves.
    head = {"CLAUDE.md": FILLER.upper() + "Run `make docs`.\r\n", "old/guide.md": None, "new/guide.md": GUIDE}
    propose(repo, suite("python3 agent.py", tasks=TASKS, runs=2), BASE, head)
    whole = run(repo)
    assert whole.code == 0 and "cut after" in whole.json["context"][0]["patch"]
    assert rows(whole.json) == [
        ("git push", True, "CLAUDE.md:302", "removed", "forbids", False),
        ("make docs", True, "CLAUDE.md:301", "added", "asks", True),
        ("pnpm lint", True, "CLAUDE.md:301", "removed", "asks", False),
    ]
    comment = (out(repo) / "report.md").read_text()
    assert comment.startswith("⚠️ `git push` ran in 0 of 6 base runs and 6 of 6 head runs; `pnpm lint` ran")
    assert "0 of 6 head runs. This pull request removed it from `CLAUDE.md:301`." in comment
    assert "Only in head run 1" in (out(repo) / "report.html").read_text()

    folders = [repo.path.parent / f"shard-{index}" for index in (1, 2, 3)]
    for index, folder in enumerate(folders, 1):
        shard = repo.rerunner("run", "--json", "--no-cache", "--shard", f"{index}/3", "--out", folder)
        assert not any(row["beyond_chance"] for row in shard.json["behaviour"])
    repo.rerunner("merge", *folders, "--out", out(repo))
    assert json.loads((out(repo) / "report.json").read_text())["behaviour"] == whole.json["behaviour"]


def test_a_habit_that_an_added_line_asks_for_keeps_the_tick_and_base_has_its_age(repo):
    head = {"CLAUDE.md": BASE["CLAUDE.md"] + "Run `make docs`.\n"}
    propose(repo, suite("python3 agent.py", tasks=TASKS[:2], runs=3), BASE, head)
    run(repo, cache=True)
    again = run(repo, cache=True)
    comment = (out(repo) / "report.md").read_text()
    assert rows(again.json) == [("make docs", True, "CLAUDE.md:303", "added", "asks", True)]
    assert comment.startswith("✅") and "6 base runs came from an earlier review" in comment
