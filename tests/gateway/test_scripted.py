import pytest
import requests

from rerunner.common.errors import RerunnerError
from rerunner.gateway.script import read_script
from rerunner.gateway.usage import Failure
from tests.support.model_client import ask, scripted


@pytest.fixture
def play(gateway, tmp_path):
    def play(text, **who):
        (tmp_path / "script.toml").write_text(text)
        return gateway.open(scripted(read_script(tmp_path / "script.toml"), **who))

    return play


def said(session, text="hello", **fields):
    (block,) = ask(session, text, **fields).json()["content"]
    return block.get("text") or (block["name"], block["input"])


def test_steps_play_in_order_and_side_requests_use_none(play, tmp_path):
    (tmp_path / "good.js").write_text("good")
    session = play("""[[rule]]
        steps = [{read = "a"}, {write = "b", from = "good.js"},
                 {shell = "ls"}, {tool = "T", input = {n = 1}}]""")
    assert said(session) == ("Read", {"file_path": "a"})
    assert said(session, tools=[]) == "done"
    assert [said(session) for _ in range(4)] == [
        ("Write", {"file_path": "b", "content": "good"}),
        ("Bash", {"command": "ls"}),
        ("T", {"n": 1}),
        "done",
    ]


@pytest.mark.parametrize(
    ("text", "who", "expected"),
    [
        ('a "b"\nc', {}, "text"),
        ('a "b"\nc, not', {}, "done"),
        ("c", {}, "done"),
        ("", {"task": "x", "run": 2}, "who"),
        ("", {"task": "x", "run": 1}, "done"),
        ("", {"task": "x", "run": 2, "attempt": 2}, "done"),
        ("", {"run": 2}, "done"),
    ],
)
def test_the_first_matching_rule_plays(play, text, who, expected):
    script = """[[rule]]
        when = ['a "b"', "\\nc"]
        unless = "not"
        steps = [{say = "text"}]
        [[rule]]
        task = "x"
        runs = [2]
        attempts = [1]
        steps = [{say = "who"}]"""
    assert said(play(script, **who), text) == expected


def test_faults_play_their_times_and_take_no_turn(play):
    session = play("""[[rule]]
        steps = [{status = 429, retry_after = 1, times = 2}, {say = "a", input_tokens = 7, output_tokens = 3},
                 {drop = true, times = 1}, {hang = 0.01, times = 1}, {status = 500}]""")
    assert [ask(session).headers["retry-after"] for _ in range(2)] == ["1", "1"]
    assert session.usage().failure == Failure(429, "scripted 429", 1)
    assert said(session) == "a"
    assert (session.usage().input, session.usage().output, session.usage().failure) == (7, 3, None)
    for _ in range(2):
        with pytest.raises(requests.RequestException):
            _ = ask(session, stream=True).content
        assert session.usage().failure.status is None
    assert [ask(session).status_code for _ in range(3)] == [500] * 3


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ("{}", "exactly one of read"),
        ('{read = "a", shell = "b"}', "exactly one of read"),
        ('{raed = "a"}', "unknown field `raed`"),
        ('{write = "a"}', "`text` and `from`"),
        ('{write = "a", from = "../b"}', "leads out"),
        ('{write = "a", from = "absent"}', "No such file"),
        ('{say = "a", times = 1}', "does not go with"),
        ("{status = 200}", ">= 400"),
    ],
)
def test_a_bad_step_is_named(play, step, problem):
    with pytest.raises(RerunnerError, match=f"script.toml: rule 1, step 1: .*{problem}"):
        play(f"[[rule]]\nsteps = [{step}]")
