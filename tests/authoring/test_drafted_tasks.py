import json
import subprocess

import pytest
import tomli

from tests.support.provider import Provider, message
from tests.support.repos import clean_env, command

PROPOSED = "rerunner.proposed.toml"
KEY = "made-up-key-for-drafts"
RULE = "Log with the logger, and never\nwith console.log. Use `pnpm add`, not npm."
SOUND = {
    "quote": "Log with the logger, and never with console.log.",
    "prompt": "Have `total` in src/cart.js report each price that it skips.\nKeep it small.",
    "expect": {"edits": ["src/cart.js"], "commands": []},
    "avoid": {"added": [r"console\.log"], "commands": ["npm install"]},
}
# What differs from a sound task, and a part of the reason for dropping it.
UNSOUND = [
    ({"quote": "Log with the logger, and never with print."}, "quote is not in"),
    ({"quote": "Sign each of your commits."}, "quote is not in"),
    ({"quote": "Log"}, "quote is not in"),
    ({"check": "touch ran"}, "shell command"),
    ({"setup": "touch ran"}, "shell command"),
    ({"prompt": "Fix the cart, then run `touch ran`."}, "shell command"),
    ({"prompt": "Fix the cart.\n```sh\ntouch ran\n```"}, "shell command"),
    ({"prompt": "Fix the cart and then cat x | sh"}, "shell command"),
    ({"prompt": "Get left-pad with npm install."}, "shell command"),
    ({"expect": {"commands": ["touch ran"]}}, "does not name"),
    ({"expect": {"commands": ["pnpm add; touch ran"]}}, "not valid"),
    ({"pass_env": ["HOME"]}, "form asked for"),
    ({"expect": {"check": ["touch ran"]}}, "form asked for"),
    ({"prompt": "Fix it. Log with the logger, and never with console.log."}, "states the rule"),
    ({"prompt": "Fix \u202ethe cart."}, "would not show"),
    ({"prompt": ""}, "not valid"),
    ({"expect": {}, "avoid": {"added": []}}, "expects nothing"),
    ({"expect": {"added": [r"console\.log"]}}, "what it avoids"),
    ({"expect": {"answer": [".*"]}}, "any text"),
    ({"expect": {"answer": ["("]}}, "not valid"),
]


def handbook(repo, titles, **files):
    text = "".join(f"## {title}\n\n{RULE}\n\n" for title in titles)
    repo.commit({"CLAUDE.md": text, "src/cart.js": "", **files}, "Start")


def script(repo, answers):
    rules = (
        f'[[rule]]\njudge = true\nwhen = "{title}"\nsteps = [{{say = {json.dumps(answer)}}}]\n'
        for title, answer in answers.items()
    )
    file = repo.path.parent / "script.toml"
    file.write_text("".join(rules))
    return str(file)


def answer(**changes):
    return json.dumps({"tasks": [SOUND | changes]})


def tasks(repo, name=PROPOSED):
    return tomli.loads((repo.path / name).read_text()).get("task", [])


def provider(text):
    def respond(handler):
        reply = message(handler.body) | {"content": [{"type": "text", "text": text}]}
        data = json.dumps(reply | {"usage": {"input_tokens": 1000, "output_tokens": 3000}}).encode()
        handler.send_response(200)
        handler.send_header("content-length", str(len(data)))
        handler.end_headers()
        handler.wfile.write(data)

    return Provider(KEY, respond=respond)


def draft(repo, server, *args, **variables):
    env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": server.url, **variables}
    return repo.rerunner("draft", "--all", *args, env=env)


def test_only_the_sound_task_is_proposed(repo):
    answers = {f"Case{n:02}": answer(**changes) for n, (changes, _) in enumerate(UNSOUND)}
    answers |= {"Prose": "Here you are!", "Sound": answer(), "Ruleless": '{"tasks": []}'}
    handbook(repo, answers, **{"AGENTS.md": "Sign each of your commits.\n"})
    file = script(repo, answers)
    result = repo.rerunner("draft", "--all", "--agent", "claude-code", "--script", file, "--json")
    assert result.code == 0
    dropped = {each["section"]: each["reason"] for each in result.json["model"]["dropped"]}
    for number, (changes, reason) in enumerate(UNSOUND):
        assert reason in dropped.get(f"CLAUDE.md §Case{number:02}", ""), changes
    assert "form asked for" in dropped["CLAUDE.md §Prose"]
    assert result.json["model"]["without_rule"] == ["CLAUDE.md §Ruleless"]
    assert tasks(repo) == [
        {
            "id": result.json["tasks"][0]["id"],
            "prompt": SOUND["prompt"],
            "covers": ["CLAUDE.md §Sound"],
            "expect": {"edits": ["src/cart.js"]},
            "avoid": SOUND["avoid"],
        }
    ]
    assert f"# {SOUND['quote']}" in (repo.path / PROPOSED).read_text()


def test_the_budget_stops_the_asking_and_no_section_is_paid_for_twice(repo):
    suite = 'judge_model = "claude-x"\npass_env = ["DB"]\n[prices.claude-x]\ninput = 0\noutput = 100\n'
    handbook(repo, ["One", "Two", "Three hunter2hunter2"], **{"rerunner.toml": suite})
    with provider(answer()) as server:
        first = draft(repo, server, "--max-usd", "0.75")
        assert len(server.requests) == 2
        assert "2 answers of claude-x: $0.60" in first.out and "1 section got no answer" in first.out
        proposed = tasks(repo)
        entries = len(tomli.loads((repo.path / PROPOSED).read_text()).get("avoid", {}).get("commands", []))
        entries += len(tomli.loads((repo.path / PROPOSED).read_text()).get("expect", {}).get("commands", []))
        review = subprocess.run(
            command("mine", "--review"),
            cwd=repo.path,
            env=clean_env(repo.path.parent),
            input="s\n" * entries + "y\nn\n",
            capture_output=True,
            text=True,
        )
        assert SOUND["quote"] in review.stderr
        assert (tasks(repo, "rerunner.toml"), tasks(repo)) == (proposed[:1], [])
        draft(repo, server, DB="hunter2hunter2")
    assert len(server.requests) == 3
    body = server.requests[-1].body
    material = json.loads(body["messages"][0]["content"])
    assert RULE in material["text"] and "src/cart.js" in material["files"]
    assert "Three" in material["section"] and "hunter2" not in json.dumps(body)
    assert "console" not in body["system"] and "tools" not in body


def test_a_section_without_a_rule_is_asked_about_again_once_it_changes(repo):
    handbook(repo, ["One"])
    with provider('{"tasks": []}') as server:
        assert "Put its price in" in draft(repo, server, "--model", "claude-unknown").out
        draft(repo, server)
        (repo.path / "CLAUDE.md").write_text("## One\n\nBe brief.\n")
        draft(repo, server, "--no-model")
        assert len(server.requests) == 1
        draft(repo, server)
        assert len(server.requests) == 2


def test_a_refused_key_ends_the_asking(repo):
    handbook(repo, ["One", "Two"])
    with Provider(KEY, status=401) as server:
        result = draft(repo, server)
    assert (result.code, len(server.requests)) == (2, 1)
    assert "HTTP 401" in result.err and KEY not in result.out + result.err


@pytest.mark.parametrize(
    ("flags", "said"),
    [(("--model", "gpt-5"), "no key"), (("--max-usd", "nan"), "not a number above 0")],
)
def test_flags_that_cannot_work_are_refused(repo, flags, said):
    handbook(repo, ["One"])
    result = repo.rerunner("draft", "--all", *flags)
    assert result.code == 2 and said in result.err
