"""Each runner, for real, to each verdict."""

import json
import os
from pathlib import Path

import pytest

from rerunner.common.processes import Finished
from rerunner.proof import detection
from rerunner.proof.outcome import read_test_result
from rerunner.proof.reporting import with_reports
from rerunner.proof.reports import in_file
from rerunner.proof.repro import Repro, prove
from tests.support.repos import clean_env

# For each runner: the project, its source with a hole for the function, the function, and the test.
PROJECTS = {
    "pytest": (
        {"pytest.ini": "[pytest]\n"},
        ("calc.py", "%s\n", "def two(): return %d"),
        "tests/test_calc.py",
        "import pytest\nfrom calc import two\n"
        "class TestCalc:\n    def test_two(self): assert two() == 2\n"
        "    def test_two_more(self): assert False\n"
        "@pytest.mark.skip\ndef test_skipped(): pass\n",
        ("test_two", "test_skipped"),
    ),
    "go": (
        {"go.mod": "module calc\n"},
        ("lib/calc.go", "package lib\n%s\n", "func Two() int { return %d }"),
        "lib/calc_test.go",
        'package lib\nimport "testing"\nfunc TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }\n'
        "func TestTwoMore(t *testing.T) { t.Fail() }\nfunc TestSkipped(t *testing.T) { t.Skip() }\n",
        ("TestTwo", "TestSkipped"),
    ),
    "node": (
        {"package.json": '{"scripts": {"test": "node --test"}}'},
        ("calc.mjs", "%s\n", "export const two = () => %d"),
        "calc.test.mjs",
        "import test from 'node:test'\nimport assert from 'assert'\nimport {two} from './calc.mjs'\n"
        "test('it\\'s \"two\" (2) $(x)', () => assert.equal(two(), 2))\n"
        "test('two', () => assert.fail())\ntest.skip('skipped', () => {})\n",
        ('it\'s "two" (2) $(x)', "skipped"),
    ),
    "cargo": (
        {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'},
        ("src/lib.rs", "%s\n", "pub fn two() -> i32 { %d }"),
        "tests/sums.rs",
        "mod inner {\n    #[test]\n    fn two() { assert_eq!(calc::two(), 2) }\n}\n"
        "#[test]\nfn two_more() { panic!() }\n#[test]\n#[ignore]\nfn skipped() {}\n",
        ("two", "skipped"),
    ),
}


@pytest.fixture(autouse=True)
def _toolchains(monkeypatch, tmp_path, tmp_path_factory):
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    for name, value in clean_env(tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache"))
    monkeypatch.setenv("GOFLAGS", "-vet=off")
    # Were it passed on, head would run base's build.
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "shared-target"))


@pytest.mark.parametrize("runner", PROJECTS)
def test_each_verdict(repo, runner):
    project, (source, frame, function), test_file, test, (name, skipped) = PROJECTS[runner]
    absent = repo.commit({**project, source: frame % ""})
    wrong = repo.commit({source: frame % (function % 3)})
    right = repo.commit({source: frame % (function % 2)})
    repo.write({test_file: test})

    def proof(base, head, name=name):
        return prove(Repro(repo.path, base, head, runner="auto", test_name=name))

    verified = proof(absent, right).as_json()
    assert (verified["verdict"], verified["runner"], verified["testFile"]) == (
        "VERIFIED",
        runner,
        test_file,
    ), verified
    assert proof(right, right).verdict == "NOT-REPRODUCED"
    assert proof(absent, absent).verdict == "STILL-FAILING"
    assert proof(right, wrong).verdict == "BROKEN-BY-HEAD"
    assert proof(absent, right, skipped).detail.startswith(
        "On head, no tests were collected, or all were skipped"
    )


# For each runner: settings that hide its summary, a test that fails, how to skip it, and one that passes.
DODGES = {
    "pytest": (
        {"pytest.ini": "[pytest]\naddopts = -qq\n"},
        "import pytest\n{}def test_a(): assert 0\n",
        "@pytest.mark.xfail\n",
        "def test_b(): pass\n",
    ),
    "go": (
        {},
        'func TestA(t *testing.T) {{ t.Run("x", func(t *testing.T) {{ {}t.Fail() }}) }}\n',
        "t.Skip(); ",
        "func TestB(t *testing.T) {}\n",
    ),
    "node": ({}, "test{}('a', () => {{ throw Error('\\x1b[31m<') }})\n", ".skip", "test('b', () => {})\n"),
    "cargo": (
        {".cargo/config.toml": "[term]\nquiet = true\n"},
        "#[test]\n{}fn a() {{ panic!() }}\n",
        "#[ignore]\n",
        "#[test]\nfn b() {}\n",
    ),
}
OPENINGS = {"go": 'package lib\nimport "testing"\n', "node": "import test from 'node:test'\n"}


@pytest.mark.parametrize(
    "runner", ["pytest", "node", *(pytest.param(each, marks=pytest.mark.heavy) for each in ("go", "cargo"))]
)
def test_skipping_or_deleting_the_failed_test_is_no_fix(repo, runner):
    project, (source, frame, _), file, *_ = PROJECTS[runner]
    settings, failing, skip, passing = DODGES[runner]
    opening = OPENINGS.get(runner, "")
    base = repo.commit(
        {**project, **settings, source: frame % "", file: opening + failing.format("") + passing}
    )
    for tests, said in (
        (failing.format(skip), "all were skipped"),
        (failing.format(skip) + passing, "a test that failed on base was skipped"),
        (passing, "no test that failed on base was run"),
    ):
        proof = prove(Repro(repo.path, base, repo.commit({file: opening + tests}), runner=runner))
        assert proof.verdict == "ERROR" and said in proof.detail, proof


@pytest.mark.parametrize(("options", "verdict"), [("", "VERIFIED"), ("-q", "ERROR")])
def test_with_the_report_turned_off_the_summary_must_show_a_test(repo, options, verdict):
    base = {"pytest.ini": f"[pytest]\naddopts = -p no:junitxml {options}\n", "test_a.py": "def test_a(): 1/0"}
    repo.pull_request(base, {"test_a.py": "def test_a(): pass"})
    assert prove(Repro(repo.path, "main", "feature")).verdict == verdict


def test_pytest_reports_from_behind_a_wrapper(repo):
    skipped = "import pytest\ndef test_a(): pytest.skip()"
    repo.pull_request(
        {"t": "python3 -m pytest -qq", "test_a.py": "def test_a(): 1/0"}, {"test_a.py": skipped}
    )
    assert "skipped" in prove(Repro(repo.path, "main", "feature", command="sh t")).detail


@pytest.mark.parametrize(
    "command",
    ["go test | grep ok", "echo 'a && go test'", "mocha -R dot", "yarn jest", "x $(go test)", "jest; true"],
)
def test_a_command_that_may_need_its_own_output_keeps_its_words(command, tmp_path):
    reporting = with_reports(command, tmp_path)
    assert reporting.script.endswith(f"; {command}") and not reporting.is_complete


def test_the_json_of_jest_and_vitest(tmp_path):
    tests = [{"fullName": status, "status": status} for status in ("passed", "pending", "todo", "failed")]
    files = [{"name": "/a.js", "status": "failed", "assertionResults": tests}, {"status": "failed"}]
    (tmp_path / "report").write_text(json.dumps({"testResults": files}))
    assert [(case.name, case.status) for case in in_file(tmp_path / "report")] == [
        ("a.js passed", "passed"),
        ("a.js pending", "skipped"),
        ("a.js todo", "skipped"),
        ("a.js failed", "failed"),
        (None, "failed"),
    ]


@pytest.mark.parametrize(
    "command",
    [
        "python3 -m pytest -q",
        "python3 -m pytest -q >/dev/null",
        "python3 -m pytest test_new.py",
        "python3 -m no_such_runner",
        "python3 new.py",
        "./new.sh",
        "sh new.sh",
        "no-such-program; exit 1",
        "make check",
        "go test ./...",
        "node --test new.test.js",
        "node new.js",
        "cargo test",
        "kill -KILL $$",
    ],
)
def test_a_command_that_reaches_no_test_is_never_red(repo, command):
    repo.pull_request({"a": ""}, {"fixed": ""})
    proof = prove(Repro(repo.path, "main", "feature", command=f"test -f fixed || {{ {command}; }}"))
    assert (proof.verdict, proof.receipt()["red"]["outcome"]) == ("ERROR", "did-not-run"), proof.base


@pytest.mark.parametrize(
    ("code", "output", "outcome"),
    [
        (1, "E  no tests ran in 0.01s\nsh: 1: x: not found\n1 failed, 2 skipped in 0.02s\n", "fail"),
        (0, "?   \tm/a\t[no test files]\nok  \tm/b\t0.002s\n", "pass"),
        (0, "ok  \tm/b\t0.002s [no tests to run]\n", "did-not-run"),
        (1, "\x1b[1mNo tests found, exiting with code 1\x1b[22m\r\n", "did-not-run"),
        (1, "No test files found, exiting with code 1\n", "did-not-run"),
        (0, "\n  0 passing (1ms)\n  1 pending\n", "did-not-run"),
        (1, "\n  0 passing (3ms)\n  1 failing\n", "fail"),
        (0, " 0 pass\n 1 skip\n 0 fail\n", "did-not-run"),
        (1, " 0 pass\n 1 fail\n", "fail"),
        (-11, "", "fail"),
        (5, "", "fail"),
    ],
)
def test_what_an_output_shows(code, output, outcome):
    assert read_test_result("./check", Finished(code, output, ""), 1).outcome == outcome


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"package.json": '\ufeff{"devDependencies": {"jest": "29"}}'},
            'PATH="$PWD/node_modules/.bin:$PATH" jest --ci --runTestsByPath web/a.test.js',
        ),
        (
            {"web/package.json": '{"scripts": {"test": "vitest"}, "devDependencies": {"jest": "29"}}'},
            '(cd ./web && PATH="$PWD/node_modules/.bin:$OLDPWD/node_modules/.bin:$PATH" '
            "vitest run a.test.js)",
        ),
        (
            {"package.json": '{"scripts": {"test": "tsc -r x && mocha -r tsx --watch test"}}'},
            'PATH="$PWD/node_modules/.bin:$PATH" mocha -r tsx web/a.test.js',
        ),
        (
            {"package.json": '{"scripts": {"test": "node --experimental-vm-modules jest --config=j"}}'},
            'NODE_OPTIONS=--experimental-vm-modules PATH="$PWD/node_modules/.bin:$PATH" '
            "jest --ci --config j --runTestsByPath web/a.test.js",
        ),
        ({"package.json": '{"scripts": {"test": "tsx --test"}}'}, "node --test --import tsx web/a.test.js"),
        (
            {"package.json": '{"devDependencies": {"mocha": "10"}}', "yarn.lock": "#\n__metadata:\n"},
            "yarn run --binaries-only mocha web/a.test.js",
        ),
        ({"web/a.test.js": 'import {it} from "bun:test"'}, "bun test ./web/a.test.js"),
        ({"package.json": "[1"}, "node --test web/a.test.js"),
    ],
)
def test_package_json_chooses_the_framework(files, expected):
    assert detection.test_command("node", ["web/a.test.js"], lambda path: files[path].encode()) == expected
