import json
from xml.etree import ElementTree

import pytest

HOSTILE = 'a <b>&\x1b[1m "x" #1%'


@pytest.fixture
def rendered(repo, tmp_path):
    dead = "@docs/one.md\n@docs/two.md\n"
    repo.pull_request({"CLAUDE.md": "@docs/old.md\n"}, {f"{HOSTILE}/CLAUDE.md": dead})
    saved = tmp_path / "report.json"
    saved.write_text(repo.rerunner("check", "--json").out)
    return lambda name: repo.rerunner("report", saved, "--format", name).out


def test_sarif(rendered):
    (run,) = json.loads(rendered("sarif"))["runs"]
    assert [(r["level"], r["baselineState"]) for r in run["results"]] == [("error", "new")] * 2 + [
        ("note", "unchanged")
    ]
    place = run["results"][1]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "a%20%3Cb%3E%26%1B%5B1m%20%22x%22%20%231%25/CLAUDE.md"
    assert place["region"] == {"startLine": 2, "startColumn": 1, "endColumn": 13}


def test_code_quality(rendered):
    issues = json.loads(rendered("codequality"))
    assert [issue["severity"] for issue in issues] == ["blocker", "blocker", "info"]
    assert issues[0]["location"] == {"path": f"{HOSTILE}/CLAUDE.md", "lines": {"begin": 1}}
    assert len({issue["fingerprint"] for issue in issues}) == 3


def test_junit(rendered):
    root = ElementTree.fromstring(rendered("junit").encode())
    assert (root.get("tests"), root.get("failures"), len(root.findall(".//failure"))) == ("3", "2", 2)
    assert root.find(".//testcase").get("name").startswith("a <b>&<U+001B>")


def test_a_file_that_is_no_report_is_refused(repo):
    repo.write({"other.json": "{}"})
    for name in ("other.json", "absent.json"):
        result = repo.rerunner("report", name)
        assert result.code == 2 and name in result.err


def test_sarif_leaves_out_a_waived_finding(repo, tmp_path):
    waived = "@docs/made.md <!-- rerunner-waive broken-import: make writes it -->\n"
    repo.pull_request({"CLAUDE.md": "Fine.\n"}, {"CLAUDE.md": f"{waived}\n@docs/gone.md\n"})
    (saved := tmp_path / "report.json").write_text(repo.rerunner("check", "--json").out)
    assert len(json.loads(saved.read_text())["findings"]) == 2
    (run,) = json.loads(repo.rerunner("report", saved, "--format", "sarif").out)["runs"]
    assert ["docs/gone.md" in result["message"]["text"] for result in run["results"]] == [True]
