"""`@record`: a dataclass that is never changed, and is cheap to define.

`@dataclass(frozen=True)` compiles six methods for each class, which made it a fifth of the time of `check`.
A record compiles only `__init__`, and it is mypy that refuses an assignment to a field.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar, overload

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda function: function


_Class = TypeVar("_Class", bound=type)


@overload
def record(cls: _Class, /) -> _Class: ...
@overload
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[_Class], _Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """Takes `eq` and `kw_only` as `dataclass` does, and heeds each field's `compare` and `repr`."""

    def define(cls: Any) -> Any:
        dataclass(eq=False, repr=False, kw_only=kw_only)(cls)
        cls.__repr__ = _shown
        if eq:
            values = attrgetter("__class__.__name__", *(each.name for each in fields(cls) if each.compare))
            cls.__eq__ = lambda one, other: (
                values(one) == values(other) if type(other) is type(one) else NotImplemented
            )
            cls.__hash__ = lambda one: hash(values(one))
        return cls

    return define(cls) if cls else define


def _shown(one: Any) -> str:
    values = (f"{each.name}={getattr(one, each.name)!r}" for each in fields(one) if each.repr)
    return f"{type(one).__qualname__}({', '.join(values)})"
