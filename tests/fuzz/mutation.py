"""Changes that flipping bytes would hardly find: to the values inside JSON, and to the length of a text."""

import json
import re

# As JSON text, since Python cannot write all of them.
_ODD_VALUES = [
    *("null", "true", "false", '""', "[]", "{}", "[[]]", "[{}]", "[null]", '{"": {}}'),
    *("0", "-1", "0.5", "-0.0", "1e308", "1e999", "NaN", "-Infinity", str(2**53 - 1), str(2**64), "9" * 400),
    *(r'"\ud800"', r'"a/\udcff.md"', r'{"\udfff": "\ud800"}', r'"\u0000"', r'"\n"', '"/"', '"../.."', '"\'"'),
    *("[" * depth + "]" * depth for depth in (99, 900, 5000)),
    *('{"a":' * depth + "0" + "}" * depth for depth in (99, 900, 980)),
]
_ODD_TEXT = [
    *(
        "\0",
        "\r",
        "\r\n",
        "\ufeff",
        "\u2028",
        "\x85",
        "\u0130",
        "\u0663",
        "\U0010ffff",
        "\\ud800",
        "\\U00110000",
    ),
    *(
        "nan",
        "inf",
        "-1",
        "1e999",
        "9" * 5000,
        "1979-05-27",
        "[]",
        "{}",
        "[[a]]",
        "{a: b}",
        "true",
        "~",
        '""',
    ),
    *(
        "&a ",
        "*a",
        "<<: ",
        "!!binary ",
        "? ",
        "{a,b}",
        "**/",
        "[z-a]",
        "../",
        "@",
        "`",
        "<!--",
        "---\n",
        "'''",
    ),
]
_HOLE = "<an odd value>"


def mutate(data, chance, flip):
    """`flip` is the fuzzer's own mutation of bytes."""
    choice = chance.random()
    if choice < 0.02:
        return _stretched(data, chance)
    if choice < 0.7 and (mutated := _json_mutated(data, chance, flip)):
        return mutated
    return _with_odd_text(data, chance) if chance.random() < 0.5 else flip(data)


def _stretched(data, chance):
    """A few bytes many times over, which shows time that grows faster than the input."""
    at = chance.randint(0, len(data))
    return data[:at] + data[at : at + chance.randint(1, 8)] * chance.choice([40, 400, 4000]) + data[at:]


def _with_odd_text(data, chance):
    """In place of a word or a value, or before it."""
    spans = [found.span() for found in re.finditer(chance.choice([rb"\w+", rb"(?<=[:=] ).+"]), data)]
    start, end = chance.choice(spans or [(0, 0)])
    return data[:start] + chance.choice(_ODD_TEXT).encode() + data[chance.choice([start, end]) :]


def _json_mutated(data, chance, flip):
    """One change to the object on one of the lines. None if there is none."""
    lines = list(re.finditer(rb"\{.*\}", data))
    try:
        line = chance.choice(lines)
        document = json.loads(line[0])
        _change(document, chance, flip)
        text = json.dumps(document).replace(json.dumps(_HOLE), chance.choice(_ODD_VALUES))
    except (IndexError, ValueError, RecursionError):
        return None
    return data[: line.start()] + text.encode() + data[line.end() :]


def _change(document, chance, flip):
    slots = list(_slots(document))
    (holder, key), (other_holder, other_key) = chance.choice(slots), chance.choice(slots)
    value, move = holder[key], chance.randrange(6)
    if move == 0:
        del holder[key]
    elif move == 1:
        holder[key] = json.loads(json.dumps(other_holder[other_key]))
    elif move == 2:
        holder[key] = chance.choice([[value], [value, value], {str(other_key): value}])
    elif move == 3 and isinstance(value, str):
        holder[key] = flip(value.encode(errors="replace")).decode(errors="surrogateescape")
    else:
        holder[key] = _HOLE


def _slots(value, depth=0):
    """Each list or object near the top, with each of its keys."""
    if isinstance(value, dict | list) and depth < 10:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key], depth + 1)
