import json
from base64 import urlsafe_b64encode

from tests.support.in_process import rerunner_in
from tests.support.keys import anthropic_key, noise, private_key


def test_keys_block_and_appear_in_no_output(repo):
    added, removed, in_settings = (anthropic_key(seed) for seed in (1, 2, 3))
    server = {"type": "http", "url": "https://docs.invalid", "headers": {"Authorization": "Basic opensesame"}}
    repo.pull_request(
        {"CLAUDE.md": f"@docs/a.md\n{removed}\n", "docs/a.md": "One\n"},
        {
            "CLAUDE.md": f"@docs/a.md\nAPI_KEY={noise(32, seed=4)}\n",
            "docs/a.md": f"One\nThe key is {added}\n{private_key()}",
            ".claude/settings.json": json.dumps({"env": {"CLAUDE": in_settings, "DB_PASSWORD": "hunter2"}}),
            ".mcp.json": json.dumps({"mcpServers": {"docs": server}}),
        },
    )
    result = rerunner_in(repo, "check", "--json")
    found = [f for f in result.json["findings"] if f["check"] == "likely-secret"]
    assert [(f["path"], f["line"], f["blocking"]) for f in found] == [
        (".claude/settings.json", 1, True),
        ("docs/a.md", 2, True),
        ("docs/a.md", 4, True),
        ("CLAUDE.md", 2, False),
    ]
    assert (found[1]["excerpt"], found[1]["column"]) == ("The key is [masked]", 12)
    shown = result.out + rerunner_in(repo, "check").out + rerunner_in(repo, "context").out
    secrets = [added, removed, in_settings, noise(32, seed=4), *private_key().splitlines()[1:-1]]
    assert not [secret for secret in (*secrets, "hunter2", "opensesame") if secret[-12:] in shown]


def test_a_replaced_key_is_new_and_a_moved_one_is_not(repo):
    one, two, three = (anthropic_key(seed) for seed in (1, 2, 3))
    repo.pull_request({"AGENTS.md": f"{one}\n{two}\n"}, {"AGENTS.md": f"{three}\n\nUse {one}\n"})
    findings = rerunner_in(repo, "check", "--json").json["findings"]
    assert [(f["line"], f["new"], f["blocking"]) for f in findings] == [(1, True, True), (3, False, False)]


def web_token(**claims):
    parts = (json.dumps(part, separators=(",", ":")).encode() for part in ({"alg": "HS256"}, claims))
    return ".".join([*(urlsafe_b64encode(part).decode().rstrip("=") for part in parts), noise(43)])


def test_samples_cut_keys_and_public_keys_are_no_secrets(repo):
    google, github = "AIza" + noise(35), "ghp_" + noise(36)
    counting = "".join(f"{letter}{place % 10}" for place, letter in enumerate("hijklmnopqrstuvwxy"))
    lines = {
        f"ghp_{counting}": None,
        f"ghp_{counting[::-1]}": None,
        f"ghp_{noise(12) * 3}": None,
        f"{anthropic_key()[:70]}...": None,
        f'"token": "{noise(24)}…"': None,
        f"Bearer {web_token(sub='7')[:36]}***": None,
        f"api_key: phc_{noise(43)}": None,
        f"STRIPE_API_KEY=pk_live_{noise(30)}": None,
        f"NEXT_PUBLIC_MAP_TOKEN={noise(30)}": None,
        f"apikey: {web_token(role='anon', iss='supabase')}": None,
        f'{{apiKey: "{google}", authDomain: "shop.invalid"}}': None,
        f"apikey: {web_token(role='service_role', iss='supabase')}": False,
        f"A made-up one: {github}": False,
        f"NEXT_PUBLIC_TOKEN={github}": True,
        f"Log in with {github}...": True,
        f"For example, GEMINI_API_KEY={google}": True,
        f"curl https://fake.invalid -u {github}": True,
    }
    repo.pull_request({"README.md": "A\n"}, {"AGENTS.md": "\n".join(lines)})
    found = {f["line"]: f["blocking"] for f in rerunner_in(repo, "check", "--json").json["findings"]}
    assert {line: found.get(number) for number, line in enumerate(lines, 1)} == lines
