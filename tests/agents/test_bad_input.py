"""Input that could make a reader crash or crawl."""

import json
from pathlib import Path, PurePosixPath

import pytest

from rerunner.agents.interface import RunPaths
from rerunner.agents.output import AgentOutput, first_words
from tests.fuzz.targets import SETTINGS, TARGETS, WITH_FRONTMATTER

KEY = "made-up-" + "k" * 30


def bomb(shape):
    """YAML whose `*l40` is too large to walk."""
    levels = (shape([f"*l{n}"] * 9) for n in range(40))
    return "l0: &l0 x\n" + "".join(f"l{n}: &l{n} {level}\n" for n, level in enumerate(levels, 1))


LISTS = bomb(lambda aliases: f"[{', '.join(aliases)}]")
MAPS = bomb(lambda aliases: "{" + ", ".join(f"k{n}: {each}" for n, each in enumerate(aliases)) + "}")
FIELDS = ("name", "description", "paths", "globs", "tools", "permission", "model", "mode", "prompt")


@pytest.mark.parametrize("aliases", [LISTS, MAPS], ids=["lists", "maps"])
def test_an_alias_bomb_in_any_field_of_any_agent(aliases):
    header = aliases + "".join(f"{field}: *l40\n" for field in FIELDS)
    for index, (_, path) in enumerate(WITH_FRONTMATTER):
        assert path in TARGETS["frontmatter"].read(bytes([index]) + f"---\n{header}---\nBody\n".encode())


def test_a_permission_rule_of_a_million_underscores():
    settings = json.dumps({"permissions": {"allow": ["a" + "_" * 1_000_000 + "("]}})
    place = SETTINGS.index(("claude-code", ".claude/settings.json"))
    assert "is not a permission rule" in TARGETS["settings"].read(bytes([place]) + settings.encode())


def test_a_name_that_no_file_can_have_is_no_path():
    result = json.dumps({"loaded": ["a/" * 1_000_000, "\ud800.md", "a\0", "\udcff.md"]})
    report = json.loads(TARGETS["custom-stream"].read(f"{{}}\n{result}".encode()))
    assert report["tasks"][0]["runs"][0]["loaded"] == [{"path": "\udcff.md", "why": "reported"}]


def test_arguments_nested_as_deep_as_the_parser_takes():
    def shown(depth):
        arguments = '{"a":' * depth + "0" + "}" * depth
        stream = f'{{}}\n{{"type": "tool_use", "tool_name": "x", "parameters": {arguments}}}'
        return json.loads(TARGETS["gemini-stream"].read(stream.encode()))["tasks"][0]["runs"][0]["calls"]

    readings = [shown(depth) for depth in range(900, 1000)]
    assert readings[0][0]["name"] == "x"


def test_an_error_is_never_cut_inside_a_secret():
    for length in range(260, 310):
        said = f"{'a' * length} {KEY} {'b' * length}"
        last = AgentOutput(1, said, "", RunPaths(PurePosixPath("/run")), "", Path("/run")).exit_message()
        assert all(
            KEY in cut or ("made" not in cut and "kk" not in cut) for cut in (first_words(said, 300), last)
        )
