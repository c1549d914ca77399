import json
import re
import signal
import subprocess
from dataclasses import dataclass, field

import pytest
import tomli

from rerunner.authoring.mining.checkouts import shares_the_machine
from tests.support import suites
from tests.support.forge import NOT_FOUND, FakeForge
from tests.support.history import FIX, SOLUTION, START, TRUE_FIX, make_fix, make_history, merge
from tests.support.keys import anthropic_key
from tests.support.provider import Provider
from tests.support.repos import Repo, clean_env, command

PROPOSED = "rerunner.proposed.toml"


def tasks(repo, name=PROPOSED):
    return tomli.loads((repo.path / name).read_text(encoding="utf-8-sig")).get("task", [])


def reasons(result):
    return {each["commit"]: each["reason"] for each in result.json["rejected"]}


def review(repo, answers):
    env = clean_env(repo.path.parent)
    return subprocess.run(
        command("mine", "--review"), cwd=repo.path, env=env, input=answers, capture_output=True, text=True
    )


@dataclass(kw_only=True)
class Pages(FakeForge):
    pages: dict = field(default_factory=dict)
    prefix: str = ""

    def answer(self, request):
        return (200, self.pages[request.path]) if request.path in self.pages else NOT_FOUND


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("mined") / "repo")
    history = make_history(repo)
    return repo, history, repo.rerunner("mine", "--json")


@pytest.fixture
def quick(repo):
    """Variables under which the tests are a `grep`, for cases that are not about the proof."""
    folder = repo.path.parent / "bin"
    folder.mkdir()
    (folder / "python3").write_text("#!/bin/sh\ngrep -q mean calc.py && echo '1 passed in 0.01s'\n")
    (folder / "python3").chmod(0o755)
    return {"PATH": f"{folder}:{clean_env(repo.path.parent)['PATH']}"}


def test_the_true_fix_is_kept_and_each_other_change_has_its_reason(mined):
    repo, history, result = mined
    [task] = tasks(repo)
    assert result.code == 0
    assert result.json["proposed"] == [{"id": task["id"], "commit": history.fix}]
    assert "only docs" in reasons(result)[history.docs]
    assert "passed before" in reasons(result)[history.refactor]
    assert "flaky" in reasons(result)[history.flaky]
    assert "4 read" in result.err and "3 tried" in result.err and "1 proposed" in result.err
    assert task["start_from"] == repo.git("rev-parse", f"{history.fix}^")
    assert task["check_files"] == ["tests/test_mean.py", "tests/data/scores.txt"]
    assert "An empty list gives 0." in task["prompt"] and "`mean` in `calc.py`" in task["prompt"]
    assert "sum(" not in task["prompt"]
    receipt = json.loads((repo.path / "rerunner.proposed.receipts" / f"{task['id']}.json").read_text())
    assert (receipt["verdict"], receipt["green"]["sha"]) == ("VERIFIED", history.fix)
    assert not (repo.path / "rerunner.toml").exists()


def test_only_the_fix_passes_the_mined_task_and_its_workspace_has_no_trace_of_it(mined):
    repo, history, _ = mined
    search = (
        "! grep -rq 'def mean\\|test_mean' . && ! git log --all -p | grep -q 'def mean' "
        f"&& ! git cat-file -e {history.fix} && grep -q brief CLAUDE.md"
    )
    agent = f"""case $RERUNNER_RUN in
        1) {search} && {FIX};;
        2) true;;
        3) echo 'def test_mean(): pass' > tests/test_mean.py;;
    esac"""
    suite = repo.path.parent / "suite.toml"
    suite.write_text(suites.suite(agent, tasks=tasks(repo), runs=3))
    repo.write(suites.EDIT)
    result = suites.run(repo, "--suite", suite)
    assert suites.outcomes(result, "head") == ["passed", "failed", "failed"]


def test_review_keeps_the_suites_bytes_and_nothing_is_proposed_twice(repo, quick):
    fix = make_fix(repo)
    original = b'\xef\xbb\xbf# Ours.\r\nsetup = "true"  # cheap\r\nsmoke = "true"\r\n# The end'
    repo.write({"rerunner.toml": original})
    for _ in range(2):
        assert [each["commit"] for each in repo.rerunner("mine", "--json", env=quick).json["proposed"]] == [
            fix
        ]
    [task] = tasks(repo)
    assert "setup" not in task and "smoke" not in task
    assert "Added 1 task" in review(repo, "what?\ny\n").stdout
    written = (repo.path / "rerunner.toml").read_bytes()
    assert written.startswith(original) and written.count(b"\n") == written.count(b"\r\n")
    assert (tasks(repo, "rerunner.toml"), tasks(repo)) == ([task], [])
    assert "in the suite already" in reasons(repo.rerunner("mine", "--json"))[fix]


@pytest.mark.parametrize("existing", [None, "task = []\n"])
def test_review_accepts_declines_and_leaves_the_rest(repo, existing):
    fix = make_fix(repo)
    origin = {"check_files": ["tests"], "check_files_from": fix}
    proposals = suites.suite(tasks=[{"id": "a"}, {"id": "b", **origin}, {"id": "c"}, {"id": "d"}])
    repo.write({PROPOSED: proposals, "rerunner.toml": existing})
    assert review(repo, "y\r\nn\ns\n").returncode == 0
    assert [task["id"] for task in tasks(repo, "rerunner.toml")] == ["a"]
    assert [task["id"] for task in tasks(repo)] == ["c", "d"]
    assert "declined" in reasons(repo.rerunner("mine", "--json"))[fix]


def test_ctrl_c_keeps_what_was_found(repo, quick, tmp_path):
    fix = make_fix(repo)
    repo.commit({"requirements.txt": "slow\n"})
    merge(repo, 2, {"slow.py": "x = 1\n" * 200, "tests/test_slow.py": "def test_it(): pass\n"}, "Slow")
    waiting, scratch = tmp_path / "waiting", tmp_path / "scratch"
    scratch.mkdir()
    setup = f"if [ -f requirements.txt ]; then touch {waiting}; sleep 600; fi"
    env = clean_env(tmp_path, TMPDIR=str(scratch), **quick)
    with subprocess.Popen(
        command("mine", "--json", "--setup", setup), cwd=repo.path, env=env, stdout=subprocess.PIPE
    ) as process:
        suites.wait_until(lambda: waiting.exists() and (repo.path / PROPOSED).exists())
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert [each["commit"] for each in json.loads(out)["proposed"]] == [fix]
    assert [task["check_files_from"] for task in tasks(repo)] == [fix]
    assert not list(scratch.iterdir()) and not suites.alive(str(waiting))


@pytest.mark.parametrize("setup", ["echo no such package; exit 7", "sleep 600"])
def test_a_setup_that_fails_or_hangs(repo, setup):
    fix = make_fix(repo)
    result = repo.rerunner("mine", "--json", "--setup", setup, "--timeout", "1")
    assert reasons(result)[fix].startswith("the setup command failed")
    assert "Mend --setup" in result.err
    assert ("timed out" if "sleep" in setup else "no such package") in result.err
    assert repo.git("status", "--porcelain") == ""


def test_old_code_gets_no_key_and_a_smoke_that_it_fails_is_left_off_the_task(repo, quick):
    make_fix(repo)
    setup = 'test -z "$OPENAI_API_KEY$GH_TOKEN" && test "$DATABASE" = there'
    repo.write({"rerunner.toml": suites.toml({"setup": setup, "smoke": "test -f tests/test_mean.py"})})
    repo.rerunner("mine", env=quick | {"OPENAI_API_KEY": "k", "GH_TOKEN": "t", "DATABASE": "there"})
    assert [task["smoke"] for task in tasks(repo)] == ["true"]


def test_a_smoke_that_fails_today_too_is_told_and_not_hidden(repo, quick):
    make_fix(repo)
    repo.write({"rerunner.toml": suites.toml({"smoke": "echo no such module; exit 4"})})
    result = repo.rerunner("mine", env=quick)
    assert "`smoke` fails on today's files too" in result.out and "no such module" in result.out
    assert ["smoke" in task for task in tasks(repo)] == [False]


def test_a_smoke_may_need_a_file_that_is_not_committed_yet(repo, quick):
    make_fix(repo)
    repo.write({"rerunner.toml": suites.toml({"smoke": "sh smoke.sh"}), "smoke.sh": "true\n"})
    assert "today" not in repo.rerunner("mine", env=quick).out
    assert [task["smoke"] for task in tasks(repo)] == ["true"]


def add_feature(repo, name, more=None, path=None):
    """Lands a change whose test, under `greps`, passes once its source file says `done`."""
    path = path or f"src/{name}.py"
    files = {path: "done\n", f"tests/test_{name}.py": f"{path}\n", **(more or {})}
    return repo.commit(files, f"Add {name}")


@pytest.fixture
def greps(repo, quick):
    """Variables under which a test file holds the path of a file that must say `done`."""
    script = "for word; do case $word in tests/*) file=$word;; esac; done\n"
    script += "grep -qs done $(cat $file) && echo '1 passed in 0.01s'\n"
    (repo.path.parent / "bin/python3").write_text(f"#!/bin/sh\n{script}")
    return quick


def test_changes_that_touch_the_handbook_come_first_and_the_review_says_how(repo, greps):
    handbook = (
        "# Layout\nCode is in `src/`.\n# Errors\nRaise `AppError`.\n# Money\nNo floats in `src/pay.py`.\n"
    )
    rule = "---\npaths: ['src/db/**']\n---\n# Queries\nBind every parameter.\n"
    repo.commit({"CLAUDE.md": handbook, ".claude/rules/db.md": rule})
    scoped, by_path = add_feature(repo, "query", path="src/db/query.py"), add_feature(repo, "pay")
    by_name = add_feature(repo, "fail", {"src/errors.py": "raise AppError\n"})
    add_feature(repo, "plain")
    add_feature(repo, "tool", path="tool.py")
    first = repo.rerunner("mine", "--json", "--limit", "3", env=greps).json
    assert {each["commit"]: first["touches"][each["id"]] for each in first["proposed"]} == {
        scoped: [".claude/rules/db.md", "CLAUDE.md §Layout"],
        by_path: ["CLAUDE.md §Layout", "CLAUDE.md §Money"],
        by_name: ["CLAUDE.md §Layout", "CLAUDE.md §Errors"],
    }
    repo.rerunner("mine", env=greps)
    assert [task["id"].split("-")[1] for task in tasks(repo)[3:]] == ["plain", "tool"]
    shown = review(repo, "s\n" * 5).stderr
    assert re.search(rf"fails at {scoped[:7]} and passes at {by_path[:7]}, twice each. It took \d", shown)
    assert "db.md: it loads for src/db/query.py\n# | Bind every parameter." in shown
    assert "| No floats in `src/pay.py`." in shown and "Touches no section" in shown


def test_a_task_that_cannot_be_passed_from_its_prompt_is_rejected_before_any_setup(repo, tmp_path):
    repo.commit(START)
    code = "def add(a, b):\n    raise ValueError(f'cannot add {a} to a number of another kind')\n"
    test = "def test_it(error):\n    assert 'to a number of another kind' in error\n"
    commit = repo.commit({"calc.py": code, "tests/test_kind.py": test}, "Refuse mixed operands")
    result = repo.rerunner("mine", "--json", "--setup", f"touch {tmp_path}/set-up")
    assert "its prompt does not give" in reasons(result)[commit]
    assert not (tmp_path / "set-up").exists()


def test_one_setup_serves_every_change_with_the_same_dependencies(repo, greps, tmp_path):
    repo.commit({"requirements.txt": "a\n"})
    for name in "abc":
        add_feature(repo, name)
    repo.commit({"requirements.txt": "b\n"})
    add_feature(repo, "d")
    setup = f"cat requirements.txt >> {tmp_path}/setups"
    repo.rerunner("mine", "--setup", setup, "--jobs", "1", env=greps)
    assert [task["setup"] for task in tasks(repo)] == [setup] * 4
    assert (tmp_path / "setups").read_text().split() == ["b", "a"]


def test_a_build_is_never_shared_and_its_tasks_carry_a_warning(repo, greps):
    repo.commit({"src/old.py": "", ".gitignore": "dist/\n"})
    for name in "ab":
        add_feature(repo, name, {f"tests/test_{name}.py": f"dist/{name}.py\n"})
    result = repo.rerunner("mine", "--setup", "cp -r src dist", "--jobs", "1", env=greps)
    assert len(tasks(repo)) == result.err.count("Add the build or the install to `check`") == 2


def test_proofs_run_side_by_side(repo, greps, tmp_path):
    repo.commit({"src/old.py": ""})
    for name in "ab":
        add_feature(repo, name)
    meet = f"echo >> {tmp_path}/met; until [ $(wc -l < {tmp_path}/met) -ge 2 ]; do sleep 0.1; done"
    repo.rerunner("mine", "--setup", meet, "--timeout", "30", env=greps)
    assert len(tasks(repo)) == 2


def test_a_proof_that_found_its_port_taken_is_made_again(repo, greps, tmp_path):
    repo.commit({"src/a.py": "done\n"})
    commit = add_feature(repo, "a", {"src/b.py": "1\n"})
    runner = repo.path.parent / "bin/python3"
    busy = f"echo >> {tmp_path}/n; [ $(wc -l < {tmp_path}/n) -gt 2 ] || {{ echo EADDRINUSE; exit 1; }}\n"
    runner.write_text(runner.read_text().replace("for word", f"{busy}for word"))
    assert "passed before" in reasons(repo.rerunner("mine", "--json", env=greps))[commit]


@pytest.mark.parametrize(
    ("setup", "shares"),
    [
        ("pip install -e .", True),
        ("docker compose up -d db", True),
        ("npm ci; npm start &", True),
        ("python3 -m venv .venv && pip install -e .", False),
        ("npm ci 2>&1 && uv sync", False),
    ],
)
def test_setups_that_cannot_run_side_by_side(setup, shares):
    assert shares_the_machine(setup) == shares


def test_the_search_stops_when_no_test_ever_passes(repo, quick):
    repo.commit({"calc.py": ""})
    for number in range(11):
        repo.commit({"calc.py": f"{number}\n", "test_calc.py": f"{number}\n"})
    summary = repo.rerunner("mine", env=quick).out
    assert "10 tried" in summary and "no test passed here" in summary


def test_inline_tests_and_a_file_that_the_clone_lacks_have_their_reasons(repo):
    repo.commit({"src/lib.rs": ""})
    inline = repo.commit({"src/lib.rs": "#[test]\nfn a() {}\n"})
    unreadable = repo.commit({"big.bin": "gone"})
    blob = repo.git("rev-parse", "HEAD:big.bin")
    repo.commit({"big.bin": None})
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    why = reasons(repo.rerunner("mine", "--json"))
    assert "inside source files" in why[inline] and why[unreadable].startswith("git cannot read it")


def test_a_squashs_repeated_title_and_signature_stay_out_of_the_prompt(repo, quick):
    repo.commit(START)
    repo.commit(
        TRUE_FIX, "Add a mean (#1)\n\n* Add a mean\n\nOf none, 0.\n\n\U0001f916 Generated with a tool"
    )
    repo.rerunner("mine", env=quick)
    assert tasks(repo)[0]["prompt"].startswith(
        "Make this change to the code: Add a mean\n\nOf none, 0.\n\nUse"
    )


def test_plain_commits_without_tests(repo):
    repo.commit({"a.py": "1\n"})
    first, second = repo.commit({"a.py": "2\n"}), repo.commit({"a.py": "3\n"})
    result = repo.rerunner("mine", "--json")
    assert reasons(result) == dict.fromkeys([first, second], "it adds or changes no tests")
    assert "no new change has both code and tests" in result.err
    assert list(reasons(repo.rerunner("mine", "--json", "--since", first))) == [second]
    assert not reasons(repo.rerunner("mine", "--json", "--since", "2090-01-01"))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--since", "lately"], "neither a commit nor a date"),
        (["--out", "rerunner.toml"], "proposals never go there"),
        (["--out", "calc.py"], "calc.py:1: not valid TOML"),
        (["--review"], "Run `rerunner mine` first"),
    ],
)
def test_bad_input(repo, args, message):
    make_fix(repo)
    result = repo.rerunner("mine", *args)
    assert result.code == 2 and message in result.err
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("handbook", ["See @calc.py\n", f"Like this: `{SOLUTION}`\n"])
def test_a_solution_that_the_context_would_bring_along(repo, handbook):
    fix = make_fix(repo)
    repo.write({"CLAUDE.md": handbook})
    assert "would leak the solution" in reasons(repo.rerunner("mine", "--json"))[fix]


@pytest.mark.parametrize(
    ("variables", "project", "pull", "field_name", "header"),
    [
        (("GITHUB_API_URL", "GITHUB_TOKEN"), "/repos/acme/calc", "pulls", "body", "Authorization"),
        (
            ("CI_API_V4_URL", "GITLAB_TOKEN"),
            "/projects/acme%2Fcalc",
            "merge_requests",
            "description",
            "PRIVATE-TOKEN",
        ),
    ],
)
def test_the_forge_tells_the_story(repo, quick, variables, project, pull, field_name, header):
    make_fix(repo)
    repo.git("remote", "add", "origin", "git@localhost:acme/calc.git")
    pages = {
        f"{project}/{pull}/1": {
            "title": "Averages",
            field_name: "Fixes #9. We use `sum(values) / len(values)`.",
        },
        f"{project}/issues/9": {"title": "Reports lack a mean", field_name: None},
    }
    with Pages(pages=pages) as forge:
        repo.rerunner("mine", env=quick | dict(zip(variables, (forge.url, forge.token), strict=True)))
    prompt = tasks(repo)[0]["prompt"]
    assert "Averages" in prompt and "Reports lack a mean" in prompt and "sum(" not in prompt
    assert [forge.token in request.headers[header] for request in forge.requests] == [True, True]


@pytest.mark.heavy
def test_claude_writes_the_prompt_and_sees_neither_solution_nor_secret(repo, quick):
    key, committed = anthropic_key(), anthropic_key(2)
    make_fix(repo)
    test = TRUE_FIX["tests/test_mean.py"] + f"KEY = {committed!r}\n"
    repo.write({"tests/test_mean.py": test})
    repo.git("commit", "-qa", "--amend", "--no-edit")
    with Provider(key) as provider, Pages() as forge:
        env = {"ANTHROPIC_API_KEY": key, "ANTHROPIC_BASE_URL": provider.url, "GITHUB_API_URL": forge.url}
        repo.rerunner("mine", env=quick | env | {"GITHUB_REPOSITORY": "acme/calc"})
    assert tasks(repo)[0]["prompt"] == "done\n\nUse these names:\n- `mean` in `calc.py`"
    [sent] = [json.dumps(request.body) for request in provider.requests]
    assert "calc.mean([])" in sent and "sum(" not in sent and committed not in sent
    assert forge.requests == []


def test_a_key_that_was_set_for_another_agent_writes_no_prompt(repo, quick):
    make_fix(repo)
    with Provider("agent-key") as provider:
        repo.rerunner("mine", env=quick | {"OPENAI_API_KEY": "agent-key", "OPENAI_BASE_URL": provider.url})
    assert tasks(repo) and provider.requests == []


@pytest.mark.heavy
def test_without_answers_from_claude_or_the_forge_git_tells_the_story(repo, quick):
    make_fix(repo)
    with Provider("another key") as provider, Pages() as forge:
        env = {"ANTHROPIC_API_KEY": "refused-key", "ANTHROPIC_BASE_URL": provider.url}
        env |= {"GITHUB_API_URL": forge.url, "GITHUB_TOKEN": forge.token, "GITHUB_REPOSITORY": "acme/calc"}
        result = repo.rerunner("mine", env=quick | env)
    assert "Add a mean that copes with no values" in tasks(repo)[0]["prompt"]
    assert "The model wrote no prompt" in result.err and "404" in result.err
    assert "refused-key" not in result.err
