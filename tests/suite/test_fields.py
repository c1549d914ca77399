"""A suite field cannot be declared without its policies, and what it states is what happens."""

from dataclasses import replace
from typing import Annotated

import pytest

from rerunner.common.records import record
from rerunner.suite import loosening
from rerunner.suite.fields import Cache, Fork, TaskField, declared, file_fields, in_cache_key
from rerunner.suite.fork_limits import with_base_limits
from rerunner.suite.records import Suite, Task
from rerunner.suite.values import GLOBS

POLICIES = {"cache": Cache.NOT_IN_KEY, "loosening": loosening.dropped, "fork": Fork.BASE}
VALUES = {
    "id": "t",
    "prompt": "p",
    "check": "c",
    "line": 1,
    "runs": 3,
    "timeout_s": 9.0,
    "max_turns": 5,
    "max_budget_usd": 1.0,
}


@pytest.mark.parametrize("missing", POLICIES)
def test_a_field_must_state_each_policy(missing):
    with pytest.raises(TypeError, match=missing):
        TaskField(GLOBS, "", **{name: value for name, value in POLICIES.items() if name != missing})


def test_a_plain_attribute_is_refused():
    @record
    class Wider(Task):
        extra: int = 0

    with pytest.raises(TypeError, match=r"Wider\.extra"):
        declared(Wider)


def test_everything_follows_from_one_declaration():
    @record
    class Wider(Task):
        extra: Annotated[tuple[str, ...], TaskField(GLOBS, "More.", **POLICIES)] = ()

    task = Wider(**VALUES, extra=("a",))
    base, head = (Suite("s", tasks=(each,)) for each in (task, replace(task, extra=())))
    assert not file_fields(Wider)["extra"].required
    assert list(in_cache_key(task)) == list(in_cache_key(Task(**VALUES)))
    assert list(loosening.loosenings(base, head, ())) == ["Drops `a` from `extra` of `t`."]
    assert with_base_limits(head, base).tasks == (task,)
