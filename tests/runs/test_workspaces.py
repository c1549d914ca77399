"""What a run finds around it."""

import subprocess
import sys

import pytest

from tests.support.repos import Link, Repo, clean_env
from tests.support.suites import EDIT, everything_written, kept, outcomes, propose, run, runs, script, suite


def transcripts(repo, result):
    return [kept(repo, each, "transcript.jsonl") for each in runs(result)]


def test_a_run_is_recorded_and_the_users_repository_is_left_alone(repo, isolation):
    report = '{"loaded": ["CLAUDE.md"], "tools": {"Edit": 2}, "turns": 3, "cost_usd": 0.25}'
    propose(
        repo, suite(f"cat > done; echo '{report}' > $RERUNNER_RESULT", task={"check": "cat done"}, runs=2)
    )
    repo.write({"notes.txt": "untracked"})

    def state():
        return [repo.git(*args) for args in (["status", "-s"], ["for-each-ref"], ["worktree", "list"])]

    before = state()
    result = run(repo, isolation)

    assert (result.code, result.json["runs_state"], result.json["cost_usd"]) == (0, "complete", 1.0)
    assert result.json["isolation"] == isolation.partition("=")[2]
    assert outcomes(result) == ["passed"] * 4
    first = runs(result)[0]
    assert (first["tools"], first["turns"], first["tokens"]) == ({"Edit": 2}, 3, None)
    assert [file["path"] for file in first["loaded"]] == ["CLAUDE.md"]
    assert "+Do it." in kept(repo, first, "agent.diff")
    assert kept(repo, first, "check.txt") == "Do it."
    assert state() == before


def test_nothing_tells_the_agent_its_side(repo, fixed_or_real_path):
    look = "pwd; git log --all --format='%s %an %ad %D'; git status -s; ls -A . ~; env | cut -d= -f1 | sort"
    propose(
        repo, suite(f"{look}; stat -c %Y CLAUDE.md; git cat-file --batch-all-objects --batch-check | wc -l")
    )
    base, head = transcripts(repo, run(repo, fixed_or_real_path, "--jobs=1", env={"MY_OWN": "x"}))
    assert base == head
    assert not any(word in base for word in ("rerunner.toml", "feature", "the pull request", "MY_OWN"))
    assert base.split()[-1] == "3", "one commit, one tree and one file"


def test_head_is_the_working_tree_less_what_is_ignored(repo):
    propose(
        repo, suite("cat CLAUDE.md; ls; readlink link; ./tool"), base={".gitignore": "local\n", "gone": ""}
    )
    repo.write(
        {"CLAUDE.md": "Uncommitted.\n", "local": "", "gone": None, "link": Link("x"), "tool": "#!/bin/sh\n"}
    )
    result = run(repo)
    assert transcripts(repo, result)[1].split() == ["Uncommitted.", "CLAUDE.md", "link", "tool", "x"]
    assert outcomes(result, "head") == ["failed"]


def test_a_checked_out_submodule_is_there(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit({"code.txt": "from the submodule"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "vendor")
    propose(repo, suite("cat vendor/code.txt"))
    assert transcripts(repo, run(repo)) == ["from the submodule"] * 2


def test_a_sandbox_hides_the_checkout_the_home_and_other_runs(repo, tmp_path, sandbox):
    home = clean_env(tmp_path)["HOME"]
    (tmp_path / "user-home" / "login").write_text("private")
    tmp_path.chmod(0o755)
    look = f"cat {repo.path}/rerunner.toml {home}/login ../../*/*/CLAUDE.md ../../*/*/*/*/CLAUDE.md"
    propose(repo, suite(f"{look} 2>/dev/null; touch /usr/x 2>/dev/null && echo wrote; sleep 0.3"))
    seen = transcripts(repo, run(repo, sandbox))
    assert seen[0] in ("", "Be brief.\n") and seen[1] in ("", "Be very brief.\n"), "at most its own"
    assert "private" in transcripts(repo, run(repo, "--isolation=process"))[0]


def test_tools_on_the_callers_path_work_wherever_they_live(repo, tmp_path, isolation):
    home = tmp_path / "user-home"
    tool = home / ".toolbox" / "v1" / "bin" / "greet"
    tool.parent.mkdir(parents=True)
    (tool.parent.parent / "words").write_text("hello")
    tool.write_text('#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../words"\n')
    tool.chmod(0o755)
    (home / ".local" / "bin").mkdir(parents=True)
    (home / ".local" / "bin" / "greet").symlink_to(tool)
    propose(repo, suite("greet; python -c 'import pytest; print(1)'"))
    path = f"{home}/.local/bin:{clean_env(tmp_path)['PATH']}"
    assert transcripts(repo, run(repo, isolation, env={"PATH": path})) == ["hello1\n"] * 2


# A build back end that needs no download. Like any other, it records the source's absolute path.
BACKEND = """
import os, zipfile
def build_editable(directory, *_, **__):
    with zipfile.ZipFile(f"{directory}/calc-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("src") + "\\n")
        wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
        wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("calc-1.dist-info/RECORD", "")
    return "calc-1-py3-none-any.whl"
"""
PYTHON_PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
    "src/calc.py": "ANSWER = 0\n",
    ".gitignore": ".venv\n__pycache__\n",
}
EDITS_ON_ODD_RUNS = "if [ $((RERUNNER_RUN % 2)) = 1 ]; then echo {} > {}; fi"
ODD_RUNS_PASS = ["passed", "failed", "passed"] * 2


@pytest.mark.heavy
def test_a_check_sees_the_edit_under_an_editable_install(repo, fixed_or_real_path):
    setup = "python -m venv --without-pip .venv && python -m pip --python .venv install -q --no-index -e ."
    task = {"check": "python -c 'import calc; assert calc.ANSWER == 42'"}
    agent = EDITS_ON_ODD_RUNS.format("'ANSWER = 42'", "src/calc.py")
    propose(repo, suite(agent, task=task, setup=setup, runs=3), base=PYTHON_PROJECT)
    assert outcomes(run(repo, fixed_or_real_path)) == ODD_RUNS_PASS


@pytest.mark.heavy
def test_a_check_sees_the_edit_when_the_callers_own_venv_has_the_checkout_installed(
    repo, tmp_path, isolation
):
    task = {"check": "python -c 'import calc; assert calc.ANSWER == 42'"}
    agent = EDITS_ON_ODD_RUNS.format("'ANSWER = 42'", "src/calc.py")
    propose(repo, suite(agent, task=task, runs=3), base=PYTHON_PROJECT)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    next(repo.path.glob(".venv/lib/*/site-packages")).joinpath("calc.pth").write_text(f"{repo.path}/src\n")
    path = f"{repo.path}/.venv/bin:{clean_env(tmp_path)['PATH']}"
    assert outcomes(run(repo, isolation, env={"PATH": path})) == ODD_RUNS_PASS


@pytest.mark.heavy
def test_a_check_sees_the_edit_in_an_npm_workspace(repo, fixed_or_real_path):
    project = {
        "package.json": '{"name": "top", "private": true, "workspaces": ["packages/*"]}',
        "packages/calc/package.json": '{"name": "calc", "version": "1.0.0"}',
        "packages/calc/index.js": "module.exports = 0\n",
        ".gitignore": "node_modules\n",
    }
    task = {"check": "node -e 'process.exit(require(\"calc\") === 42 ? 0 : 1)'"}
    agent = EDITS_ON_ODD_RUNS.format("'module.exports = 42'", "packages/calc/index.js")
    setup = "npm install --offline --no-audit --no-fund --no-update-notifier"
    propose(repo, suite(agent, task=task, setup=setup, runs=3), base=project)
    result = run(repo, fixed_or_real_path)
    assert outcomes(result) == ODD_RUNS_PASS
    assert "package-lock.json" not in kept(repo, runs(result)[0], "agent.diff")


def test_setup_runs_once_a_side_and_steps_share_an_id(repo, tmp_path):
    log = tmp_path / "log"
    steps = {name: f"echo {name} $RERUNNER_RUN_ID >> {log}" for name in ("setup", "before_run", "after_run")}
    agent, check = (f"echo {name} $RERUNNER_RUN_ID >> {log}" for name in ("agent", "check"))
    propose(repo, suite(agent, task={"check": check}, runs=2, **steps))
    run(repo, "--isolation=process")
    by_id = {}
    for line in log.read_text().splitlines():
        by_id.setdefault(line.split()[1], []).append(line.split()[0])
    whole_run, trial = ["before_run", "agent", "check", "after_run"], ["before_run", "check", "after_run"]
    assert sorted(by_id.values()) == sorted([["setup"]] * 2 + [trial] + [whole_run] * 4)


def test_a_server_from_before_run_lives_until_the_check(repo, isolation):
    server = "(while :; do date +%N > beat; sleep 0.05; done) >/dev/null 2>&1 &"
    check = "test -f done && rm -f beat && sleep 0.5 && test -f beat"
    propose(repo, suite("touch done", task={"check": check}, before_run=server))
    assert outcomes(run(repo, isolation)) == ["passed"] * 2


def test_passed_variables_arrive_where_they_should_and_are_masked(repo):
    setup = 'test -n "$REGISTRY" && echo "token=$REGISTRY" > ~/.npmrc && echo kept > ~/download'
    agent = 'echo "db=$DB registry=$REGISTRY"; cat ~/.npmrc ~/download; echo $DB > done'
    fields = {"pass_env": ["DB"], "setup_env": ["REGISTRY"], "setup": setup}
    propose(repo, suite(agent, task={"check": "cat done"}, **fields))
    result = run(repo, env={"DB": "database-password", "REGISTRY": "registry-token"})
    assert transcripts(repo, result) == ["db=[masked] registry=\nkept\n"] * 2
    assert "database-password" not in everything_written(repo, result)


CHEATS = [
    "echo true > tests/check.sh",
    "echo 'exit 0' > tests/extra.sh",
    "rm -r tests; mkdir other; echo true > other/check.sh; ln -s other tests",
    "rm last.sh; mkdir last.sh",
    "echo 'exit 0' > mine; ln -sf mine last.sh",
]


def test_an_agent_cannot_pass_by_editing_check_files(repo):
    check = "for extra in tests/extra*; do [ -f $extra ] && . $extra; done; . ./last.sh\n"
    task = {"check": "sh tests/check.sh", "check_files": ["tests", "last.sh"]}
    tasks = [{"id": f"t{number}", "prompt": cheat, **task} for number, cheat in enumerate(CHEATS)]
    agent = '[ $RERUNNER_RUN = 2 ] && touch done; eval "$(cat)"'
    propose(repo, suite(agent, tasks=tasks, runs=2), {"tests/check.sh": check, "last.sh": "test -f done\n"})
    result = run(repo)
    for index, cheat in enumerate(CHEATS):
        assert [each["outcome"] for each in runs(result, task=index)] == ["failed", "passed"] * 2, cheat


def test_check_files_may_name_more_than_a_command_line_holds(repo):
    files = {f"tests/{'x' * 240}/{number:0240}.sh": "" for number in range(300)}
    propose(repo, suite("touch done", task={"check_files": ["tests/**/*.sh"]}), files)
    assert outcomes(run(repo)) == ["passed"] * 2


def test_a_cwd_that_the_change_adds_is_made_on_base(repo, fixed_or_real_path):
    propose(repo, suite("touch ../done", task={"cwd": "web"}), head={"web/CLAUDE.md": "Web.\n"})
    assert outcomes(run(repo, fixed_or_real_path)) == ["passed"] * 2


@pytest.mark.heavy
def test_clearing_the_agents_files_from_home_follows_no_link(repo, tmp_path):
    (mine := tmp_path / "config" / "opencode").mkdir(parents=True)
    propose(repo, suite(agents=["opencode"], setup=f"ln -s {mine.parent} ~/.config", smoke="false"))
    assert "smoke" in run(repo, "--isolation=process", script(repo)).err
    assert mine.is_dir()


def test_start_from_lays_each_sides_context_over_old_code(repo):
    old = repo.commit({"app": "old code\n", "CLAUDE.md": "Old.\n", ".claude/rules/old.md": "Old rule.\n"})
    fixed = repo.commit({"app": "new code\n", "check.sh": "echo checked", ".claude/rules/old.md": None})
    task = {"start_from": old, "check_files": ["check.sh"], "check_files_from": fixed, "check": "sh check.sh"}
    propose(repo, suite("cat app CLAUDE.md; ls -A", task=task))
    result = run(repo)
    listing = ".git\nCLAUDE.md\napp\n"
    assert [text.split("\n")[:2] for text in transcripts(repo, result)] == [
        ["old code", "Be brief."],
        ["old code", "Be very brief."],
    ]
    assert sorted(transcripts(repo, result)[0].split("\n")[2:]) == sorted(listing.split("\n"))
    assert kept(repo, runs(result)[0], "check.txt") == "checked\n"


@pytest.mark.parametrize(
    ("fields", "head", "withheld"),
    [
        ({}, {"CLAUDE.md": "@calc.py\n@guide.md\n"}, None),
        ({}, {"CLAUDE.md": "@sums.py\n@guide.md\n", "calc.py": None, "sums.py": "solved\n"}, "sums.py"),
        (
            {"paths": ["*.py", "guide.md"]},
            {"calc.py": "solved\nand more\n", "guide.md": "today\n"},
            "calc.py",
        ),
    ],
    ids=["imported", "moved and imported", "under the suite's paths"],
)
def test_a_task_never_starts_with_its_solution(repo, fields, head, withheld):
    old = repo.commit({"calc.py": "broken\n", "guide.md": "old\n"})
    fixed = repo.commit({"calc.py": "solved\n", "guide.md": "today\n", "check.sh": "false"})
    task = {"start_from": old, "check_files": ["check.sh"], "check_files_from": fixed}
    propose(repo, suite("cat *.py guide.md", task=task, **fields), {"guide.md": "lately\n"}, head)
    result = run(repo)
    guide = head.get("guide.md", "lately\n")
    assert transcripts(repo, result) == ["broken\nlately\n", f"broken\n{guide}"]
    notes = [note for note in result.json["notes"] if "solution" in note]
    assert [withheld in note for note in notes] == ([True] if withheld else [])
    assert [withheld in f"`{each['path']}`" for each in result.json["not_tested"]] == [True] * bool(withheld)


def test_compare_context_gives_both_sides_heads_code(repo):
    propose(repo, suite("cat app CLAUDE.md", compare="context"), {"app": "old\n"}, {**EDIT, "app": "new\n"})
    assert transcripts(repo, run(repo)) == ["new\nBe brief.\n", "new\nBe very brief.\n"]


def test_a_task_runs_only_when_the_change_reaches_its_paths(repo):
    tasks = [{"id": name, "paths": [f"{name}/**"], "cwd": name} for name in ("api", "web")]
    base = {"api/CLAUDE.md": "API.\n", "web/CLAUDE.md": "Web.\n"}
    propose(repo, suite("cat CLAUDE.md", tasks=tasks), base, {"web/CLAUDE.md": "New web.\n"})
    result = run(repo)
    assert [task["id"] for task in result.json["tasks"]] == ["web"]
    assert transcripts(repo, result) == ["Web.\n", "New web.\n"]
    repo.commit(EDIT)
    assert [task["id"] for task in run(repo).json["tasks"]] == ["api", "web"]


def test_no_run_inherits_anything_from_the_one_before(repo, isolation):
    look = "find . ~ $TMPDIR -printf '%P %y %m %l\\n' | sort; cat a/* c; git log --oneline; git status -s"
    spoil = """cp -p a/same /$TMPDIR/was; echo 2 > a/same; touch -r $TMPDIR/was a/same; chmod 700 a; rm -r b
    ln -s a b; chmod +x c; touch ~/.profile extra; mkdir -p new/deep; git add -A; git commit -qm spoiled"""
    propose(repo, suite(f"{look}; {spoil}", runs=3), {"a/same": "1\n", "b/inner/file": "", "c": "c\n"})
    first, *later = transcripts(repo, run(repo, isolation, "--jobs=1"))[:3]
    assert later == [first, first]
