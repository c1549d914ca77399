"""Triggers: when they are due, when their runs end, and the verdict that each list gets."""

import json

import pytest

from rerunner.review import Request, preview
from tests.support.in_process import rerunner_in
from tests.support.provider import Provider
from tests.support.suites import out, run, script, toml

LISTS = {"skill": "release", "should": ["Cut 2.1.", "Ship main."], "should_not": ["What changed?"]}
# Uses each skill whose description holds the prompt's first word.
AGENT = """word=$(cut -d' ' -f1)
names=$(grep -ls "^description:.*$word" .claude/skills/*/SKILL.md | cut -d/ -f3 | sed 's/.*/"&"/')
echo "{\\"skills\\": [$(echo "$names" | paste -sd,)]}" > "$RERUNNER_RESULT"
"""
OWN = ".claude/skills"
SIDES = ("base", "head")


def skill(name, description, body="Follow the steps of this skill, one by one."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def skills(folder=OWN, **descriptions):
    return {f"{folder}/{name}/SKILL.md": skill(name, text) for name, text in descriptions.items()}


def triggers(*tables, command=AGENT, **fields):
    custom = {"agents": ["mine"], "custom_agent": {"mine": {"command": command}}} if command else {}
    return {"rerunner.toml": toml({**custom, **fields, "trigger": list(tables or [LISTS])})}


def counts(result):
    return [f"{result[side]['passed']}/{result[side]['counted']}" for side in ("base", "head")]


def summary(trigger):
    return [(each["verdict"], *counts(each)) for each in (trigger["should"], trigger["should_not"]) if each]


def runs(trigger, side=None):
    return [each for prompt in trigger["prompts"] for each in prompt["runs"] if side in (None, each["side"])]


def planned(repo, *flags):
    rows = run(repo, "--dry-run", *flags).json["plan"]
    return sum(row["least_runs"] for row in rows if row["trigger"])


GOOD = skills(release="Cut or Ship a version", notes="What is new")
STOLEN = skills(release="Prepare a version", notes="What is new, and Cut and Ship it")


def test_a_description_that_loses_its_prompts_regresses_and_the_thief_is_named(repo):
    repo.pull_request({**GOOD, **triggers(avoid={"commands": ["ls"]})}, STOLEN)
    result = run(repo)
    (trigger,) = result.json["triggers"]
    assert (result.code, result.json["tasks"], result.json["expectations"]) == (0, [], [])
    assert summary(trigger) == [("REGRESSED", "6/6", "0/6"), ("PASS", "3/3", "3/3")]
    assert trigger["should"]["p_value"] == pytest.approx(1 / 400)
    assert [(p["prompt"], p["fired_instead"]) for p in trigger["prompts"]] == [
        ("Cut 2.1.", ["notes"]),
        ("Ship main.", ["notes"]),
        ("What changed?", []),
    ]

    folders = [repo.path.parent / f"shard{index}" for index in (1, 2)]
    for index, folder in enumerate(folders, 1):
        run(repo, f"--shard={index}/2", "--out", folder)
    merged = repo.rerunner("merge", *folders, "--json", "--out", out(repo)).json
    assert (merged["runs_state"], merged["agents"]) == ("complete", result.json["agents"])
    (again,) = merged["triggers"]
    assert (again["should"], again["should_not"]) == (trigger["should"], trigger["should_not"])
    assert [p["prompt"] for p in again["prompts"]] == [p["prompt"] for p in trigger["prompts"]]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (skills(release="Cut a version"), 18),
        (skills(notes="Cut notes"), 18),
        (skills(deploy="Ship it"), 18),
        ({f"{OWN}/notes/SKILL.md": None}, 18),
        ({f"{OWN}/release/SKILL.md": skill("release", "Cut or Ship a version", "Another body.")}, 0),
        ({"CLAUDE.md": "Be brief.\n"}, 0),
        (triggers({**LISTS, "should": LISTS["should"][::-1]}), 0),
        (triggers({**LISTS, "should_not": ["Why?", "How?"]}), 24),
        (triggers({**LISTS, "should_not": [f"Why {n}?" for n in range(8)]}), 20),
    ],
)
def test_a_trigger_is_due_when_what_the_model_chooses_by_or_its_own_lists_changed(repo, head, expected):
    repo.pull_request({**GOOD, **triggers()}, head)
    assert planned(repo) == expected


def test_a_published_skill_is_tested_beside_its_siblings_and_no_others(repo):
    published = {**skills("skills", release="Cut", notes="What"), **skills("more", lint="Lint")}
    repo.pull_request({**published, **triggers()}, skills("more", lint="Lint it"))
    assert (planned(repo), planned(repo, "--task=trigger:release", "--runs=1")) == (0, 6)
    repo.commit(skills("skills", notes="Cut"))
    assert planned(repo) == 18


def test_a_new_skill_runs_on_head_alone_and_a_misspelt_one_is_no_pass(repo):
    repo.pull_request({"CLAUDE.md": "Be brief.\n"}, {**GOOD, **triggers(LISTS, {**LISTS, "skill": "relase"})})
    report = run(repo, "--runs=1").json
    new, misspelt = report["triggers"]
    assert summary(new) == [("INCONCLUSIVE", "0/0", "2/2"), ("INCONCLUSIVE", "0/0", "1/1")]
    assert new["base_lacks_skill"] and not runs(new, "base") and not runs(misspelt)
    assert report["runs_state"] == "partial" and "`relase`" in report["reason"]
    assert any("`relase`" in note for note in run(repo, "--dry-run").json["notes"])


def test_a_list_is_flagged_only_on_base_runs_made_beside_this_head(repo):
    """With one run a prompt, no prompt asks for them by itself."""
    lists = {"skill": "release", "should": [f"Cut {n}." for n in range(4)], "runs": 1}
    repo.pull_request({**GOOD, **triggers(lists)}, skills(release="Cut a version"))

    def review():
        (trigger,) = run(repo, cache=True).json["triggers"]
        return trigger["should"]["verdict"], [sum(not r["cached"] for r in runs(trigger, s)) for s in SIDES]

    assert review() == ("PASS", [4, 4])
    repo.commit(skills(release="Cut one version"))
    assert review() == ("PASS", [0, 4])
    repo.commit(STOLEN)
    assert review() == ("REGRESSED", [4, 4])
    assert review() == ("REGRESSED", [0, 0])


def test_an_agent_that_does_not_show_its_skills_gets_no_verdict(repo):
    repo.pull_request({**GOOD, **triggers(command="true", runs=1)}, STOLEN)
    (trigger,) = run(repo).json["triggers"]
    assert summary(trigger) == [("INCONCLUSIVE", "0/0", "0/0")] * 2 and trigger["should"]["unknown"] == 4


def test_a_trigger_list_of_the_repositorys_own_skill_runs_unseen_by_the_agent(repo):
    path = f"{OWN}/release/evals/triggers.json"
    suite = toml({"agents": ["mine"], "runs": 1, "evals": [path]})
    suite += "[custom_agent.mine]\n" + toml({"command": f"grep -rq should_trigger . || {{ {AGENT} }}"})
    queries = json.dumps([{"query": "Cut 2.1.", "should_trigger": True}])
    repo.pull_request({**GOOD, "rerunner.toml": suite, path: queries}, STOLEN)
    (trigger,) = run(repo).json["triggers"]
    assert summary(trigger) == [("INCONCLUSIVE", "1/1", "0/1")]


def test_an_agent_that_lacks_the_skill_or_its_description_is_named(repo):
    base = {
        **skills(".agents/skills", release="Cut"),
        **triggers(command=None, agents=["claude-code", "codex"]),
    }
    repo.pull_request(base, skills(".agents/skills", release="Ship"))
    report = run(repo, "--dry-run").json
    assert {row["agent"] for row in report["plan"]} == {"codex"}
    notes = " ".join(report["notes"])
    assert "skips `claude-code`" in notes and "`codex` shows the model no skill's description" in notes


def test_a_ci_job_knows_beforehand_whether_a_trigger_is_due(repo):
    repo.pull_request({**GOOD, **triggers(command=None)}, {"CLAUDE.md": "Be brief.\n"})
    assert not preview(Request(repo.path)).reaches_a_task
    repo.commit(STOLEN)
    ahead = preview(Request(repo.path))
    assert ahead.reaches_a_task and list(ahead.built_in_agents) == ["claude-code"]


def test_a_fork_gets_bases_limits_and_only_so_many_new_prompts(repo):
    greedy = {**LISTS, "should": [*LISTS["should"], *map(str, range(30))], "runs": 50, "max_budget_usd": 9}
    repo.pull_request({**GOOD, **triggers(runs=1)}, triggers(greedy, {**greedy, "skill": "notes"}))
    report = run(repo, "--dry-run", "--untrusted").json
    assert [(row["most_runs"], row["most_usd"]) for row in report["plan"]] == [(2, 2.0)] * 23
    assert report["forecast"]["cap_usd"] == 6
    assert any("43 new trigger prompts" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("head", "said"),
    [
        ({**LISTS, "should": ["Cut 2.1."]}, ["Drops 1 prompt from `should` of the trigger of `release`."]),
        ({**LISTS, "skill": "notes"}, ["Removes from the triggers: `release`."]),
        ({**LISTS, "runs": 1}, ["Lowers `runs` from 3 to 1 for the trigger of `release`."]),
        ({**LISTS, "should": [*LISTS["should"], *map(str, range(7))]}, []),
    ],
)
def test_asking_less_of_a_trigger_is_named(repo, head, said):
    repo.pull_request({**GOOD, **triggers()}, triggers(head))
    assert rerunner_in(repo, "check", "--json").json["loosened"] == said


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('skill = "a"\n', ":1: a trigger needs a prompt"),
        ('should = ["x"]\n', ":1: `skill` is missing"),
        ('skill = "a"\nshould = ["x"]\nshould_not = ["x"]\n', ":4: this prompt is in `should` too"),
        ('skill = "a"\nshould = ["x"]\n[[trigger]]\nskill = "a"\n', ":5: the trigger on line 1 tests `a`"),
        ('skill = "a"\nshould = ["x"]\ninstall = ["../up"]\n', ":4: `../up` must stay in the repository"),
    ],
)
def test_a_bad_trigger_is_refused_with_its_line(repo, text, said):
    repo.commit({"rerunner.toml": f"[[trigger]]\n{text}"})
    result = repo.rerunner("validate")
    assert result.code and f"rerunner.toml{said}" in result.out + result.err


def test_the_provider_gets_no_request_after_the_skill_has_fired(repo):
    lists = {"skill": "release", "should": ["Cut 2.1."], "runs": 1}
    hidden = skill("release", "Cut a version\ndisable-model-invocation: true")
    base = {**GOOD, **triggers(lists, command=None)}
    repo.pull_request(base, {f"{OWN}/release/SKILL.md": hidden})
    calls = [
        {"name": "Skill", "input": {"skill": "release"}},
        *[{"name": "Bash", "input": {"command": "ls"}}] * 5,
    ]
    with Provider("made-up-key", calls) as provider:
        env = {"ANTHROPIC_API_KEY": provider.key, "ANTHROPIC_BASE_URL": provider.url}
        (trigger,) = run(repo, env=env).json["triggers"]
    turns = [json.dumps(each.body) for each in provider.requests if each.body.get("tools")]
    # One on base, where it fires at once, and the default `max_turns` on head, where it is refused.
    assert len(turns) == 1 + 3 and not any("Follow the steps" in body for body in turns)
    assert [(each["outcome"], each["stopped_by"]) for each in runs(trigger)] == [
        ("passed", None),
        ("failed", "turns"),
    ]
    assert trigger["not_offered"] == ["head"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("agent", "folder"),
    [
        ("claude-code", "tidy/skills"),
        ("codex", "tidy/skills"),
        ("codex", ".agents/skills"),
        ("gemini", "skills"),
        ("opencode", OWN),
        ("copilot", ".github/skills"),
        ("copilot", "tidy/skills"),
    ],
)
def test_a_real_agent_stops_at_the_skill_and_shows_the_one_that_fired_instead(repo, agent, folder):
    lists = {"skill": "release", "should": ["Cut 2.1."], "runs": 3 if folder == "tidy/skills" else 1}
    base = {
        "tidy/.claude-plugin/plugin.json": '{"name": "tidy"}',
        ".codex/config.toml": "features.omit_skill_descriptions = false\n",
        **skills(folder, release="Tags a version", notes="Writes notes"),
        **triggers(lists, command=None, agents=[agent]),
    }
    repo.pull_request(base, skills(folder, release="Helps"))
    rules = script(
        repo,
        {"when": "Tags a version", "steps": [{"skill": "release"}, {"say": "x", "output_tokens": 10**6}]},
        {"steps": [{"skill": "notes"}, {"say": "Noted."}]},
    )
    result = run(repo, rules)
    (trigger,), n = result.json["triggers"], lists["runs"]
    assert ("turn on descriptions" in result.out) == ((agent, folder) == ("codex", "tidy/skills"))
    assert summary(trigger) == [("REGRESSED" if n == 3 else "INCONCLUSIVE", f"{n}/{n}", f"0/{n}")]
    assert all(each["tokens"]["output"] < 10**6 for each in runs(trigger, "base"))
    assert (trigger["prompts"][0]["fired_instead"], trigger["not_offered"]) == (["notes"], [])
