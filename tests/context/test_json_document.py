import json

from hypothesis import given
from hypothesis import strategies as st

from rerunner.context.json_document import JsonDocument, NotJson

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.text('a"\\[{,: é', max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('k"]:', max_size=2), inner, max_size=3)
    ),
)


def members(value, place=()):
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*place, step), step if isinstance(value, dict) else inner
            yield from members(inner, (*place, step))


@given(VALUES, st.sampled_from([None, 0, 2]))
def test_each_position_is_where_its_key_or_entry_is_written(value, indent):
    text = json.dumps(value, indent=indent)
    document = JsonDocument("a.json", text)
    assert document.value == value
    for place, written in members(value):
        line, column = document.position(place)
        rest = "\n".join(text.split("\n")[line - 1 :])[column - 1 :]
        assert json.JSONDecoder().raw_decode(rest)[0] == written


@given(st.text('{}[],:"\\a1 \n', max_size=12))
def test_accepts_what_a_strict_parser_accepts(text):
    try:
        expected = json.loads(text)
    except ValueError:
        expected = NotJson
    try:
        assert JsonDocument("a.json", text).value == expected
    except NotJson:
        assert expected is NotJson
