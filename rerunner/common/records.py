"""`@record`: a dataclass that is never changed, and is cheap to define.

`@dataclass(frozen=True)` compiles six methods for each class, which would be a quarter of `check`'s time.
A record compiles none, and it is mypy that refuses an assignment to a field.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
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
    """Takes `eq` and `kw_only` as `dataclass` does, and heeds `field` and `__post_init__`."""

    def define(cls: Any) -> Any:
        # Hidden from `dataclass`, which takes long to make up a docstring for a class that has none.
        own_doc, cls.__doc__ = cls.__doc__, "-"
        dataclass(init=False, eq=False, repr=False, kw_only=kw_only)(cls)
        cls.__doc__ = own_doc
        cls.__init__, cls.__repr__ = _initializer(cls), _shown
        if eq:
            values = attrgetter("__class__.__name__", *(each.name for each in fields(cls) if each.compare))
            cls.__eq__ = lambda a, b: values(a) == values(b) if type(a) is type(b) else NotImplemented
            cls.__hash__ = lambda one: hash(values(one))
        return cls

    return define(cls) if cls else define


def _initializer(cls: Any) -> Callable[..., None]:
    defaults = {each.name: each.default for each in fields(cls)}
    factories = {
        each.name: each.default_factory for each in fields(cls) if each.default_factory is not MISSING
    }
    needed = {name for name, default in defaults.items() if default is MISSING} - factories.keys()
    positional = [each.name for each in fields(cls) if each.init and not each.kw_only]
    has_post_init = hasattr(cls, "__post_init__")

    def __init__(self: Any, /, *args: object, **given: object) -> None:
        count = len(args) + len(given)
        given.update(zip(positional, args, strict=False))
        self.__dict__ = values = defaults | given
        if len(given) < count or len(values) > len(defaults) or not needed <= given.keys():
            raise TypeError(f"{cls.__name__} takes {list(defaults)}, and was given {count}: {list(given)}")
        for name, make in factories.items():
            if name not in given:
                values[name] = make()
        if has_post_init:
            self.__post_init__()

    return __init__


def _shown(one: Any) -> str:
    values = (f"{each.name}={getattr(one, each.name)!r}" for each in fields(one) if each.repr)
    return f"{type(one).__qualname__}({', '.join(values)})"
