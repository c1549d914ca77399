"""Copies of a handbook that were identical on base."""

import pytest

from tests.support.repos import Link

TEXT = "# Handbook\n\nKeep changes small.\nMoney is kept in cents.\nMigrations run forward only.\n"
MORE = f"{TEXT}Never edit the ledger.\n"
PAIR = {"CLAUDE.md": TEXT, "AGENTS.md": TEXT}
SKILL = "---\nname: {}\ndescription: A skill.\n---\nWork.\n"
SKILLS = {f"{home}/skills/{n}/SKILL.md": SKILL.format(n) for home in (".claude", ".agents") for n in "ab"}


@pytest.mark.parametrize(
    ("base", "head", "named"),
    [
        (PAIR, {"CLAUDE.md": MORE}, ["`AGENTS.md`"]),
        (PAIR, {"CLAUDE.md": MORE, "AGENTS.md": f"{TEXT}Other.\n"}, ["`CLAUDE.md`"]),
        (PAIR | {"GEMINI.md": TEXT}, {"CLAUDE.md": MORE, "AGENTS.md": MORE}, ["`GEMINI.md`"]),
        ({"a/.claude/CLAUDE.md": TEXT, "a/AGENTS.md": TEXT}, {"a/AGENTS.md": MORE}, ["a/.claude/CLAUDE.md"]),
        (SKILLS, {path: f"{text}More.\n" for path, text in SKILLS.items() if "claude" in path}, ["1 more"]),
        (PAIR, {"CLAUDE.md": MORE, "AGENTS.md": MORE.replace("\n", "\r\n")}, []),
        (SKILLS, {path: f"{text}Run {path[:7]}/go.sh.\n" for path, text in SKILLS.items()}, []),
        (PAIR, {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": MORE}, []),
        (PAIR, {"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": MORE}, []),
        (PAIR, {"CLAUDE.md": None, "AGENTS.md": MORE}, []),
        ({"CLAUDE.md": TEXT, "AGENTS.md": "Other.\n"}, {"CLAUDE.md": MORE}, []),
        (
            PAIR | dict.fromkeys(("CLAUDE.md", "GEMINI.md"), "@AGENTS.md\n"),
            {"CLAUDE.md": "@AGENTS.md\nHi.\n"},
            [],
        ),
    ],
)
def test_drift_is_one_warning(repo, base, head, named):
    repo.pull_request(base, head)

    result = repo.rerunner("check", "--json")

    messages = [each["message"] for each in result.json["findings"] if each["check"] == "no-effect"]
    assert result.code == 0
    assert len(messages) == len(named)
    assert all(name in message for name, message in zip(named, messages, strict=True))
