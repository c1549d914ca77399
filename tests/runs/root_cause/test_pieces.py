import json
from contextlib import ExitStack

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from rerunner import agents
from rerunner.agents.observation import LoadedFile
from rerunner.context.sections import SectionSplit
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from rerunner.runs import plan
from rerunner.runs.inputs import base_against_head
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.records import Run
from rerunner.runs.root_cause.pieces import ChangeSplit, why_unreached
from rerunner.runs.root_cause.settings import SettingsSplit
from rerunner.suite.read import suite_in
from tests.support import suites
from tests.support.repos import Link, Repo

SKILL = "---\ndescription: {}\n---\n{}\n"
texts = st.lists(
    st.sampled_from(["# A\n", "## B\r\n", "## B\n", "C\n---\n", "```\n", "one\n", "two", "\n", "\ufeff"]),
    max_size=8,
).map("".join)
configs = st.dictionaries(
    st.sampled_from(["model", "env"]),
    st.sampled_from(["opus", "haiku", {}, {"A": "1"}, {"A": "2", "B": "3"}]),
).map(json.dumps)
sides = st.fixed_dictionaries(
    {
        "CLAUDE.md": st.none() | texts | st.just(Link("AGENTS.md")),
        ".claude/settings.json": st.none() | configs | st.just("{"),
        **dict.fromkeys(
            ["AGENTS.md", ".claude/rules/a.md", ".claude/rules/b.md", ".claude/skills/s/SKILL.md", "app.py"],
            st.none() | texts,
        ),
    }
)


@pytest.fixture
def cut(tmp_path_factory):
    opened = ExitStack()

    def split(base, head):
        repo = Repo(tmp_path_factory.mktemp("split") / "repo")
        repo.pull_request({"rerunner.toml": suites.suite(), **base}, head)
        found = find_sides(opened.enter_context(Repository(repo.path)), "main", "HEAD")
        suite = suite_in(found.head.tree, "rerunner.toml")
        inputs = base_against_head(found, suite, ("claude-code",), (), found.changed)
        agent = ReadyAgent("claude-code", "claude-code", "claude", agents.runner("claude-code"))
        (comparison,) = plan.comparisons(inputs, [(suite.tasks[0], agent.name)], lambda *_: agent)
        return ChangeSplit(inputs, comparison), comparison, inputs

    with opened:
        yield split


@settings(max_examples=20)
@given(base=sides, head=sides)
def test_restoring_every_piece_gives_base_exactly(cut, base, head):
    split, comparison, _ = cut(base, head)
    arm = split.arm(split.pieces, "trial")
    assert (arm.snapshot.entries, arm.snapshot.contents) == (comparison.base.snapshot.entries, {})
    assert arm.model == comparison.base.model


@given(texts, texts)
def test_restoring_every_section_gives_the_words_of_base(base, head):
    sections = SectionSplit("CLAUDE.md", base.encode(), head.encode())
    assert "".join(sections.restore(sections.names).decode().split()) == "".join(
        base.removeprefix("\ufeff").split()
    )


def test_sections_are_restored_in_place_and_a_fence_holds_no_heading():
    base = b"# A\n```sh\n# no\nold\n```\n# Gone\nx\n# Same\ny\n"
    head = b"# A\r\n```sh\r\n# no\r\nnew\r\n```\r\n# Same\r\ny\r\n\r\nNew\r\n---\r\nz"
    sections = SectionSplit("F", base, head)
    assert list(sections.names.values()) == ["F §A", "F §New", "F §Gone"]
    assert sections.restore({"Gone"}) == head.replace(b"# Same", b"# Gone\r\nx\r\n# Same")
    assert sections.restore({"A"}) == head.replace(b"new", b"old")
    assert sections.restore({"New"}) == head.partition(b"New")[0]


def test_a_repeated_heading_goes_by_its_parent():
    base = b"# A\n## Use\n1\n# B\n## Use\n2\n"
    assert list(SectionSplit("F", base, base.replace(b"2", b"3")).names.values()) == ["F §B > Use"]


def test_one_key_of_a_toml_file_is_restored():
    base, head = (
        f'model = "{v}"\n[mcp_servers.docs]\ncommand = "{v}"\nargs = ["{v}"]\n'.encode() for v in "ab"
    )
    file = SettingsSplit("config.toml", base, head, {"docs"})
    assert list(file.names.values()) == ["setting model", "MCP server docs"]
    assert tomli.loads(file.restore({"model"}).decode()) == {**tomli.loads(head.decode()), "model": "a"}


@pytest.mark.parametrize(
    ("path", "write", "name"),
    [
        (".claude/settings.json", lambda model: json.dumps({"model": model}), "setting model"),
        ("rerunner.toml", lambda model: suites.suite(model=model), "the model pin"),
    ],
)
def test_a_pin_restores_the_model(cut, path, write, name):
    split, _, _ = cut({path: write("opus")}, {path: write("haiku"), "app.py": ""})
    models = {piece.name: split.arm([piece], "trial").model for piece in split.pieces}
    assert models == {name: "opus", "the code changes": "haiku"}


def test_a_skill_is_skipped_only_if_its_description_stands_and_loading_was_observed(cut):
    body, told = (f".claude/skills/{name}/SKILL.md" for name in ("body", "told"))
    base = dict.fromkeys((body, told), SKILL.format("Old.", "old"))
    split, _, inputs = cut(base, {body: SKILL.format("Old.", "new"), told: SKILL.format("New.", "old")})

    def skipped(loaded):
        runs = [Run("head", "failed", True, loaded=loaded)]
        return [piece.name for piece in split.pieces if why_unreached(inputs, piece, split.items, runs)]

    assert skipped(()) == ["skill body"]
    assert skipped(None) == skipped((LoadedFile(body, "use"),)) == []
