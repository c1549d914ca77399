import pytest

from rerunner.authoring.mining.candidates import Unfit
from rerunner.authoring.mining.edits import FileEdit, MergedEdits
from rerunner.authoring.mining.needs import refuse_unstated


def edits(path, added, test):
    return MergedEdits((FileEdit("t", "", (test,)),), (FileEdit(path, "old", tuple(added.split("\n"))),))


@pytest.mark.parametrize(
    ("path", "added", "test", "names"),
    [
        (
            "a.py",
            "def slug(text, sep='-'):\n    result = helper(text).lower()\ndef helper(text):",
            "result = slug('A b', sep='_').lower()",
            ("`slug` in `a.py`", "the parameter `sep` of `slug`"),
        ),
        (
            "a.py",
            "    self.total = 0\n    raise ValueError('too few')",
            "assert cart.total and error == 'too few'",
            ("`total` in `a.py`", "the text `too few`"),
        ),
        (
            "a.go",
            "func (c *Cart) Sum() int {\n\tTax int",
            "c.Sum() + c.Tax",
            ("`Sum` in `a.go`", "`Tax` in `a.go`"),
        ),
        (
            "a.ts",
            "export const pad = (n) => n\n  trim(s) {",
            "pad(x.trim())",
            ("`pad` in `a.ts`", "`trim` in `a.ts`"),
        ),
        (
            "a.rs",
            "pub fn area() -> u8 {\n    Round,",
            "area(Shape::Round)",
            ("`area` in `a.rs`", "`Round` in `a.rs`"),
        ),
        (
            "a.py",
            "class Box:\n    def __init__(\n        self,\n"
            "        wide,  # cm, or inches\n        high=(1, 2),\n    ):",
            "Box(max(1, 2), 3)",
            ("`Box` in `a.py`", "the signature `Box(wide, high=(1, 2))`"),
        ),
        ("a.js", "const old = (text, width) => text", "old('a', 2)", ("the signature `old(text, width)`",)),
        ("a.js", "const old = (text, width) => text", "old('a, b')", ()),
        ("ci.yml", "  name: build", "assert job.name", ()),
    ],
)
def test_names_that_the_tests_need(path, added, test, names):
    assert edits(path, added, test).names == names


def test_an_idiom_in_the_handbook_is_not_the_solution():
    idiom, logic = "log = logging.getLogger(__name__)", "return sorted(rows, key=age)"
    change = edits("a.py", f"{idiom}\n{logic}", "assert oldest()")
    assert not change.mostly_quoted_in(f"Start each module with `{idiom}`.")
    assert change.mostly_quoted_in(f"{idiom}\n{logic}")


def listing(change):
    return "Change it.\n" + "\n".join(change.names)


@pytest.mark.parametrize(
    ("path", "added", "test", "needed"),
    [
        ("a.py", 'raise Bad("size must be positive")', 'raises(Bad, match="be positive")', "be positive"),
        ("a.py", 'raise Bad(f"no room for {n}")', 'assert str(e) == "no room for 3"', "no room for"),
        (
            "a.py",
            'log("skipped %s entirely today" % n)',
            'assert "a entirely today" in out',
            "entirely today",
        ),
        ("a.js", "throw Error(`${x} is not a port`)", "assert.throws(f, /is not a port/)", "is not a port"),
        ("a.js", "if (options.keepEmpty) go()", "split('a', {keepEmpty: true})", "keepEmpty"),
        ("a.js", "const {deep = false} = options", "merge(a, {deep: true})", "deep"),
        ("a.js", "return {value, leftOver: rest}", "t.is(parse(a).leftOver, 1)", "leftOver"),
        ("a.js", "export {inner as outer}", "import {outer} from './a.js'", "outer"),
        ("a.py", "    max_depth = 3", "assert Parser.max_depth == 3", "max_depth"),
        ("a.py", '    loose = kwargs.get("loose")', "load(a, loose=True)", "loose"),
        ("a.py", 'add("--dry-run")', 'run("tool --dry-run now")', "--dry-run"),
    ],
)
def test_a_task_is_rejected_until_its_prompt_gives_what_the_tests_need(path, added, test, needed):
    change = edits(path, added, test)
    with pytest.raises(Unfit, match=f"its prompt does not give: .*{needed}"):
        refuse_unstated(listing(change), change)
    refuse_unstated(f"{listing(change)}\nIt has `{needed}`.", change)


@pytest.mark.parametrize(
    ("added", "test"),
    [
        ("    return text.casefold()", "assert fold('A') == 'A'.casefold()"),
        ("    return sorted(rows, reverse=True)", "assert top(a) == sorted(a, reverse=True)"),
        ("from decimal import Decimal", "from decimal import Decimal"),
        ('    """Copes with an empty list."""', '    """It copes with an empty list."""'),
        ("    # 'copes with nothing'", "assert f('copes with nothing')"),
        ('    raise Bad("the list is empty")', 'it("throws if the list is empty", () => {'),
        ("def mean(a, b):\n    raise Bad('too few')", "mean(1, 2) == 'too few'"),
    ],
)
def test_what_a_library_a_comment_or_the_list_of_names_gives_rejects_nothing(added, test):
    change = edits("a.py", added, test)
    refuse_unstated(listing(change), change)


def test_a_text_that_the_old_code_has_is_known():
    solution = FileEdit("a.py", 'fail(f"no room for {a}")', ('fail(f"no room for {b}")',))
    refuse_unstated("", MergedEdits((FileEdit("t.py", "", ('"no room for 3"',)),), (solution,)))


def test_a_snapshot_needs_its_new_text():
    snapshot = FileEdit("tests/help.snap", "", ("  -q  print nothing at all",))
    change = MergedEdits((snapshot,), (FileEdit("a.py", "old", ('help="print nothing at all"',)),))
    with pytest.raises(Unfit, match="print nothing at all"):
        refuse_unstated("Add -q.", change)


def test_more_names_than_a_prompt_lists_reject_the_task():
    names = [f"step{number}" for number in range(41)]
    change = edits("a.py", "\n".join(f"def {name}():" for name in names), " ".join(names))
    with pytest.raises(Unfit, match="step40"):
        refuse_unstated(listing(change), change)
