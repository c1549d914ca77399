import dataclasses
import pickle
from dataclasses import field, replace

import pytest
from mypy import api

from rerunner.common.records import record
from tests.support.repos import PROJECT


@record
class Login:
    name: str
    key: str = field(default="", repr=False)
    seen: int = field(default=0, compare=False)


@record
class Admin(Login):
    pass


@record(eq=False, kw_only=True)
class Handle:
    name: str


def test_it_compares_hashes_and_copies_as_a_frozen_dataclass_does():
    login = Login("a", "k", 1)
    assert {login, Login("a", "k", 2), pickle.loads(pickle.dumps(login))} == {login}
    assert login not in (replace(login, key="j"), Admin("a", "k", 1), ("a", "k"))
    assert dataclasses.asdict(login) == {"name": "a", "key": "k", "seen": 1}
    assert Handle(name="a") != Handle(name="a")


@record
class Basket:
    owner: str
    things: list = field(default_factory=list)

    def __post_init__(self):
        self.things.append(self.owner)


def test_each_has_its_own_default_and_is_finished_by_its_class():
    assert [Basket("a").things, Basket(owner="b").things, Basket("c", ["x"]).things] == [
        ["a"],
        ["b"],
        ["x", "c"],
    ]


@pytest.mark.parametrize(
    ("kind", "args", "named"),
    [
        (Login, (), {"key": "secret"}),
        (Login, ("a", "secret", 1, 2), {}),
        (Login, ("a",), {"name": "secret"}),
        (Login, ("a",), {"kye": "secret"}),
        (Handle, ("secret",), {}),
    ],
)
def test_wrong_arguments_are_refused_and_not_shown(kind, args, named):
    with pytest.raises(TypeError) as refusal:
        kind(*args, **named)
    assert "secret" not in str(refusal.value)


def test_a_secret_field_is_not_shown():
    assert repr(Admin("a", "secret")) == "Admin(name='a', seen=0)"


@pytest.mark.heavy
def test_mypy_refuses_an_assignment(monkeypatch, tmp_path):
    monkeypatch.chdir(PROJECT)
    program = "from rerunner.common.records import record\n@record\nclass A:\n    x: int\nA(1).x = 2\n"
    (tmp_path / "mypy.ini").write_text("[mypy]\n")
    report, *_ = api.run(
        ["--config-file", f"{tmp_path}/mypy.ini", "--cache-dir", str(tmp_path), "-c", program]
    )
    assert 'Property "x" defined in "A" is read-only' in report
