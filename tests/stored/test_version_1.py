"""What users have stored must open, whole, in every later release. The files in v1/ are never edited."""

import json
import os
import platform
import shutil
import time
from pathlib import Path

import msgspec
import pytest

from rerunner.cli.main import main
from rerunner.report.render.formats import FORMATS
from rerunner.runs.cache import RunCache
from rerunner.suite.read import read_suite
from tests.support.repos import clean_env

STORED = Path(__file__).with_name("v1")


def stored(name):
    return json.loads((STORED / name).read_text())


def holds(new, old):
    """Whether `new` has all of `old`. It may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_the_suite():
    suite = read_suite((STORED / "suite.toml").read_bytes(), "suite.toml")
    (task,) = suite.tasks
    assert (task.runs, task.max_runs, task.start_from, task.setup) == (4, 12, "v1.0", "npm ci")
    assert (suite.prices["home-made"].output, suite.waivers[0].target) == (5, "dist/app.js")


def test_the_report(repo):
    rendered = {
        name: repo.rerunner("report", STORED / "report.json", "--format", name).out for name in FORMATS
    }
    assert holds(json.loads(rendered["json"]), stored("report.json"))
    assert all("docs/gone.md" in text for text in rendered.values())


def test_a_newer_report_is_refused(repo):
    repo.write({"report.json": json.dumps({**stored("report.json"), "schema_version": 99})})
    result = repo.rerunner("report", "report.json")
    assert result.code == 2 and "Upgrade Rerunner" in result.err


def test_a_receipt_keeps_its_fields(repo, tmp_path):
    """Rerunner only writes receipts; other programs read them."""
    repo.pull_request({"CLAUDE.md": "Be brief.\n"}, {"CLAUDE.md": "Be very brief.\n"})
    repo.rerunner(
        "repro", "run", "--base=main", "--cmd=grep very CLAUDE.md", "--receipt", tmp_path / "new.json"
    )
    old = stored("receipt.json")
    del old["checkedAt"], old["repo"]
    for side in (old["red"], old["green"]):
        del side["sha"], side["durationMs"]
    assert holds(json.loads((tmp_path / "new.json").read_text()), old)


@pytest.mark.parametrize("version", [1, 99])
def test_a_cache_entry_opens_and_a_newer_one_is_a_miss(tmp_path, version):
    entry = {**stored("entry.json"), "made_at": time.time(), "schema_version": version}
    (folder := tmp_path / "key" / "head" / "1").mkdir(parents=True)
    (folder / "entry.json").write_text(json.dumps(entry))
    found = json.loads(
        json.dumps(msgspec.to_builtins(list(RunCache(tmp_path, "", "key").own("head").values())))
    )
    assert holds(found, [{**entry["value"], "cached": True, "files": str(folder)}] if version == 1 else [])


def review_with_cache(repo, cache, monkeypatch):
    """The review that filled v1/cache, as on the machine that made it."""
    suite = (STORED / "cached-suite.toml").read_text()
    repo.pull_request({"CLAUDE.md": "Be brief.\n", "rerunner.toml": suite}, {"CLAUDE.md": "Be very brief.\n"})
    monkeypatch.setattr(os, "environ", clean_env(repo.path.parent))
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    out = repo.path.parent / "out"
    main(["run", f"--repo={repo.path}", "--isolation=process", f"--cache-dir={cache}", f"--out={out}"])
    return json.loads((out / "report.json").read_text())


def test_a_review_finds_its_cached_runs(repo, tmp_path, monkeypatch):
    cache = shutil.copytree(STORED / "cache", tmp_path / "cache")
    for entry in cache.rglob("entry.json"):
        entry.write_text(json.dumps(json.loads(entry.read_text()) | {"made_at": time.time()}))
    (task,) = review_with_cache(repo, cache, monkeypatch)["tasks"]
    assert [(run["side"], run["cached"], run["cost_usd"]) for run in task["runs"]] == [
        ("base", True, 0.25),
        ("head", True, 0.25),
    ]
