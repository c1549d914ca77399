import pytest

from rerunner.authoring.mining.edits import FileEdit, MergedEdits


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
