"""A cached run is the run that its key describes, and both sides are built the same way."""

import json
import socket
import subprocess

import pytest

from rerunner.repo.repository import Repository
from rerunner.runs.cache import RunCache, copy_cached_files
from rerunner.runs.ports import taken_in
from rerunner.runs.records import Run
from tests.support.repos import Link, Repo, clean_env, command
from tests.support.suites import kept, outcomes, propose, run, runs, script, suite, wait_until

PROCESS = "--isolation=process"


def review(repo, *args):
    return run(repo, PROCESS, *args, cache=True)


def transcripts(repo, result):
    return [kept(repo, each, "transcript.jsonl") for each in runs(result)]


def cached(result):
    return [each["cached"] for each in runs(result)]


def notes(result):
    return " ".join(result.json["notes"])


def test_an_edit_during_a_review_reaches_no_run(repo):
    # With one job, base's setup runs before head's workspace is built.
    edit = f"echo later > {repo.path}/CLAUDE.md; rm -f {repo.path}/new.txt"
    propose(repo, suite("cat CLAUDE.md new.txt; true", setup=edit))
    files = {"CLAUDE.md": "first\n", "new.txt": "new\n"}
    repo.write(files)
    objects = repo.git("count-objects")
    assert transcripts(repo, review(repo, "--jobs=1"))[1] == "first\nnew\n"
    assert repo.git("count-objects") == objects
    repo.commit(files)
    again = review(repo, "--jobs=1")
    assert (cached(again), transcripts(repo, again)[1]) == ([True, True], "first\nnew\n")


def test_the_checks_read_the_files_that_the_runs_get(repo):
    propose(repo, suite("touch done"), {".gitattributes": "CLAUDE.md filter=f\n", "docs/here.md": "Hi.\n"})
    repo.git("config", "filter.f.clean", "sed s/here/gone/")
    repo.write({"CLAUDE.md": "@docs/here.md\n"})
    assert [each["check"] for each in review(repo).json["findings"]] == ["broken-import"]


def test_runs_of_an_agent_whose_script_was_edited_meanwhile_are_not_kept(repo, tmp_path):
    (agent := tmp_path / "agent").write_text(first := "#!/bin/sh\ntouch done\n")
    agent.chmod(0o755)
    propose(repo, suite(str(agent), setup=f"test -e {tmp_path}/leave || echo 'rm done' >> {agent}"))
    assert outcomes(review(repo, "--jobs=1"), "head") != ["passed"]
    agent.write_text(first)
    (tmp_path / "leave").touch()
    assert outcomes(review(repo, "--jobs=1")) == ["passed"] * 2


@pytest.mark.parametrize(
    ("config", "attributes", "on_disk", "expected"),
    [
        ({"core.autocrlf": "true"}, "", "new\r\n", "new\n"),
        ({}, "*.txt text eol=crlf", "new\n", "new\r\n"),
        ({"filter.up.clean": "tr a-z A-Z", "filter.up.smudge": "cat"}, "*.txt filter=up", "new\n", "NEW\n"),
    ],
    ids=["autocrlf", "eol", "filter"],
)
def test_an_uncommitted_file_is_converted_as_a_committed_one(repo, config, attributes, on_disk, expected):
    propose(repo, suite("cat a.txt | od -c; git status -s"), {"a.txt": "OLD\n", ".gitattributes": attributes})
    for name, value in config.items():
        repo.git("config", name, value)
    repo.write({"a.txt": on_disk})
    shown = subprocess.run(["od", "-c"], input=expected.encode(), capture_output=True).stdout.decode()
    assert transcripts(repo, review(repo))[1] == shown
    repo.commit()
    assert cached(review(repo)) == [True, True]
    assert transcripts(repo, run(repo, PROCESS))[1] == shown


def test_the_users_own_git_settings_change_no_workspace(repo, tmp_path):
    propose(repo, suite("wc -c < a.txt"), {"a.txt": "a\n"})
    (settings := tmp_path / "user-home/.config/git").mkdir(parents=True)
    (settings / "attributes").write_text("*.txt text eol=crlf\n")
    assert [text.strip() for text in transcripts(repo, run(repo, PROCESS))] == ["2", "2"]


@pytest.fixture
def library(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit({"code.txt": "one"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "vendor")
    propose(repo, suite("cp vendor/code.txt done; true"))
    return library


def test_runs_with_an_empty_submodule_are_named_and_not_reused_once_it_is_filled(repo, library):
    repo.git("submodule", "deinit", "-q", "vendor")
    empty = review(repo)
    assert outcomes(empty) == ["failed"] * 2 and "no files in the submodule `vendor`" in notes(empty)
    repo.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init")
    filled = review(repo)
    assert outcomes(filled) == ["passed"] * 2 and "submodule" not in notes(filled)


def test_a_submodule_that_one_side_cannot_have_is_empty_on_both(repo, library):
    repo.git("update-index", "--cacheinfo", f"160000,{library.commit({'code.txt': 'not fetched'})},vendor")
    result = review(repo)
    assert outcomes(result) == ["failed"] * 2 and "`vendor`" in notes(result)


def test_two_reviews_of_one_checkout_keep_their_own_files(repo, tmp_path):
    gate = f"touch {tmp_path}/checking; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    propose(
        repo, suite("cat CLAUDE.md; cp CLAUDE.md done", task={"check": f"if grep one done; then {gate}; fi"})
    )
    heads = {name: repo.commit({"CLAUDE.md": f"{name}\n"}) for name in ("one", "two")}
    words = command("run", PROCESS, "--jobs=1", f"--head={heads['one']}")
    with subprocess.Popen(words, cwd=repo.path, env=clean_env(tmp_path), stdout=subprocess.DEVNULL) as first:
        try:
            wait_until((tmp_path / "checking").exists)
            (taken,) = (tmp_path / "user-home/.cache/rerunner/reports").iterdir()
            refused = repo.rerunner("run", PROCESS, "--out", taken)
            second = repo.rerunner("run", PROCESS, "--jobs=1", f"--head={heads['two']}")
        finally:
            (tmp_path / "go").touch()
    assert refused.code == 2 and "another review is writing to" in refused.err
    assert (first.returncode, second.code) == (0, 0) and f"{taken}-2" in second.err
    for name, sha in heads.items():
        again = review(repo, f"--head={sha}")
        assert (cached(again)[1], transcripts(repo, again)[1]) == (True, f"{name}\n")


def test_a_port_in_use_is_named_and_its_runs_are_not_reused(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        listen = f"import socket\nsocket.socket().bind(('127.0.0.1', {port}))\n"
        propose(repo, suite("true", task={"check": "python3 listen.py"}), {"listen.py": listen})
        assert f"2 runs did not pass and found port {port} in use" in notes(result := review(repo))
        assert "`--jobs 1`" in notes(result)
    assert outcomes(review(repo)) == ["passed"] * 2


@pytest.mark.parametrize(
    ("output", "port"),
    [
        ("at app.js:30\nError: listen EADDRINUSE: address already in use :::3000", "port 3000"),
        ("server.go:12: listen tcp 127.0.0.1:8080: bind: address already in use", "port 8080"),
        ("listen tcp :8080: bind: address already in use", "port 8080"),
        ("Web server failed to start. Port 8080 was already in use.", "port 8080"),
        ("Error: http://localhost:5173 is already used, make sure that nothing runs", "port 5173"),
        ("Bind for 0.0.0.0:5432 failed: port is already allocated", "port 5432"),
        ("12:30:45 t.py:14: OSError: [Errno 98] Address already in use", "a port"),
        ("Port 5173 is in use, trying another one...\n1 test failed", None),
        ("FAILED test_address_already_in_use: that name is already in use", None),
    ],
)
def test_what_servers_say_of_a_taken_port(output, port):
    assert taken_in(output) == port


@pytest.mark.parametrize("entries", ["today's", "an older release's"])
@pytest.mark.heavy
def test_one_job_reuses_no_failure_that_was_made_beside_other_runs(repo, tmp_path, entries):
    def as_stored():
        for file in (tmp_path / "user-home/.cache/rerunner/runs").rglob("entry.json"):
            entry = json.loads(file.read_text())
            if entries != "today's":
                entry.pop("alone", None)
            file.write_text(json.dumps(entry))

    # Head fails. Neither run ends before both have begun.
    both = f"[ $(ls {tmp_path} | grep -c ^in-) -gt 1 ]"
    meet = f"touch {tmp_path}/in-$RERUNNER_RUN_ID; until {both}; do sleep 0.05; done"
    propose(repo, suite(f"{meet}; sleep 0.3; grep very CLAUDE.md || touch done"))
    review(repo)
    as_stored()
    assert cached(review(repo)) == [True, True]
    assert cached(review(repo, "--jobs=1")) == [True, False]
    as_stored()
    assert cached(review(repo, "--jobs=1")) == [True, True]


@pytest.mark.heavy
def test_one_job_takes_no_earlier_base_that_failed_beside_other_runs(repo):
    propose(repo, suite("[ $RERUNNER_RUN = 2 ] || touch done", runs=2))
    review(repo)
    repo.commit({"CLAUDE.md": "Be terse.\n"})
    assert cached(review(repo, "--jobs=1")) == [False] * 4


@pytest.mark.parametrize(
    ("agent", "reused"), [(None, False), ("touch done", True)], ids=["built-in", "custom"]
)
def test_permissions_are_in_the_key_of_a_built_in_agent_only(repo, agent, reused):
    propose(repo, suite(agent, task={"check": "true"}))
    flags = [] if agent else [script(repo)]
    review(repo, *flags)
    assert cached(review(repo, *flags)) == [True, True]
    repo.commit({"rerunner.toml": suite(agent, task={"check": "true"}, permissions="project")})
    assert cached(review(repo, *flags)) == [reused] * 2


@pytest.mark.parametrize(
    "prepare",
    [
        ["update-index", "--split-index"],
        ["sparse-checkout", "set", "--sparse-index", "src"],
        ["config", "core.fileMode", "false"],
    ],
    ids=lambda words: words[0],
)
def test_a_frozen_tree_is_what_git_would_commit(repo, prepare):
    repo.commit({"crlf.txt": "a\r\n", "tool": "#!/bin/sh\n", "gone": "", "src/a": "", "far/b": "", "x": ""})
    repo.git("config", "core.autocrlf", "input")
    repo.git(*prepare)
    repo.write({"gone": None, "x": None, "crlf.txt": "kept\r\nas it is\r\n", "tool": "plain"})
    repo.write({"src/new é\n.txt": "b\r\n", "link": Link("tool"), "src/empty": ""})
    repo.write({"src/a": None})
    repo.write({"src/a/b": "a folder now"})
    before = sorted((repo.path / ".git").rglob("*"))
    with Repository.open(repo.path) as repository:
        tree = repository.frozen(repository.working_tree())
        assert sorted((repo.path / ".git").rglob("*")) == before
        assert (tree.read("src/new é\n.txt"), tree.read("far/b")) == (b"b\n", b"")
        assert tree.entries == repository.tree(repo.commit()).entries
    assert not repository.store.exists()


def test_a_submodule_inside_a_submodule_is_filled_and_in_the_key(repo, library, tmp_path):
    (inner := Repo(tmp_path / "inner")).commit({"deep.txt": "deep"})
    local = ("-c", "protocol.file.allow=always")
    library.git(*local, "submodule", "add", "-q", str(inner.path), "inner")
    library.commit()
    repo.git(*local, "submodule", "update", "-q", "--remote")
    repo.commit({"rerunner.toml": suite("cp vendor/inner/deep.txt done; true")})
    assert "`vendor/inner`" in notes(review(repo))
    repo.git(*local, "submodule", "update", "-q", "--init", "--recursive")
    assert outcomes(review(repo)) == ["failed", "passed"]


def test_a_root_cause_trial_is_built_as_the_sides_are(repo):
    agent = (
        "[ $(grep -c $'\\r' CLAUDE.md) = $(wc -l < CLAUDE.md) ] && grep -q good CLAUDE.md && touch done; true"
    )
    base = {".gitattributes": "*.md text eol=crlf\n", "CLAUDE.md": "## A\ngood\n## B\none\n"}
    propose(repo, suite(agent, runs=3), base, {})
    repo.write({"CLAUDE.md": "## A\r\nbad\r\n## B\r\ntwo\r\n"})
    (task,) = review(repo, "--root-cause").json["tasks"]
    assert [row["piece"] for row in task["root_cause"] if row["likely_cause"]] == ["CLAUDE.md §A"]


def test_a_cached_run_never_gets_the_files_of_one_that_replaced_it(tmp_path):
    cache = RunCache(tmp_path / "cache", "base", "head")

    def keep(outcome):
        (tmp_path / outcome).mkdir()
        (tmp_path / outcome / "transcript.jsonl").write_text(outcome)
        code = int(outcome == "failed")
        cache.keep(Run("head", outcome, counted=True, check_exit_code=code, files=outcome), tmp_path)
        return cache.own("head")[1]

    first, second = keep("failed"), keep("passed")
    assert copy_cached_files(first, tmp_path, "first").files is None
    assert (
        tmp_path / copy_cached_files(second, tmp_path, "second").files / "transcript.jsonl"
    ).read_text() == "passed"
