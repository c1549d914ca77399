"""A small schema language for JSON values. Keys that a shape does not name always pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field
from typing import Any

from rerunner.common.records import record
from rerunner.context.json_document import JsonPath, dotted_name


@record
class Shape:
    """What a JSON value must look like, and how a message describes that."""

    expected: str
    fits: Callable[[Any], bool]
    fields: Mapping[str, Shape] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    # Of every entry of a list or a table.
    each: Shape | None = None


@record
class Mismatch:
    """A place where a value does not fit its shape, with the fix."""

    place: JsonPath
    clause: str
    fix: str


STRING = Shape("a string", lambda value: isinstance(value, str))
BOOLEAN = Shape("true or false, without quotes", lambda value: isinstance(value, bool))
POSITIVE = Shape("a number above 0", lambda value: type(value) in (int, float) and value > 0)
LIST = Shape("a list", lambda value: isinstance(value, list))
OBJECT = Shape("an object", lambda value: isinstance(value, dict))
STRINGS = Shape("a list of strings", LIST.fits, each=STRING)
STRING_TABLE = Shape("an object of strings", OBJECT.fits, each=STRING)


def one_of(*words: str) -> Shape:
    """Builds the shape of a string that is one of `words`."""
    return Shape(" or ".join(f'`"{word}"`' for word in words), lambda value: value in words)


def table_of(each: Shape) -> Shape:
    """Builds the shape of an object whose values all fit `each`."""
    return Shape(OBJECT.expected, OBJECT.fits, each=each)


def object_with(fields: Mapping[str, Shape], required: tuple[str, ...] = ()) -> Shape:
    """Builds the shape of an object with these fields."""
    return Shape(OBJECT.expected, OBJECT.fits, fields, required)


def mismatches(value: Any, shape: Shape, place: JsonPath = ()) -> Iterator[Mismatch]:
    """Yields each place where `value` does not fit `shape`."""
    if not shape.fits(value):
        name = f"`{dotted_name(place)}`" if place else "The file"
        yield Mismatch(place, f"{name} cannot be {_described(value, shape)}", f"Make it {shape.expected}.")
    elif isinstance(value, dict):
        for key in shape.required:
            if key not in value:
                fix = f"Add `{key}`: {shape.fields[key].expected}."
                yield Mismatch(place, f"`{dotted_name(place)}` has no `{key}`", fix)
        for key, inner in value.items():
            if inner_shape := shape.fields.get(key, shape.each):
                yield from mismatches(inner, inner_shape, (*place, key))
    elif isinstance(value, list) and shape.each:
        for index, inner in enumerate(value):
            yield from mismatches(inner, shape.each, (*place, index))


def _described(value: Any, shape: Shape) -> str:
    """Names a wrong value for a message. A string is never quoted: it may be a secret."""
    if isinstance(value, str):
        return "empty" if not value else "this word" if shape.expected.startswith("`") else STRING.expected
    if isinstance(value, dict | list):
        return (OBJECT if isinstance(value, dict) else LIST).expected
    return "null" if value is None else str(value).lower()
