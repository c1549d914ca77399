"""Every format of a handful of stored reviews, to the byte.

After a change that is meant to alter them, run this file with UPDATE_SNAPSHOTS=1 and read the diff.
"""

import os
from pathlib import Path

import pytest

from rerunner.cli.main import main

SNAPSHOTS = Path(__file__).with_name("snapshots")
REVIEWS = sorted(folder.name for folder in SNAPSHOTS.iterdir())
FILES = {
    "json": "report.json",
    "md": "report.md",
    "html": "report.html",
    "text": "report.txt",
    "sarif": "report.sarif",
    "junit": "junit.xml",
    "codequality": "codequality.json",
}


@pytest.mark.parametrize("review", REVIEWS)
@pytest.mark.parametrize("form", FILES)
def test_a_report_renders_as_it_did(review, form, capsys):
    main(["report", str(SNAPSHOTS / review / "report.json"), "--format", form])
    rendered, snapshot = capsys.readouterr().out, SNAPSHOTS / review / FILES[form]
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(rendered, encoding="utf-8")
    assert rendered == snapshot.read_text(encoding="utf-8")
