import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rerunner.context import jsonc
from rerunner.context.json_document import NotJson

TRICKY = st.text('/*",]}\\ \n', max_size=6)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.dictionaries(TRICKY, st.lists(TRICKY, max_size=2), min_size=1, max_size=3))
def test_comments_and_a_trailing_comma_change_no_value(value):
    text = f'// "a\n{json.dumps(value)[:-1]}, /* ] */ }}'
    assert jsonc.parse("f", text, trailing_commas=True).value == value


@pytest.mark.parametrize(
    ("text", "trailing_commas", "position"),
    [('/* a\nb */ {"a": 1,}', False, (2, 13)), ("{} /* open", True, (1, 4)), ("[,]", True, (1, 2))],
)
def test_an_error_keeps_its_place(text, trailing_commas, position):
    with pytest.raises(NotJson) as raised:
        jsonc.parse("f", text, trailing_commas)
    assert raised.value.position == position
