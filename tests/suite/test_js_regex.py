"""JavaScript patterns, with Node.js as the reference."""

import json
import random
import subprocess

import pytest

from rerunner.grading.timed_regex import TimedRegex
from rerunner.suite.evals.js_regex import BadPattern, translate

NODE = """
const [cases, texts] = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(cases.map(([source, flags]) => {
  try { return texts.map(text => [...text.matchAll(new RegExp(source, flags + "g"))].length); }
  catch { return null; }
})));
"""
PIECES = r"""
a b A é 1 - . ^ $ | * + ? *? {2} {1,} {,2} { } ] {e} \d \D \w \W \s \S \b \B \n \x41 \u00e9 \cJ \0
\A \Z \h \e \- \. \/ \\ [ab] [^a] [a-z] [^] [] [\s\S] [\w-] [\d-a] [^\W1] [\S\n] [[:a:]] [\b] [\]^] [\^a]
[a&&b] (a) (a|b) (?:ab) (?<n>a)\k<n> (?:(x)|a) (?=a) (?!a) (?<=a+) (?<!\w) ( ) (?i) (?P<n>a) # \p{L}
"""
WRITTEN = [
    (r"^(x)?\1a", ""),
    (r"\p{Lu}\P{Lu}", "u"),
    (r"\u{1F600}|\uD83D\uDE01", "u"),
    (r"^(?=[\s\S]*a)(?![\s\S]*1)", ""),
    (r"(?<![\s\S])ab\n(?![\s\S])", "m"),
    ("a b", ""),
    ("a", "y"),
    ("a", "x"),
]
TEXTS = [
    "",
    "a",
    "ab\n",
    "aab A1",
    "Aé٣\r\nb-a",
    "a b\xa0\x1c\u2028Z",
    "{e}]a{,2}\\^",
    "a.b/#p{L}",
    "hea&:]\0\b",
]


def counts(source, flags, texts):
    try:
        compiled = TimedRegex(translate(source, flags).translated)
    except BadPattern:
        return None
    return [compiled.count(text, 1000) for text in texts]


@pytest.mark.parametrize("texts", [TEXTS, ["\U0001f600\U0001f601"]], ids=["plain", "astral"])
def test_a_pattern_is_refused_or_matches_as_often_as_in_node(texts):
    chance = random.Random(1)
    made = [
        ("".join(chance.choices(PIECES.split(), k=chance.randint(1, 4))), chance.choice(["", "i", "m", "s"]))
        for _ in range(1000)
    ]
    cases = WRITTEN + made if texts is TEXTS else [case for case in WRITTEN if case[1] == "u"]
    given = json.dumps([cases, texts])
    node = subprocess.run(["node", "-e", NODE], input=given, capture_output=True, text=True, check=True)
    wanted = dict(zip(cases, json.loads(node.stdout), strict=True))
    assert sum(map(bool, wanted.values())) > len(wanted) / 2
    assert {case: counts(*case, texts) for case in wanted} == wanted


@pytest.mark.parametrize("source", ["a" * 10_001, "((a{1000}){1000}){1000}", "(" * 2000 + ")" * 2000])
def test_a_pattern_too_large_to_compile_is_refused(source):
    with pytest.raises(BadPattern):
        translate(source)
