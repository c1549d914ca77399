import json

import jsonschema
import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from rerunner.suite.fields import file_fields
from rerunner.suite.lines import LineIndex
from rerunner.suite.read import MAX_SUITE_BYTES, SuiteError, read_suite
from rerunner.suite.records import SUITE, CustomAgent, Task, json_schema
from tests.support.repos import PROJECT

ONE = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "true"\n'
FULL = f"""agents = ["claude-code", "mine"]
model = {{ claude-code = "sonnet" }}
runs = 4
max_runs = 6
setup = "npm ci"
pass_env = ["DATABASE_URL"]
block = "all"
[checks]
size-limit = "warn"
[custom_agent.mine]
command = "./agent"
{ONE}
[[task]]
id = "b / ../ü"
prompt = '''
[[task]]
runs = 0
'''
check = \"\"\"echo "a" \\\"\"\" # ]\"\"\"\"
"runs" = 8
setup = ""
cwd = "./app/"
check_files = [
  "tests/", # the ] tests
]
"""


def read(text):
    return read_suite(text.encode(), "rerunner.toml")


def test_tasks_inherit_and_override():
    suite = read(FULL)
    first, second = suite.tasks
    assert (first.line, first.runs, first.max_runs, first.setup) == (12, 4, 6, "npm ci")
    assert (first.timeout_s, first.max_turns, first.max_budget_usd) == (900, 30, 1)
    assert (second.line, second.runs, second.max_runs, second.setup) == (17, 8, 8, None)
    assert (second.cwd, second.check_files) == ("app", ("tests",))
    assert suite.custom_agents == {"mine": CustomAgent("./agent", "claude-code")}
    assert (suite.model_for("claude-code"), suite.model_for("mine")) == ("sonnet", None)
    assert (suite.block, suite.checks) == ("all", {"size-limit": "warn"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_windows_files_read_the_same(encoding):
    assert read_suite(FULL.replace("\n", "\r\n").encode(encoding), "rerunner.toml") == read(FULL)


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        (FULL + "max_turn = 3", 30, "unknown field `max_turn`. Did you mean `max_turns`?"),
        (FULL + ONE, 31, "duplicate id `a`: the task on line 12"),
        (FULL + 'model = "x"', 30, "Move it above"),
        (FULL + 'paths = [\n"a",\n"../b"]', 32, "must stay in the repository"),
        (FULL + "max_runs = 7", 30, "at least `runs`, which is 8"),
        ('task = [\n{id = "a", prompt = "p", check = "c"},\n{id = "b"}]', 3, "`prompt` is missing"),
        ("[[tasks]]", 1, "Did you mean `task`?"),
        ("[task]", 1, "two brackets"),
        ('prompt = "p"', 1, "belongs to a task"),
        ("\nruns = 0", 2, "from 1 to 1,000, not 0"),
        ("runs = true", 1, "not true"),
        ('runs = "3"', 1, "not text"),
        ("runs = 0x" + "f" * 9000, 1, "this large"),
        ("timeout_s = nan", 1, "not nan"),
        ("max_total_usd = inf", 1, "not inf"),
        ("max_runs = 2", 1, "which is 3"),
        ("max_runs = 51", 1, "at most 50"),
        (FULL + "max_runs = 51", 30, "at most 50"),
        ('agents = ["claude"]', 1, "Known: claude-code"),
        ('[model]\nclaud = "x"', 2, "unknown agent"),
        ('[checks]\nsize_limit = "off"', 2, "Did you mean `size-limit`?"),
        ('[custom_agent.claude-code]\ncommand = "x"', 1, "built-in"),
        ('pass_env = ["ANTHROPIC_API_KEY"]', 1, "provider's key"),
        ('setup_env = ["GH_TOKEN"]', 1, "forge's token"),
        ('pass_env = ["GITHUB_ENV"]', 1, "steer"),
        ('pass_env = ["A=b"]', 1, "variable's name"),
        (ONE + 'cwd = "/etc"', 5, "must stay"),
        (ONE + 'check_files = [".git/config"]', 5, "git's own"),
        (ONE + 'check_files = ["."]', 5, "whole repository"),
        (ONE + 'start_from = "--all"', 5, "must not start with `-`"),
        (ONE + 'check_files_from = "v1"', 5, "needs `check_files`"),
        (ONE.replace('"a"', '"a\\nb"'), 2, "one line"),
        (ONE + 'id = "b"', 5, "set twice"),
        ("model = “x”", 1, "U+201C"),
        (f"```toml\n{ONE}```", 1, "Markdown fence"),
        ("a = " + "[" * 5000, None, "nested too deeply"),
        ("#" * (MAX_SUITE_BYTES + 1), None, "at most 2 MiB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_fault_is_named_with_its_line(text, line, problem):
    with pytest.raises(SuiteError) as raised:
        read(text)
    assert raised.value.line == line and problem in raised.value.problem


@given(st.integers(0, len(FULL)), st.integers(0, 4), st.text("\"'[]{}=,.#\\\n a1", max_size=4))
def test_a_damaged_suite_is_read_or_refused_on_one_of_its_lines(at, cut, insert):
    text = FULL[:at] + insert + FULL[at + cut :]
    try:
        assert len(read(text).tasks) <= 2
    except SuiteError as error:
        assert 1 <= error.line <= text.count("\n") + 1


@given(st.sampled_from(['"""', "'''"]), st.text("\"'[]#=\\\n a", max_size=12))
def test_no_string_hides_the_line_after_it(quotes, content):
    text = f"[[t]]\n[[t]]\na = {quotes}{content}{quotes}\nlast = 1979-05-27 07:32:00.5"
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError:
        return
    assert LineIndex(text).of(("t", 1, "last")) == text.count("\n") + 1


def test_many_fixed_runs_never_become_an_adaptive_task():
    suite = read(f"runs = 60\nmax_runs = 60\n{ONE}runs = 3\n")
    assert (suite.tasks[0].runs, suite.tasks[0].max_runs) == (3, None)


def test_the_published_schema_is_current_and_agrees():
    schema = json.loads((PROJECT / "docs/schemas/suite.schema.json").read_text())
    assert schema == json_schema(), "run: rerunner validate --schema > docs/schemas/suite.schema.json"
    jsonschema.validate(tomli.loads(FULL), schema)
    for bad in ("runs = 0", "rusn = 1", "[[task]]"):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(tomli.loads(bad), schema)


def test_the_manual_names_every_field():
    page = (PROJECT / "docs/suite.md").read_text()
    names = {*SUITE.schema["properties"], *file_fields(Task)}
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("line", "words"),
    [('setup = "npm\xa0ci"', "no-break space"), (f'paths = ["{"*a" * 30}"]', "too many wildcards")],
)
def test_a_value_that_would_not_do_what_it_says(line, words):
    with pytest.raises(SuiteError, match=f"rerunner.toml:1: .*{words}"):
        read(line)


def test_a_quoted_no_break_space_is_meant():
    assert read(f"""setup = "grep '1\xa0000' a"\n{ONE}""").tasks[0].setup == "grep '1\xa0000' a"
