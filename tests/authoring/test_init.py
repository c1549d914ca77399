import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rerunner.authoring.project import examine
from rerunner.authoring.starter import write_starter_files
from rerunner.repo.repository import Repository
from rerunner.suite.read import read_suite_file
from tests.support.repos import PROJECT, Link

WORKFLOW = ".github/workflows/rerunner.yml"
PACKAGE = {"package.json": '{"devDependencies": {"jest": "1"}, "scripts": {"test": "jest"}}'}
PYTEST = {"pytest.ini": "[pytest]\n", "tests/test_a.py": "def test_a():\n    assert 1\n"}
GO = {"go.mod": "module m\n\nrequire example.com/x v1.0.0\n", "a_test.go": "package m\n"}


def init(repo, files):
    repo.write(files)
    with Repository.open(repo.path) as repository:
        tree = repository.working_tree()
        project = examine(tree, None)
        return project, write_starter_files(tree, project)


def suite_of(repo):
    return read_suite_file(repo.path / "rerunner.toml", "rerunner.toml")


def test_an_empty_repository_gets_a_valid_suite_and_a_second_init_changes_nothing(repo):
    assert repo.rerunner("init", "--json").json["written"] == ["rerunner.toml", WORKFLOW]
    assert len(repo.rerunner("validate", "--json").json["tasks"]) == 5
    suite = suite_of(repo)
    assert suite.tasks[0].max_runs == 12
    assert suite.max_total_usd > 10 * suite.tasks[0].max_budget_usd
    again = repo.rerunner("init")
    assert again.code == 0 and "Left rerunner.toml" in again.out and "Wrote" not in again.out
    assert "Cost" not in again.out
    assert read_suite_file(repo.path / "rerunner.toml", "rerunner.toml") == suite


@pytest.mark.parametrize(
    ("files", "setup", "in_dockerfile"),
    [
        ({**PACKAGE, "package-lock.json": "{}"}, "npm ci", None),
        (PACKAGE, "npm install", None),
        ({**PACKAGE, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "corepack"),
        ({**PACKAGE, "yarn.lock": "#\n__metadata:\n"}, "yarn install --immutable", "corepack"),
        ({**PACKAGE, "bun.lock": ""}, "bun install --frozen-lockfile", "oven/bun"),
        ({"package.json": '{"scripts": {"test": "bun test"}}'}, None, "oven/bun"),
        ({"package.json": "\ufeff{}\r\n", "package-lock.json": "{}"}, None, None),
        ({**PYTEST, "uv.lock": ""}, "uv sync --frozen", "/opt/uv"),
        ({**PYTEST, "poetry.lock": ""}, "poetry install", "/opt/poetry"),
        ({**PYTEST, "requirements-dev.txt": "six\n"}, "pip install -r requirements-dev.txt", None),
        ({"pyproject.toml": "[project.optional-dependencies]\ntest = []"}, '-e ".[test]"', None),
        ({**PYTEST, "requirements.txt": "# none\n", "pyproject.toml": "[project]"}, None, "python3-pytest"),
        (GO, "go mod download", "golang"),
        ({"Cargo.toml": "[package]", "Cargo.lock": 'source = "x"'}, "cargo fetch --locked", "rustup"),
    ],
)
def test_the_set_up_and_the_toolchain_follow_the_lock_files(repo, files, setup, in_dockerfile):
    init(repo, files)
    written = suite_of(repo).tasks[0].setup
    assert setup in written if setup else written is None
    dockerfile = repo.path / ".github/rerunner.Dockerfile"
    assert in_dockerfile in dockerfile.read_text() if in_dockerfile else not dockerfile.exists()
    assert ("image:" in (repo.path / WORKFLOW).read_text()) == bool(in_dockerfile)


@pytest.mark.parametrize(
    ("files", "smoke", "check"),
    [
        (
            {**PACKAGE, "pnpm-lock.yaml": ""},
            'PATH="$PWD/node_modules/.bin:$PATH" jest --version',
            "pnpm test",
        ),
        (
            {"package.json": '{"scripts": {"test": "turbo test"}}', "a/a.test.ts": ""},
            "node --version",
            "npm test",
        ),
        (
            {**GO, "b_test.go": "", "test_a.py": "", "web/a.test.ts": ""},
            "go list -deps -test ./... > /dev/null",
            "go test ./...",
        ),
        ({"test_a.py": ""}, "python3 -m pytest --version", "python3 -m pytest -q"),
        ({"package.json": '{"scripts": {"test": "pnpm -r exec vitest"}}'}, "node --version", "npm test"),
        ({"Cargo.toml": "[package]"}, "cargo tree --depth 0", "cargo test"),
        ({f"sub/{name}": text for name, text in GO.items()}, None, "make test"),
    ],
)
def test_smoke_runs_no_test_and_works_from_the_root(repo, files, smoke, check):
    project, _ = init(repo, files)
    assert suite_of(repo).tasks[0].smoke == smoke
    assert project.example_check.startswith(check)


UV_WORKSPACE = """[project]
[tool.uv.workspace]
[dependency-groups]
dev = ["ruff"]
qa = ["pytest-cov"]
"""
POETRY_APP = """[tool.poetry]
name = "my-app"
[tool.poetry.group.test]
optional = true
dependencies.pytest = "*"
"""
VENV, PIP = "python3 -m venv .venv", ".venv/bin/pip install"


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"uv.lock": "", "pyproject.toml": UV_WORKSPACE}, ["uv sync --frozen --all-packages --group=qa"]),
        ({"pyproject.toml": "[project]\n[tool.uv]\npackage = false"}, ["uv sync", "uv pip install pytest"]),
        ({"pyproject.toml": POETRY_APP}, [VENV, "poetry install --no-interaction --with=test --no-root"]),
        (
            {"pyproject.toml": POETRY_APP, "src/my_app/__init__.py": ""},
            [VENV, "poetry install --no-interaction --with=test"],
        ),
        (
            {"pyproject.toml": "[dependency-groups]\ntest = ['six']\ndocs = ['sphinx']"},
            [VENV, f'{PIP} "pip>=25.1"', f"{PIP} --group=test", f"{PIP} pytest"],
        ),
        (
            {"setup.py": "setup(extras_require={'docs': [], 'tests': ['six']})"},
            [VENV, f'{PIP} -e ".[tests]"', f"{PIP} pytest"],
        ),
        ({"pyproject.toml": "[project]\ndynamic = ['dependencies']"}, [VENV, f"{PIP} -e .", f"{PIP} pytest"]),
        (
            {"package.json": '{"packageManager": "pnpm@10.0.0", "workspaces": ["a"]}', "yarn.lock": ""},
            ["pnpm install"],
        ),
        ({**PACKAGE, ".yarnrc.yml": ""}, ["yarn install"]),
    ],
)
def test_the_set_up_installs_what_the_tests_need(repo, files, commands):
    project, _ = init(repo, {**PYTEST, **files})
    assert project.setup_commands == commands


def test_pytests_smoke_loads_one_file_and_outlives_it(repo):
    broken = "import absent\ndef test_b(): pass\n"
    small = "tests/test_it's.py"
    init(repo, {small: "def test_a(): 1 / 0\n", "tests/test_b.py": broken, "tests/deep/test_c.py": broken})
    smoke = suite_of(repo).tasks[0].smoke

    def passes():
        env = {"PATH": str(Path(sys.executable).parent)}
        return subprocess.run(smoke, shell=True, cwd=repo.path, env=env, capture_output=True).returncode == 0

    assert passes()
    repo.write({small: broken})
    assert not passes()
    (repo.path / small).unlink()
    assert passes()


def test_each_agent_is_pinned_to_its_own_setting_or_else_its_default(repo):
    own = {".claude/settings.json": '{"model": "claude-haiku-4-5"}', "GEMINI.md": "", "opencode.json": "{}"}
    _, done = init(repo, own)
    assert suite_of(repo).model == {
        "claude-code": "claude-haiku-4-5",
        "gemini": "gemini-2.5-pro",
        "opencode": "anthropic/claude-sonnet-4-6",
    }
    assert "claude-haiku-4-5" in done.cost.priced_as


def test_mining_is_not_advised_where_every_test_is_inside_a_source_file(repo):
    _, done = init(repo, {"Cargo.toml": "[package]", "src/lib.rs": "#[test]\nfn a() {}\n"})
    assert not any("rerunner mine" in step for step in done.next_steps)


@pytest.mark.parametrize(
    ("names", "running"),
    [
        (["AGENTS.md"], ("claude-code",)),
        (["AGENTS.md", "CLAUDE.md", ".cursorrules", "tests/data/GEMINI.md"], ("claude-code",)),
        (["AGENTS.md", ".codex/config.toml"], ("codex",)),
        (["CLAUDE.md", "GEMINI.md"], ("claude-code", "gemini")),
        (["AGENTS.md", ".github/copilot-instructions.md"], ("copilot",)),
        ([".github/instructions/api.instructions.md"], ("copilot",)),
        (["CLAUDE.md", ".claude/rules/api.md", ".github/workflows/ci.yml"], ("claude-code",)),
    ],
)
def test_only_an_agent_with_files_of_its_own_is_paid_for(repo, names, running):
    init(repo, dict.fromkeys(names, ""))
    assert suite_of(repo).running(()) == running


def test_the_workflow_asks_for_the_key_of_the_pinned_models_provider(repo):
    project, _ = init(repo, {"opencode.json": '{"model": "openai/gpt-5.5"}'})
    step = yaml.safe_load((repo.path / WORKFLOW).read_text())["jobs"]["review"]["steps"][-1]
    assert project.keys == list(step["env"]) == ["OPENAI_API_KEY"]
    assert "anthropic-api-key" not in step["with"]


@pytest.mark.heavy
def test_the_workflow_has_each_key_and_passes_the_linters(repo):
    init(repo, {**GO, "CLAUDE.md": "", "GEMINI.md": "", ".codex/config.toml": ""})
    step = yaml.safe_load((repo.path / WORKFLOW).read_text())["jobs"]["review"]["steps"][-1]
    assert set(step["with"]) == {"anthropic-api-key", "image", "drafts", "pr", "sha"}
    assert set(step["with"]) < set(yaml.safe_load((PROJECT / "action.yml").read_text())["inputs"])
    assert step["env"] == {key: f"${{{{ secrets.{key} }}}}" for key in ("OPENAI_API_KEY", "GEMINI_API_KEY")}
    tools = Path(sys.executable).parent
    lint(repo, PROJECT / ".tools/forge/bin/actionlint", WORKFLOW)
    lint(repo, tools / "zizmor", "--offline", "--config", PROJECT / ".github/zizmor.yml", WORKFLOW)
    lint(repo, tools / "check-jsonschema", "--builtin-schema=vendor.github-workflows", WORKFLOW)
    schema = PROJECT / "docs/schemas/suite.schema.json"
    lint(repo, tools / "check-jsonschema", "--schemafile", schema, "rerunner.toml")


def test_a_gitlab_remote_gets_the_template_with_drafts_checked_only(repo):
    repo.git("remote", "add", "origin", "git@gitlab.example.invalid:github/mirror.git")
    _, done = init(repo, {".github/workflows/old.yml": ""})
    assert done.written == ("rerunner.toml", "ci/rerunner.yml", ".gitlab-ci.yml")
    jobs = yaml.safe_load((repo.path / "ci/rerunner.yml").read_text())
    assert jobs[".rerunner"]["variables"]["RERUNNER_DRAFTS"] == "checks"
    checker = Path(sys.executable).parent / "check-jsonschema"
    lint(repo, checker, "--builtin-schema=vendor.gitlab-ci", *done.written[1:])


def test_an_existing_pipeline_is_left_and_the_include_is_asked_for(repo):
    _, done = init(repo, {".gitlab-ci.yml": "stages: [test]\n"})
    assert done.left == (".gitlab-ci.yml",)
    assert any("- local: ci/rerunner.yml" in step for step in done.next_steps)


def test_a_workflow_under_another_name_is_not_doubled(repo):
    _, done = init(repo, {".github/workflows/agents.yml": "- uses: rerunner/action@v1\n"})
    assert done.written == ("rerunner.toml",)


@pytest.mark.parametrize(
    ("files", "message"),
    [({".github": Link("..")}, "out of the repository"), ({"package.json": "{"}, "package.json cannot be")],
)
def test_bad_input_is_refused_before_anything_is_written(repo, files, message):
    repo.write(files)
    result = repo.rerunner("init")
    assert result.code == 2 and message in result.err
    assert not (repo.path / "rerunner.toml").exists()


def lint(repo, *command):
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
