"""`TaskField`: what a field of rerunner.toml must state about itself. The fields are in records.py."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, MISSING, fields
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from rerunner.common.records import record
from rerunner.suite.kinds import Field, ValueType

if TYPE_CHECKING:
    from rerunner.suite.loosening import Edit

# Marks an attribute of a record that the reader fills in, and that no suite can set.
NOT_IN_FILE = object()


class Cache(Enum):
    """Whether an edit of the field makes cached runs miss."""

    # Its name and value are in the key, except at the attribute's default, so a new field changes no key.
    IN_KEY = auto()
    # runs/cache_keys.py has what the value leads to, such as a commit's files, and not the value.
    BY_EFFECT = auto()
    # It only decides which runs are made, or how they are graded or reported.
    NOT_IN_KEY = auto()


class Fork(Enum):
    """Whose value applies to a pull request from a fork."""

    HEAD = auto()
    # For a task that base lacks, the value of base's cheapest task.
    BASE = auto()
    # As BASE, and the default if base has no task: for a field that hands out a secret or spends a key.
    BASE_OR_DEFAULT = auto()


@record
class TaskField:
    """Declares a field of a task or of the whole suite. The three policies have no default on purpose."""

    kind: ValueType
    meaning: str
    _: KW_ONLY
    cache: Cache
    # A rule from loosening.py: the sentences for an edit that may make the review ask less.
    loosening: Callable[[Edit], Iterable[str]]
    # Or a function from head's and base's record to the value.
    fork: Fork | Callable[[Any, Any], object]
    # A task's field that may also stand at the top of the suite, for every task that does not set it.
    inherited: bool = False
    # For an inherited field whose value is always in the key. Any other default is the attribute's own.
    default: object = None
    # Its name in the file, if it is written as a [header].
    header: str | None = None


def declared(record: type) -> dict[str, TaskField]:
    """A record's suite fields by attribute. Raises TypeError for an attribute with no declaration."""
    found = {}
    for attribute in fields(record):
        (declaration,) = getattr(attribute.type, "__metadata__", (None,))
        if isinstance(declaration, TaskField):
            found[attribute.name] = declaration
        elif declaration is not NOT_IN_FILE:
            raise TypeError(f"{record.__name__}.{attribute.name} must be Annotated with a TaskField.")
    return found


def file_fields(record: type) -> dict[str, Field]:
    """What the reader and the JSON Schema need of a record's fields, by their names in the file."""
    defaults = _defaults(record)
    return {
        field.header or name: Field(field.kind, field.meaning, name not in defaults and not field.inherited)
        for name, field in declared(record).items()
    }


def in_cache_key(record: Any) -> Iterator[tuple[str, object]]:
    """The names and values that a Task or a Suite adds to a run's key."""
    defaults = _defaults(type(record))
    for name, field in declared(type(record)).items():
        if field.cache is Cache.IN_KEY and getattr(record, name) != defaults.get(name, MISSING):
            yield name, getattr(record, name)


def _defaults(record: type) -> dict[str, object]:
    found: dict[str, object] = {}
    for attribute in fields(record):
        if attribute.default_factory is not MISSING:
            found[attribute.name] = attribute.default_factory()
        elif attribute.default is not MISSING:
            found[attribute.name] = attribute.default
    return found
