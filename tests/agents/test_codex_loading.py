"""The loader against what the real Codex was seen to send, and the checks in its terms."""

import pytest

from rerunner.agents.codex import loading
from rerunner.checks.pipeline import review_context
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from tests.agents.measured import cases, inside, lay_out

CONFIG = ".codex/config.toml"
HALF = "Store cents here.\n" * 1000


@cases("codex/*.json")
def test_agrees_with_the_real_agent(repo, case):
    seen = case["observed"]
    _, cwd = lay_out(repo, case)
    with Repository.open(repo.path) as repository:
        context = loading.load(repository.working_tree(), cwd, case["touch"])

    def offered(kind):
        return sorted(item.name for item in context.items if item.kind == kind and item.when != "never")

    assert list(context.loaded) == inside(seen["at_start"])
    assert [item.path for item in context.items if item.truncated] == seen["truncated"]
    assert offered("skill") == [name for name in seen["skills_listed"] if name != "above-repo"]
    # Only running it shows that a server's program is missing.
    assert [name for name in offered("mcp_server") if name != "gone"] == seen["mcp_servers"]
    assert any("does not start" in problem.message for problem in context.problems) == bool(seen["exit_code"])


def findings(repo, base, head, agents=("codex",)):
    repo.pull_request(base, head)
    with Repository.open(repo.path) as repository:
        review = review_context(find_sides(repository, "main", "feature"), None, agents)
    return [(f.check, f.path, f.line, f.new, f.blocking) for f in review.findings]


@pytest.mark.parametrize(
    ("agents", "config", "line", "blocks"),
    [
        (["codex"], None, 821, True),
        ([], None, 821, False),
        ([], "", 821, True),
        (["codex"], "project_doc_max_bytes = 36_000", 821, False),
        (["codex"], "project_doc_max_bytes = 35_999", 1000, True),
        (["codex"], "project_doc_max_bytes = 18_000", 1, True),
    ],
)
def test_a_chain_past_the_limit_is_one_finding_at_the_first_line_lost(repo, agents, config, line, blocks):
    found = findings(repo, {"AGENTS.md": HALF, CONFIG: config}, {"a/AGENTS.md": HALF}, agents)
    assert found == [("size-limit", "a/AGENTS.md", line, True, blocks)]


@pytest.mark.parametrize(
    ("head", "new"),
    [
        ({"AGENTS.md": HALF * 2}, {"AGENTS.md": True, "a/AGENTS.md": False}),
        ({"AGENTS.md": "Longer root\n" + HALF}, {"a/AGENTS.md": False}),
        ({"a/AGENTS.md": None, "c/AGENTS.md": HALF}, {"c/AGENTS.md": False}),
        ({"a/AGENTS.md": "Short\n", "b/AGENTS.md": "Other rules now.\n" * 1000}, {"b/AGENTS.md": True}),
    ],
    ids=["root is cut too", "root grows", "file moves", "another chain"],
)
def test_a_cut_is_old_if_its_file_already_lost_text(repo, head, new):
    found = findings(repo, {"AGENTS.md": "Root\n" + HALF, "a/AGENTS.md": HALF}, head)
    assert {path: is_new for _, path, _, is_new, _ in found} == new


def test_shortening_the_root_does_not_make_the_cuts_below_it_new(repo):
    base = {"AGENTS.md": HALF * 2, "a/AGENTS.md": HALF, "b/AGENTS.md": HALF}
    assert [found[3:] for found in findings(repo, base, {"AGENTS.md": HALF})] == [(False, False)] * 2


def test_dropping_a_raised_limit_blocks(repo):
    found = findings(repo, {"AGENTS.md": HALF * 2, CONFIG: "project_doc_max_bytes = 65536"}, {CONFIG: ""})
    assert found == [("size-limit", "AGENTS.md", 1821, True, True)]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("\nmodel = \n", [(2, True)]),
        ('model = "a"\nsandbox_mode = "open"\n', [(2, True)]),
        (
            '[mcp_servers.a]\ncommand = "a"\nargs = []\n[mcp_servers.b]\ncommand = "b"\nargs = "x"\n',
            [(6, True)],
        ),
        ("[mcp_servers.a]\nenabled = false\n", [(1, True)]),
        ('model_provider = "other"\n', [(1, False)]),
        ("\ufeffnot_known_yet = 2026-01-01\r\n", []),
    ],
)
def test_a_config_blocks_only_if_codex_would_not_start(repo, config, expected):
    found = findings(repo, {}, {CONFIG: config, "AGENTS.md": "Store cents.\n"})
    assert found == [("invalid-settings", CONFIG, line, True, blocks) for line, blocks in expected]


def test_deleting_the_system_prompt_blocks(repo):
    base = {CONFIG: 'model_instructions_file = "../prompt.md"\n', "prompt.md": "Be brief.\n"}
    assert [found[1:] for found in findings(repo, base, {"prompt.md": None})] == [(CONFIG, 1, True, True)]
