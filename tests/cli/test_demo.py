import json
import subprocess
from pathlib import Path

import pytest

from rerunner.common.files import resource
from rerunner.repo.example import build_example
from tests.support import browser
from tests.support.repos import PROJECT, clean_env, rerunner

pytestmark = pytest.mark.heavy


def rules(report):
    return sorted((e["base"]["passed"], e["head"]["passed"], e["verdict"]) for e in report["expectations"])


def dropped_habit(report):
    [row] = [row for row in report["behaviour"] if row["name"] == "npm run lint:auth"]
    assert row["beyond_chance"]
    return row["base"]["seen"], row["head"]["seen"], row["named_at"]


def scores(report):
    return {t["id"]: (t["base"]["passed"], t["head"]["passed"], t["verdict"]) for t in report["tasks"]}


def test_the_demo_shows_the_worked_example(tmp_path):
    """One test, since it takes a minute."""
    env = clean_env(tmp_path)
    result = rerunner("demo", "--out", "out", cwd=tmp_path, env=env, timeout=400)
    assert_figures(result, json.loads((tmp_path / "out" / "report.json").read_text()))
    assert_the_readme_quotes(result.out)
    assert_the_page_works(Path(rerunner("view", cwd=tmp_path, env=env).out.strip()))


def assert_the_readme_quotes(printed):
    quoted = (PROJECT / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert set(quoted.splitlines()) - set(printed.splitlines()) == set()


def assert_the_page_works(file):
    with browser.opened(file) as tab:
        regressed, other = tab.locator(".task").nth(0), tab.locator(".task").nth(1)
        for words in ("Write src/api/account-export.ts", "requireSession", "200 !== 401", "likely cause"):
            assert words in regressed.inner_text()
        assert not other.locator(".plots").is_visible()
        other.locator("summary").first.press("Enter")
        assert other.locator(".plots").is_visible()
        browser.unfold(tab)
        assert browser.width(tab) <= browser.PHONE["width"]
        background = "getComputedStyle(document.body).backgroundColor"
        light = tab.evaluate(background)
        tab.emulate_media(color_scheme="dark")
        assert tab.evaluate(background) != light


def assert_figures(result, report):
    assert result.code == 0
    assert "scripted" in result.out.splitlines()[0]
    assert "[36/" in result.err
    assert scores(report) == {
        "account-export": (6, 1, "REGRESSED"),
        "date-parsing": (4, 2, "INCONCLUSIVE"),
        "invoice-pdf": (6, 6, "PASS"),
    }
    assert report["tasks"][0]["p_value"] == 6 / 792
    causes = [[tuple(row.values())[:4] for row in task["root_cause"]] for task in report["tasks"]]
    assert causes == [
        [
            ("CLAUDE.md §Auth", 5, 6, True),
            ("rename docs/testing.md → docs/guides/testing.md", 1, 6, False),
            ("skill release", 1, 6, False),
        ],
        [],
        [],
    ]
    assert "5/6 with it restored and 1/6 without" in report["tasks"][0]["root_cause_summary"]
    assert rules(report) == [(18, 13, "REGRESSED"), (18, 18, "PASS")]
    assert dropped_habit(report) == (12, 0, "CLAUDE.md:15")
    (finding,) = report["findings"]
    assert (finding["check"], finding["path"], finding["line"]) == ("broken-import", "CLAUDE.md", 8)
    assert (report["outcome"], finding["renamed_to"]) == ("blocked", "docs/guides/testing.md")
    rows = {row["name"]: row for row in report["context"]}
    assert (rows["CLAUDE.md"]["lines_added"], rows["CLAUDE.md"]["lines_removed"]) == (3, 9)
    assert [rows[name]["status"] for name in ("docs/testing.md", "release", "docs")] == [
        "missing",
        "added",
        "unchanged",
    ]


def test_putting_the_auth_section_back_ends_the_regression(tmp_path):
    build_example(example := tmp_path / "example")
    env = clean_env(tmp_path)
    subprocess.run(["git", "checkout", "main", "--", "CLAUDE.md"], cwd=example, env=env, check=True)
    script = resource("examples", "worked", "script.toml")
    result = rerunner("run", "--task=account-export", "--script", script, "--json", cwd=example, env=env)
    assert scores(result.json) == {"account-export": (6, 5, "INCONCLUSIVE")}


def test_the_demo_shows_a_regression_with_another_agent(tmp_path):
    result = rerunner(
        "demo", "--agent", "codex", "--json", cwd=tmp_path, env=clean_env(tmp_path), timeout=400
    )
    # It has no imports, so the testing guide never reached it.
    assert (result.code, scores(result.json)) == (0, {"account-export": (5, 1, "REGRESSED")})
    assert rules(result.json) == [(6, 1, "REGRESSED"), (6, 6, "PASS")]
    assert dropped_habit(result.json) == (6, 0, "AGENTS.md:15")


def test_the_example_keeps_its_import_in_a_handbook_below_the_root(tmp_path):
    build_example(example := tmp_path / "example", ("CLAUDE.md", ".github/copilot-instructions.md"))
    result = rerunner("check", "--agent=copilot", "--json", cwd=example, env=clean_env(tmp_path))
    assert [each["check"] for each in result.json["findings"] if each["blocking"]] == ["broken-import"]
