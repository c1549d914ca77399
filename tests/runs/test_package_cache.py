"""What a set-up downloads is kept for the next one, and nothing else is."""

import os
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import pytest

from rerunner.runs.package_cache import MOST_BYTES
from rerunner.runs.worker import downloads
from tests.support.package_index import PackageIndex
from tests.support.repos import Repo
from tests.support.suites import EDIT, kept, outcomes, propose, run, runs, suite

PIP = "~/.cache/pip"
# Notes what it found in pip's cache, and adds a file that names its side.
FEED = f"mkdir -p {PIP}; ls {PIP} > found; touch {PIP}/$(grep -q very CLAUDE.md && echo head || echo base)"


@pytest.fixture
def index():
    with PackageIndex() as server:
        yield server
        server.shutdown()


def review(repo, *args, env=None):
    """A review of a new push, so that no run is taken from the cache."""
    repo.commit({"CLAUDE.md": f"Be very brief, {time.time_ns()}.\n"})
    return run(repo, f"--cache-dir={repo.path.parent / 'cache'}", *args, env=env, cache=True)


def archives(repo):
    return sorted((repo.path.parent / "cache" / "packages").glob("*"))


def names(archive):
    with tarfile.open(archive) as packed:
        return sorted(each.name for each in packed if not each.isdir())


def seen(repo, result, side="head"):
    return kept(repo, runs(result, side)[0], "transcript.jsonl").split()


def test_only_base_feeds_the_cache_and_no_agent_sees_it(repo, isolation):
    agent = (
        f"cat found; ls {PIP} 2>/dev/null; mkdir -p {PIP} ~/.cache/uv; touch {PIP}/agent ~/.cache/uv/agent"
    )
    propose(repo, suite(agent, setup=FEED))
    first = review(repo, isolation)
    assert (seen(repo, first, "base"), seen(repo, first)) == ([], ["base"])
    assert [names(each) for each in archives(repo)] == [[".cache/pip/base"]]


def test_a_root_cause_trial_does_not_feed_it(repo):
    setup = f"mkdir -p {PIP}; touch {PIP}/$(cat CLAUDE.md AGENTS.md | wc -l)"
    head = {"CLAUDE.md": "Be brief.\n@AGENTS.md\n\n# More\n\nFail.\n", "AGENTS.md": "One.\nTwo.\n"}
    text = suite("grep -q Fail CLAUDE.md || touch done", setup=setup, runs=5)
    propose(repo, text, {"CLAUDE.md": "Be brief.\n@AGENTS.md\n", "AGENTS.md": "One.\n"}, head)
    result = run(repo, f"--cache-dir={repo.path.parent / 'cache'}", "--root-cause", cache=True)
    assert list((repo.path.parent / "out").glob("runs/**/trial*")), result.err
    assert [names(each) for each in archives(repo)] == [[".cache/pip/3"]]


@pytest.mark.parametrize("through", ["setup", "code"])
def test_head_cannot_feed_it_through_bases_set_up(repo, through):
    fields = {"compare": "context", "setup": f"{FEED}; . ./more"}
    propose(repo, suite("cat found", **fields), {"more": ""})
    review(repo)
    plant = f"touch {PIP}/planted"
    changed = suite("cat found", **{**fields, "setup": f"{FEED}; {plant}"})
    repo.commit({"rerunner.toml": changed} if through == "setup" else {"more": plant})
    assert seen(repo, review(repo), "base") == ["base"], "it still reads the shared one"
    repo.commit({"rerunner.toml": suite("cat found", **fields), "more": ""})
    assert seen(repo, review(repo)) == ["base"]


def test_a_fork_another_repository_and_no_cache_neither_read_nor_write_it(repo, tmp_path):
    propose(repo, suite("cat found", setup=FEED))
    review(repo)
    before = [(each, each.stat().st_ino) for each in archives(repo)]
    for flag in ("--untrusted", "--no-cache"):
        assert seen(repo, review(repo, flag), "base") == []
    assert [(each, each.stat().st_ino) for each in archives(repo)] == before
    propose(other := Repo(tmp_path / "other"), suite("cat found", setup=FEED))
    assert seen(other, review(other), "base") == []


def test_no_file_with_a_setup_secret_is_kept(repo):
    setup = f"""mkdir -p {PIP} ~/.cache/uv/archive-v0/{{one,two}}; cd {PIP}; touch clean $TOKEN
    echo $TOKEN > token; echo a-password > password
    cd ../uv/archive-v0; touch one/a two/a; echo $TOKEN > one/b"""
    propose(repo, suite("cd; find . -type f", setup=setup, setup_env=["TOKEN", "INDEX"]))
    result = review(repo, env={"TOKEN": "a-token", "INDEX": "https://me:a-password@index.invalid"})
    assert names(*archives(repo)) == [".cache/pip/clean", ".cache/uv/archive-v0/two/a"]
    assert seen(repo, result) == ["./.cache/uv/archive-v0/two/a"]


def test_links_special_files_and_the_projects_own_builds_are_not_packed(tmp_path):
    home, outside, uv = tmp_path / "home", tmp_path / "outside", tmp_path / "home/.cache/uv"
    for file in (outside / "_cacache/mine", uv / "archive-v0/theirs/a", uv / "archive-v0/ours/solution"):
        file.parent.mkdir(parents=True)
        file.write_text("a-token" if outside in file.parents else "")
    (uv / "sdists-v9/path").mkdir(parents=True)
    (uv / "sdists-v9/path/wheel").symlink_to("../../archive-v0/ours")
    (uv / "inside").symlink_to("/sandbox/home/.cache/uv/archive-v0/theirs")
    (uv / "absolute").symlink_to(outside)
    (uv / "relative").symlink_to("../../../outside")
    (home / ".npm").symlink_to(outside)
    os.mkfifo(uv / "pipe")
    downloads.pack(home, PurePosixPath("/sandbox/home"), ["a-token"], archive := tmp_path / "a.tar", None)
    downloads.clear(home, ["a-token"])
    assert names(archive) == [".cache/uv/archive-v0/theirs/a", ".cache/uv/inside"]
    assert (outside / "_cacache/mine").exists()
    (copy := tmp_path / "copy").mkdir()
    downloads.unpack(archive, copy)
    assert (copy / ".cache/uv/inside/a").resolve() == copy / ".cache/uv/archive-v0/theirs/a"


def test_it_expires_from_its_first_download_and_is_bounded(repo):
    propose(repo, suite("cat found", setup=FEED))
    review(repo)
    (archive,), now = archives(repo), int(time.time())
    with (big := archive.with_name("big.tar")).open("wb") as sparse:
        sparse.truncate(MOST_BYTES)
    os.utime(big, (now - 6 * 86400,) * 2)
    os.utime(archive, (now - 5 * 86400,) * 2)
    review(repo)
    assert (archives(repo), archive.stat().st_mtime) == ([archive], now - 5 * 86400)
    os.utime(archive, (now - 8 * 86400,) * 2)
    review(repo)
    assert archive.stat().st_mtime >= now


def test_a_damaged_cache_fails_no_review(repo):
    propose(repo, suite("touch done", setup=f"test ! -e {PIP}/bad && mkdir -p {PIP} && touch {PIP}/good"))
    review(repo)
    (archive,) = archives(repo)
    with tarfile.open(archive, "w") as packed:
        packed.addfile(tarfile.TarInfo(".cache/pip/bad"))
    assert outcomes(review(repo)) == ["passed"] * 2
    archive.write_bytes(b"not an archive" * 100)
    assert outcomes(review(repo)) == ["passed"] * 2
    assert names(archive) == [".cache/pip/good"]


def test_two_reviews_at_once_leave_a_whole_archive(repo, tmp_path):
    propose(repo, suite("touch done", setup=FEED))

    def one(name):
        return run(repo, f"--cache-dir={tmp_path / 'cache'}", f"--out={tmp_path / name}", cache=True)

    with ThreadPoolExecutor() as pool:
        assert [outcomes(each) for each in pool.map(one, "ab")] == [["passed"] * 2] * 2
    assert [names(each) for each in archives(repo)] == [[".cache/pip/base"]]


@pytest.mark.heavy
def test_pip_downloads_each_package_once_from_a_private_index(repo, index):
    index.login = "me:a-password"
    starts = [repo.commit({"needs.txt": needs}) for needs in ("left\n", "left\nright\n")]
    tasks = [
        {"id": f"t{n}", "start_from": start, "check": "test -f lib/left.py"} for n, start in enumerate(starts)
    ]
    setup = (
        "python -m pip install -q --disable-pip-version-check --trusted-host 127.0.0.1 -t lib -r needs.txt"
    )
    propose(repo, suite("true", tasks=tasks, setup=setup, setup_env=["PIP_INDEX_URL"]))
    env = {"PIP_INDEX_URL": f"{index.url}/simple".replace("//", f"//{index.login}@")}
    for _ in range(2):
        assert outcomes(review(repo, env=env)) == ["passed"] * 2
        assert index.downloads == {"left": 1, "right": 1}
    assert b"a-password" not in archives(repo)[0].read_bytes()


NODE = {"package.json": '{"name": "app", "dependencies": {"left": "1.0.0"}}'}
# By manager: the project's files, its set-up, and a check that needs the package and downloads nothing.
MANAGERS = {
    "npm": (
        NODE,
        "npm install --no-audit --no-update-notifier --registry URL/npm",
        "node -e 'require(\"left\")'",
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\nleft = "1"\n',
            "src/lib.rs": "",
            ".cargo/config.toml": '[source]\ncrates-io.replace-with = "ours"\n'
            'ours.registry = "sparse+URL/cargo/"\n',
        },
        "cargo fetch",
        "cargo tree --offline | grep left",
    ),
    "go": (
        {"go.mod": "module app\ngo 1.19\nrequire example.test/left v1.0.0\n"},
        "GOPROXY=URL/go GOSUMDB=off go mod download example.test/left",
        "GOPROXY=off GOSUMDB=off go list example.test/left",
    ),
}


@pytest.mark.heavy
@pytest.mark.parametrize("manager", MANAGERS)
def test_a_second_review_downloads_nothing(repo, index, manager):
    files, setup, check = MANAGERS[manager]
    text = suite("true", setup=setup.replace("URL", index.url), task={"check": check})
    propose(repo, text, {name: each.replace("URL", index.url) for name, each in files.items()}, EDIT)
    for _ in range(2):
        result = review(
            repo, env={"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))}
        )
        assert (result.code, outcomes(result), index.downloads) == (0, ["passed"] * 2, {"left": 1})
