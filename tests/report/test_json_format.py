import json

import jsonschema
import pytest

from rerunner.common.errors import RerunnerError
from rerunner.report.render.json_format import load, render, schema
from rerunner.report.store import save
from tests.report.samples import BLOCKED, report, saying
from tests.support.repos import PROJECT

PUBLISHED = (PROJECT / "docs/schemas/report.schema.json").read_text()


@pytest.mark.parametrize("sample", [BLOCKED, report(), saying("caf\udce9 ##[error] é")])
def test_a_saved_report_matches_the_schema_and_loads_back(sample, tmp_path):
    save(sample, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "report.html",
        "report.json",
        "report.md",
    ]
    data = (tmp_path / "out/report.json").read_bytes()
    jsonschema.validate(json.loads(data), json.loads(PUBLISHED))
    assert load(data, "report.json") == sample
    assert b"##[" not in data


def test_the_published_schema_is_current():
    assert json.loads(PUBLISHED) == json.loads(schema()), "run `make schema`"


def test_unknown_fields_and_a_bom_are_ignored():
    document = json.loads(render(BLOCKED))
    document["later"] = document["tasks"][0]["runs"][0]["later"] = 1
    assert load(json.dumps(document).encode("utf-8-sig"), "r.json") == BLOCKED


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"{\n,", "r.json:2: not JSON"),
        (b"[]", "not a report"),
        (b"\xff\xff\xff", "not a report"),
        (b"[" * 200_000, "r.json"),
        (b'{"outcome": "fine"}', "outcome"),
        (b'{"schema_version": 2}', "too new"),
        (b'{"schema_version": 0}', "no release wrote schema_version 0"),
        (b'{"schema_version": "2"}', "schema_version"),
        (render(BLOCKED).replace('"passed": 6', '"passed": 7').encode(), "do not add up"),
    ],
    ids=["syntax", "array", "binary", "deep", "field", "newer", "zero", "string", "counts"],
)
def test_a_bad_report_is_refused(data, message):
    with pytest.raises(RerunnerError, match=message):
        load(data, "r.json")


def test_an_unusable_out_directory_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RerunnerError, match="Choose another --out"):
        save(BLOCKED, tmp_path / "file")
