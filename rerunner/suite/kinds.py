"""The kinds of value a field can hold. Each checks a value and describes itself as JSON Schema."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rerunner.common.records import record
from rerunner.common.text import nearest, printable
from rerunner.suite.lines import TomlPath

MAX_ITEMS = 1000
_TYPE_NAMES: dict[type, str] = {str: "text", list: "a list", dict: "a table"}


class Invalid(Exception):
    def __init__(self, place: TomlPath, problem: str) -> None:
        super().__init__(problem)
        self.place = place
        self.problem = problem


@record
class ValueType:
    """`read` checks a value and returns it in the form that the records hold."""

    read: Callable[[Any, TomlPath], Any]
    schema: dict[str, Any]


@record
class Field:
    """A key of a TOML table, as the reader and the JSON Schema see it."""

    kind: ValueType
    meaning: str
    required: bool = False


def quoted(word: str) -> str:
    return f"`{printable(word[:80])}{'…' if len(word) > 80 else ''}`"


def name_of(place: TomlPath) -> str:
    name = quoted(next(key for key in reversed(place) if isinstance(key, str)))
    return f"each entry of {name}" if isinstance(place[-1], int) else name


def suggestion(word: str, known: Iterable[str]) -> str:
    match = nearest(word[:80].lower(), known)
    return f" Did you mean `{match}`?" if match else ""


def _wrong(value: object, place: TomlPath, wanted: str) -> Invalid:
    # Text is never echoed: a misplaced value may be a secret.
    found = _TYPE_NAMES.get(type(value)) or (
        "a number this large" if isinstance(value, int) and abs(value) > 10**18 else str(value).lower()
    )
    return Invalid(place, f"{name_of(place)} must be {wanted}, not {found}.")


def _flag(value: object, place: TomlPath) -> bool:
    if not isinstance(value, bool):
        raise _wrong(value, place, "true or false, without quotes")
    return value


FLAG = ValueType(_flag, {"type": "boolean"})


def whole(most: int) -> ValueType:
    def read(value: object, place: TomlPath) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not 1 <= value <= most:
            raise _wrong(value, place, f"a whole number from 1 to {most:,}")
        return value

    return ValueType(read, {"type": "integer", "minimum": 1, "maximum": most})


def amount(most: int, *, may_be_zero: bool = False) -> ValueType:
    def read(value: Any, place: TomlPath) -> float:
        if type(value) not in (int, float) or not 0 <= value <= most or not (value or may_be_zero):
            raise _wrong(
                value, place, f"a number {'from' if may_be_zero else 'above'} 0 and at most {most:,}"
            )
        return float(value)

    return ValueType(
        read, {"type": "number", "minimum" if may_be_zero else "exclusiveMinimum": 0, "maximum": most}
    )


def text(longest: int, *, one_line: bool = False, may_be_empty: bool = False) -> ValueType:
    def read(value: object, place: TomlPath) -> str | None:
        if not isinstance(value, str):
            raise _wrong(value, place, "text in quotes")
        if not value.strip():
            if may_be_empty:
                return None
            raise Invalid(place, f"{name_of(place)} must not be empty.")
        if len(value) > longest:
            raise Invalid(place, f"{name_of(place)} must be at most {longest:,} characters long.")
        if one_line and re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", value):
            raise Invalid(place, f"{name_of(place)} must be one line, without control characters.")
        if "\0" in value:
            raise Invalid(place, f"{name_of(place)} must not hold a NUL character.")
        return value

    return ValueType(
        read, {"type": "string", "maxLength": longest, **({} if may_be_empty else {"minLength": 1})}
    )


def refined(kind: ValueType, then: Callable[[Any, TomlPath], Any], **schema: Any) -> ValueType:
    return ValueType(lambda value, place: then(kind.read(value, place), place), kind.schema | schema)


def choice(*words: str, noun: str = "value") -> ValueType:
    def read(value: object, place: TomlPath) -> str:
        if not isinstance(value, str):
            raise _wrong(value, place, "one of " + ", ".join(f'"{word}"' for word in words))
        if value not in words:
            hint = suggestion(value, words)
            raise Invalid(place, f"unknown {noun} {quoted(value)}.{hint} Known: {', '.join(words)}.")
        return value

    return ValueType(read, {"enum": list(words)})


def list_of(item: ValueType, wanted: str = 'a list, such as ["…"]') -> ValueType:
    def read(value: object, place: TomlPath) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise _wrong(value, place, wanted)
        if len(value) > MAX_ITEMS:
            raise Invalid(place, f"{name_of(place)} must have at most {MAX_ITEMS:,} entries.")
        return tuple(item.read(entry, (*place, index)) for index, entry in enumerate(value))

    return ValueType(read, {"type": "array", "items": item.schema, "maxItems": MAX_ITEMS})


def map_of(key: ValueType, item: ValueType) -> ValueType:
    def read(value: object, place: TomlPath) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _wrong(value, place, "a table")
        return {
            key.read(name, (*place, name)): item.read(entry, (*place, name)) for name, entry in value.items()
        }

    return ValueType(
        read, {"type": "object", "propertyNames": key.schema, "additionalProperties": item.schema}
    )


def text_or_table(plain: ValueType, by_name: ValueType) -> ValueType:
    return ValueType(
        lambda value, place: (by_name if isinstance(value, dict) else plain).read(value, place),
        {"anyOf": [plain.schema, by_name.schema]},
    )


def table(fields: Mapping[str, Field], find_misplaced: Callable[[], Mapping[str, str]]) -> ValueType:
    """`find_misplaced` gives the fields of other tables, each with advice on where it goes."""
    required = [name for name, field in fields.items() if field.required]

    def read(value: object, place: TomlPath) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _wrong(value, place, "a table")
        for name in value:
            if name not in fields:
                if name in (misplaced := find_misplaced()):
                    raise Invalid((*place, name), f"`{name}` {misplaced[name]}")
                hint = suggestion(name, [*fields, *misplaced]) or f" Known: {', '.join(fields)}."
                raise Invalid((*place, name), f"unknown field {quoted(name)}.{hint}")
        for name in required:
            if name not in value:
                raise Invalid(place, f"`{name}` is missing. {fields[name].meaning}")
        return {name: fields[name].kind.read(entry, (*place, name)) for name, entry in value.items()}

    properties = {name: {"description": field.meaning, **field.kind.schema} for name, field in fields.items()}
    return ValueType(
        read,
        {"type": "object", "properties": properties, "required": required, "additionalProperties": False},
    )
